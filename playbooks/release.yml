---
- name: Release OpenStack instances, and delete nothing
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role release
      ansible.builtin.import_tasks: ../roles/release/tasks/main.yml
