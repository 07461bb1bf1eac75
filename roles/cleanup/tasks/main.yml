---
- name: Clean up, and show the outcome even of a failure
  block:
    - name: Check the variables
      portkeeper.openstack._check_role_inputs:
        role: cleanup
      register: __portkeeper_cleanup
      ignore_errors: false

    - name: Settle the options, and see that the reports can be written
      portkeeper.openstack._prepare_cleanup:
        is_survey: "{{ __portkeeper_cleanup_is_survey | default(false) }}"
        shared_deployment: "{{ portkeeper_deployment | default(omit) }}"
        deployment: "{{ portkeeper_cleanup_deployment | default(omit) }}"
        instances: "{{ portkeeper_cleanup_instances | default(omit) }}"
        resources: "{{ portkeeper_cleanup_resources | default(omit) }}"
        select: "{{ portkeeper_cleanup_select | default(omit) }}"
        exclude: "{{ portkeeper_cleanup_exclude | default(omit) }}"
        projects: "{{ portkeeper_cleanup_projects | default(omit) }}"
        all_projects: "{{ portkeeper_cleanup_all_projects | default(omit) }}"
        min_age: "{{ portkeeper_cleanup_min_age | default(omit) }}"
        wait_for_age: "{{ portkeeper_cleanup_wait_for_age | default(omit) }}"
        max_deletions: "{{ portkeeper_cleanup_max_deletions | default(omit) }}"
        report: "{{ portkeeper_cleanup_report | default(omit) }}"
        json: "{{ portkeeper_cleanup_json | default(omit) }}"
        metrics: "{{ portkeeper_cleanup_metrics | default(omit) }}"
      register: __portkeeper_cleanup_given
      ignore_errors: false

    - name: Examine the resources, and outside check mode delete the orphans
      portkeeper.openstack.orphan_port_cleanup:
        deployment: "{{ __portkeeper_cleanup_given.options.deployment | default(omit) }}"
        instances: "{{ __portkeeper_cleanup_given.options.instances | default(omit) }}"
        resources: "{{ __portkeeper_cleanup_given.options.resources | default(omit) }}"
        select: "{{ __portkeeper_cleanup_given.options.select | default(omit) }}"
        exclude: "{{ __portkeeper_cleanup_given.options.exclude | default(omit) }}"
        projects: "{{ __portkeeper_cleanup_given.options.projects | default(omit) }}"
        all_projects: "{{ __portkeeper_cleanup_given.options.all_projects | default(omit) }}"
        min_age: "{{ __portkeeper_cleanup_given.options.min_age | default(omit) }}"
        wait_for_age: "{{ __portkeeper_cleanup_given.options.wait_for_age | default(omit) }}"
        max_deletions: "{{ __portkeeper_cleanup_given.options.max_deletions | default(omit) }}"
        quotas: "{{ __portkeeper_cleanup_given.quotas }}"
        # Defined but empty or null, it reaches the module as [], and never as not given.
        approved: >-
          {{ portkeeper_cleanup_approved | default([], true) if portkeeper_cleanup_approved is defined else omit }}
        approved_for: "{{ portkeeper_cleanup_approved_for | default(omit) }}"
      # On ansible-core 2.16, even an omitted argument would hide the play's defaults for the action group.
      module_defaults:
        portkeeper.openstack.orphan_port_cleanup: "{{ __portkeeper_given_connection }}"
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
          portkeeper_result_errors: "{{ __portkeeper_cleanup.errors | default([]) }}"
          portkeeper_result_summary: "{{ __portkeeper_cleanup.summary | default({}) }}"

    - name: Show what went and what stays, and write the reports
      portkeeper.openstack._report_cleanup:
        warnings: "{{ __portkeeper_cleanup.warnings | default([]) | select('string') | list }}"
      when: __portkeeper_cleanup.summary is defined
