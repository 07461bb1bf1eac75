---
- name: Release OpenStack instances, and delete nothing
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  roles:
    - portkeeper.openstack.release
