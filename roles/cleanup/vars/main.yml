---
# The provision and teardown roles load this mapping too.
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

__portkeeper_cleanup_selects: >-
  {{ portkeeper_cleanup_select | default(none) is not none and portkeeper_cleanup_select | string | trim != '' }}
__portkeeper_cleanup_names_deployment: "{{ portkeeper_cleanup_deployment | default('', true) | string | trim != '' }}"
__portkeeper_cleanup_reports: "{{ portkeeper_cleanup_report | default('', true) | trim != '' }}"
__portkeeper_cleanup_report_file: "{{ portkeeper_cleanup_report | trim | expanduser | realpath }}"
__portkeeper_cleanup_planned: "{{ ansible_check_mode or __portkeeper_cleanup.summary.refused }}"
