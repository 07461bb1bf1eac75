---
- name: Check the variables
  portkeeper.openstack._cleanup_role: {role: restore, step: check}
  ignore_errors: false

- name: Make again what was deleted
  portkeeper.openstack._cleanup_role: {role: restore, step: restore}
