---
# The always: section of the roles. __portkeeper_sweep says how far the cleanup goes, and is empty for none.
- name: Note a failure
  ansible.builtin.set_fact:
    portkeeper_result: "{{ portkeeper_result | combine({'failed': true}) }}"
    # Ansible has printed one that the module did not get to word, such as an undefined variable.
    __portkeeper_is_untold: "{{ portkeeper_result is not failed }}"
  when: __portkeeper_has_failed | bool

- name: Clean up, and show the outcome even of a failure
  block:
    # Also after a run without a change: a server that has vanished since leaves the same leftovers.
    - name: Delete what was left without a server
      portkeeper.openstack.orphan_port_cleanup:
        deployment: "{{ __portkeeper_deployment }}"
        instances: "{{ omit if __portkeeper_sweep.whole_deployment | bool else __portkeeper_sweep.instances }}"
        exclude: "{{ __portkeeper_sweep.exclude | default([]) }}"
        approved: >-
          {{ portkeeper_result.may_delete | default([]) if 'approved_plan' in __portkeeper_checked.guards else omit }}
        min_age: "{{ __portkeeper_sweep.min_age }}"
        wait_for_age: "{{ portkeeper_result is failed }}"
        # Its own, since portkeeper_timeout may be what has just run out.
        timeout: "{{ portkeeper_rollback_timeout | default('5m', true) }}"
      module_defaults:
        portkeeper.openstack.orphan_port_cleanup: "{{ __portkeeper_given_connection }}"
      register: __portkeeper_swept
      when:
        - __portkeeper_sweep | length > 0
        # A plan that succeeds accounts for every leftover, and may take some back that would look like orphans here.
        - not ansible_check_mode or portkeeper_result is failed
        # A run that was refused has made nothing, and must delete nothing.
        - not portkeeper_result.refused | default(false)
      diff: false
      failed_when: false
      # The first failure is the one that the play, or a rescue: section, gets.
      ignore_errors: "{{ portkeeper_result is failed }}"

  always:
    - name: Pass the outcome on to later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          portkeeper_result_deployment: "{{ __portkeeper_deployment | string | trim }}"
          portkeeper_result_instances: "{{ portkeeper_result.instances | default([]) }}"
          portkeeper_result_addresses: >-
            {{ portkeeper_result.instances | default([]) | selectattr('id') | items2dict('name', 'access_ip') }}
          portkeeper_result_managed_ports: "{{ portkeeper_result.managed_ports | default([]) }}"
          portkeeper_result_security_groups: "{{ portkeeper_result.security_groups | default([]) }}"
          portkeeper_result_actions: "{{ portkeeper_result.actions | default([]) }}"
          portkeeper_result_orphans: "{{ __portkeeper_swept.deleted | default([]) }}"
          portkeeper_result_plan: "{{ {} if portkeeper_result is failed else portkeeper_result.plan }}"

    - name: Show the outcome
      portkeeper.openstack._show_outcome:
        text: "{{ portkeeper_result.plan_text | default('') }}"
        cleanup: "{{ __portkeeper_swept }}"
        error: "{{ portkeeper_result.msg | default('') }}"
        is_untold: "{{ portkeeper_result is failed and __portkeeper_is_untold | bool }}"
        plan: >-
          {{ portkeeper_result.plan if __portkeeper_checked.plan_file and portkeeper_result is not failed else {} }}
        plan_file: "{{ __portkeeper_checked.plan_file }}"
