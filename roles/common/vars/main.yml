---
__portkeeper_connection:
  cloud: "{{ portkeeper_cloud | default(none) }}"
  auth: "{{ portkeeper_auth | default(none) }}"
  auth_type: "{{ portkeeper_auth_type | default(none) }}"
  region_name: "{{ portkeeper_region_name | default(none) }}"
  interface: "{{ portkeeper_interface | default(none) }}"
  validate_certs: "{{ portkeeper_validate_certs | default(none) }}"
  ca_cert: "{{ portkeeper_ca_cert | default(none) }}"
  client_cert: "{{ portkeeper_client_cert | default(none) }}"
  client_key: "{{ portkeeper_client_key | default(none) }}"
  api_timeout: "{{ portkeeper_api_timeout | default(none) }}"
  timeout: "{{ portkeeper_timeout | default(none) }}"
  concurrency: "{{ portkeeper_concurrency | default(none) }}"

# The modules read null as the deployment "default", and refuse empty text.
__portkeeper_deployment: "{{ portkeeper_deployment | default('', true) }}"
# What is not given must not hide the play's own module_defaults.
__portkeeper_given_connection: >-
  {{ __portkeeper_connection | dict2items | rejectattr('value', 'in', [none, '']) | items2dict }}
# The words that the modules read as true and false. The bool filter knows others, and differs between versions.
__portkeeper_yes: ["true", "yes", "on", "y", "t", "1"]
__portkeeper_no: ["false", "no", "off", "n", "f", "0"]
# Twice as long as instance_with_ports allows another run between making its ports and requesting their server.
__portkeeper_rival_age: 1m
__portkeeper_is_limited: "{{ portkeeper_limit | default('*') | string | trim != '*' }}"
__portkeeper_acted_on: "{{ portkeeper_result.instances | default([]) | map(attribute='name') | list }}"
# The roles keep Ansible from printing a failed result whole. They fail last, with its sentence alone.
__portkeeper_has_failed: "{{ portkeeper_result.msg is defined }}"
