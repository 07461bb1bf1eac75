---
- name: Clean up, and show the outcome even of a failure
  block:
    - name: Check the variables
      portkeeper.openstack._cleanup_role: {role: cleanup, step: check}
      register: __portkeeper_cleanup
      ignore_errors: false

    - name: Settle the options, and see that the reports can be written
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
    # Also after a failure, so that a later job never takes an earlier job's plan for this one's.
    - name: Pass the outcome on to later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          # Ansible takes seconds to pass on many thousands of items. The IDs are always whole.
          portkeeper_result_deleted: "{{ (__portkeeper_cleanup.deleted | default([]))[:1000] }}"
          portkeeper_result_deleted_ids: "{{ __portkeeper_cleanup.deleted | default([]) | map(attribute='id') | list }}"
          portkeeper_result_noticed: "{{ (__portkeeper_cleanup.noticed | default([]))[:1000] }}"
          portkeeper_result_errors: "{{ __portkeeper_cleanup.errors | default([]) }}"
          portkeeper_result_summary: "{{ __portkeeper_cleanup.summary | default({}) }}"

    - name: Write a message for each project with a notice
      portkeeper.openstack._cleanup_role: {role: cleanup, step: write_messages}
      when: __portkeeper_cleanup.summary is defined and portkeeper_cleanup_grace is defined

    - name: Show what went and what stays, and write the reports
      portkeeper.openstack._cleanup_role:
        role: cleanup
        step: report
        warnings: "{{ __portkeeper_cleanup.warnings | default([]) | select('string') | list }}"
      when: __portkeeper_cleanup.summary is defined
