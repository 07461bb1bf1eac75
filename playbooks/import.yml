---
- name: Write the declaration of OpenStack servers that run already
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
  roles:
    - portkeeper.openstack.import
