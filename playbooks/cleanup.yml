---
- name: Clean up orphaned OpenStack resources
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role cleanup
      ansible.builtin.import_tasks: ../roles/cleanup/tasks/main.yml
