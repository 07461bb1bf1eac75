---
- name: Provision OpenStack instances with their ports
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  tasks:
    # The role checks its variables itself, so Ansible's check of them is left out.
    - name: Run the role provision
      ansible.builtin.import_tasks: ../roles/provision/tasks/main.yml
