---
# First, so that a path that cannot be used fails before anything is deleted. A mode would alter an existing directory.
- name: Make the report's directory  # noqa: risky-file-permissions
  ansible.builtin.file:
    path: "{{ __portkeeper_cleanup_report_file | dirname }}"
    state: directory
  when: __portkeeper_cleanup_reports | bool
  delegate_to: localhost
  become: false
  check_mode: false
  diff: false
  changed_when: false

- name: Clean up, and show the outcome even of a failure
  block:
    - name: Check the variables
      portkeeper.openstack._check_role_inputs:
        role: cleanup
      register: __portkeeper_cleanup
      ignore_errors: false

    # A limit that is defined but empty or null reaches the module as "" or [], and never as not given.
    - name: Delete the orphans
      portkeeper.openstack.orphan_port_cleanup:
        deployment: >-
          {{ portkeeper_cleanup_deployment if __portkeeper_cleanup_names_deployment | bool
             else omit if __portkeeper_cleanup_selects | bool
             else portkeeper_deployment | default('', true) if portkeeper_deployment is defined
             else '' if portkeeper_cleanup_deployment is defined
             else omit }}
        instances: >-
          {{ portkeeper_cleanup_instances | default([], true) if portkeeper_cleanup_instances is defined else omit }}
        resources: >-
          {{ portkeeper_cleanup_resources | default([], true) if portkeeper_cleanup_resources is defined else omit }}
        approved: >-
          {{ portkeeper_cleanup_approved | default([], true) if portkeeper_cleanup_approved is defined else omit }}
        select: "{{ portkeeper_cleanup_select if __portkeeper_cleanup_selects | bool else omit }}"
        exclude: "{{ portkeeper_cleanup_exclude | default(omit) }}"
        min_age: "{{ portkeeper_cleanup_min_age | default(omit) }}"
        wait_for_age: "{{ portkeeper_cleanup_wait_for_age | default(omit) }}"
        max_deletions: "{{ portkeeper_cleanup_max_deletions | default(omit) }}"
        quotas: "{{ __portkeeper_cleanup_reports | bool }}"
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

    - name: Show what went and what stays
      portkeeper.openstack._show_outcome:
        text: "{{ lookup('ansible.builtin.template', 'summary.txt.j2') }}"
      when: __portkeeper_cleanup.summary is defined

    - name: Write the report
      ansible.builtin.template:
        src: report.html.j2
        dest: "{{ __portkeeper_cleanup_report_file }}"
        mode: "0644"
      when: __portkeeper_cleanup.summary is defined and __portkeeper_cleanup_reports | bool
      delegate_to: localhost
      become: false
      # A review needs the report, and writing it is no change to the cloud.
      check_mode: false
      diff: false
      changed_when: false
