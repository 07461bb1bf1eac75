---
- name: Check the variables
  portkeeper.openstack._check_role_inputs:
    role: teardown
  register: __portkeeper_checked
  # The guards come from here, so the run must not go on without it.
  ignore_errors: false

- name: Tear down, and clean up whatever happens
  block:
    - name: Remove the instances with all that they own
      portkeeper.openstack.instance_with_ports:
        state: absent
        deployment: "{{ __portkeeper_deployment }}"
        # Null would mean no limit beside `expired`, so it reaches the module as empty text, which is refused.
        instances: >-
          {{ omit if __portkeeper_removes_all | bool or portkeeper_instances is undefined
             else '' if portkeeper_instances is none else portkeeper_instances }}
        prune: "{{ omit if __portkeeper_only_expired | bool else portkeeper_all | default(omit) }}"
        expired: "{{ portkeeper_expired | default(omit) }}"
        # These are read for keep, protect and what is borrowed.
        declared_instances: "{{ portkeeper_instances | default(omit) if __portkeeper_removes_all | bool else omit }}"
        defaults: "{{ __portkeeper_checked.defaults }}"
        managed_security_groups: "{{ __portkeeper_checked.shared.get('managed_security_groups', omit) }}"
        managed_ports: "{{ __portkeeper_checked.shared.get('managed_ports', omit) }}"
        managed_networks: "{{ __portkeeper_checked.shared.get('managed_networks', omit) }}"
        managed_routers: "{{ __portkeeper_checked.shared.get('managed_routers', omit) }}"
        # A guard that is null reaches the module as empty text, which is refused.
        limit: "{{ omit if portkeeper_limit is undefined else '' if portkeeper_limit is none else portkeeper_limit }}"
        max_deletions: "{{ __portkeeper_checked.guards.get('max_deletions', omit) }}"
        protect: "{{ __portkeeper_checked.guards.get('protect', omit) }}"
        unprotect: "{{ portkeeper_unprotect | default(omit) }}"
        approved_plan: "{{ __portkeeper_checked.guards.get('approved_plan', omit) }}"
      module_defaults:
        portkeeper.openstack.instance_with_ports: "{{ __portkeeper_given_connection }}"
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

  always:
    - name: Clean up and report
      ansible.builtin.import_role:
        name: portkeeper.openstack.common
        tasks_from: finish
      vars:
        __portkeeper_sweep:
          instances: >-
            {{ __portkeeper_acted_on if __portkeeper_only_expired | bool or __portkeeper_is_limited | bool
               else portkeeper_instances | default([], true) }}
          whole_deployment: "{{ __portkeeper_removes_all | bool and not __portkeeper_is_limited | bool }}"
          # What a removal left half done need not age. After a verified one, anything new is another run's.
          min_age: >-
            {{ 0 if portkeeper_result is failed and 'instances' in portkeeper_result
               and not __portkeeper_only_expired | bool else __portkeeper_rival_age }}
