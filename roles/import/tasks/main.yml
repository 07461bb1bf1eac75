---
- name: Check the variables
  portkeeper.openstack._import_role: {role: import, step: check}
  ignore_errors: false

- name: Read the project
  portkeeper.openstack._import_role: {role: import, step: read_project}
  register: __portkeeper_imported

- name: Write the declaration
  portkeeper.openstack._import_role: {role: import, step: write_declaration}
