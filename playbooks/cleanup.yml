---
- name: Clean up orphaned OpenStack resources
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - portkeeper.openstack.cleanup
