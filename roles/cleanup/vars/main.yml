---
__portkeeper_cleanup_selects: >-
  {{ portkeeper_cleanup_select | default(none) is not none and portkeeper_cleanup_select | string | trim != '' }}
__portkeeper_cleanup_names_deployment: "{{ portkeeper_cleanup_deployment | default('', true) | string | trim != '' }}"
__portkeeper_cleanup_reports: "{{ portkeeper_cleanup_report | default('', true) | trim != '' }}"
__portkeeper_cleanup_report_file: "{{ portkeeper_cleanup_report | trim | expanduser | realpath }}"
__portkeeper_cleanup_planned: "{{ ansible_check_mode or __portkeeper_cleanup.summary.refused }}"
