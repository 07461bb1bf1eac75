---
# A dependency's tasks come before Ansible's check of the role's arguments.
- name: Check that no variable is too large
  portkeeper.openstack._check_sizes:
  vars:
    ansible_connection: local
    ansible_become: false
  run_once: true
  ignore_errors: false
  tags: [always]
