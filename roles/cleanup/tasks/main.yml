---
- name: Clean up, and show the outcome even of a failure
  block:
    - name: Check the variables
      portkeeper.openstack._cleanup_role:
        role: cleanup
        step: prepare
        is_survey: "{{ __portkeeper_cleanup_is_survey | default(false) }}"
      register: __portkeeper_prepared
      ignore_errors: false

    - name: Examine the resources, and outside check mode delete the orphans
      portkeeper.openstack._cleanup_role: {role: cleanup, step: apply}
      register: __portkeeper_cleanup

  always:
    - name: Write the reports
      portkeeper.openstack._cleanup_role: {role: cleanup, step: write_reports}
      register: __portkeeper_written

    - name: Show the outcome
      portkeeper.openstack._cleanup_role: {role: cleanup, step: report}
