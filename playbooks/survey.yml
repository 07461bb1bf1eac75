---
- name: Survey a cloud for orphaned resources, and change nothing
  hosts: localhost
  connection: local
  gather_facts: false
  # A keyword, so no variable can lift it.
  check_mode: true
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    __portkeeper_cleanup_is_survey: true
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role cleanup
      ansible.builtin.import_tasks: ../roles/cleanup/tasks/main.yml
