---
- name: Write the declaration of OpenStack servers that run already
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role import
      ansible.builtin.import_tasks: ../roles/import/tasks/main.yml
