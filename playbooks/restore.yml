---
- name: Make again what a cleanup has deleted
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - portkeeper.openstack.restore
