---
- name: Make again what a cleanup has deleted
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role restore
      ansible.builtin.import_tasks: ../roles/restore/tasks/main.yml
