---
- name: Check the variables
  portkeeper.openstack._check_role_inputs:
    role: import
  ignore_errors: false

- name: Read the project
  portkeeper.openstack.declaration_info:
    deployment: "{{ __portkeeper_deployment }}"
    servers: "{{ portkeeper_import_servers | default(omit) }}"
    format: "{{ portkeeper_import_format | default(omit) }}"
  module_defaults:
    portkeeper.openstack.declaration_info: "{{ __portkeeper_given_connection }}"
  register: __portkeeper_imported

- name: Write the declaration
  portkeeper.openstack._save_declaration:
    imported: "{{ __portkeeper_imported }}"
    dest: "{{ portkeeper_import_dest }}"
    overwrite: "{{ portkeeper_import_overwrite | default(none) }}"
