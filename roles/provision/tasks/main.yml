---
- name: Check the variables
  portkeeper.openstack._check_role_inputs:
    role: provision
  register: __portkeeper_checked
  # The guards come from here, so the run must not go on without it.
  ignore_errors: false

- name: Provision, and clean up whatever happens
  block:
    - name: Bring the instances to their declared state
      portkeeper.openstack.instance_with_ports:
        deployment: "{{ __portkeeper_deployment }}"
        instances: "{{ portkeeper_instances | default(omit) }}"
        defaults: "{{ portkeeper_defaults | default(omit) }}"
        managed_security_groups: "{{ portkeeper_managed_security_groups | default(omit) }}"
        managed_ports: "{{ portkeeper_managed_ports | default(omit) }}"
        managed_networks: "{{ portkeeper_managed_networks | default(omit) }}"
        managed_routers: "{{ portkeeper_managed_routers | default(omit) }}"
        managed_key_pairs: "{{ portkeeper_managed_key_pairs | default(omit) }}"
        managed_server_groups: "{{ portkeeper_managed_server_groups | default(omit) }}"
        prune: "{{ portkeeper_prune | default(omit) }}"
        prune_except: "{{ portkeeper_prune_except | default(omit) }}"
        adopt: "{{ portkeeper_adopt | default(omit) }}"
        on_failure: "{{ portkeeper_on_failure | default(omit) }}"
        on_drift: "{{ portkeeper_on_drift | default(omit) }}"
        batch_size: "{{ portkeeper_batch_size | default(omit) }}"
        plan_unresolved: "{{ portkeeper_plan_unresolved | default(omit) }}"
        rollback_timeout: "{{ portkeeper_rollback_timeout | default(omit) }}"
        wait: "{{ portkeeper_wait | default(omit) }}"
        # A guard that is null reaches the module as empty text, which is refused.
        limit: "{{ omit if portkeeper_limit is undefined else '' if portkeeper_limit is none else portkeeper_limit }}"
        max_deletions: "{{ __portkeeper_checked.guards.get('max_deletions', omit) }}"
        protect: "{{ __portkeeper_checked.guards.get('protect', omit) }}"
        unprotect: "{{ portkeeper_unprotect | default(omit) }}"
        approved_plan: "{{ __portkeeper_checked.guards.get('approved_plan', omit) }}"
        ignore_changes: "{{ __portkeeper_checked.guards.get('ignore_changes', omit) }}"
      module_defaults:
        portkeeper.openstack.instance_with_ports: "{{ __portkeeper_given_connection }}"
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

    - name: Add the instances to the inventory
      ansible.builtin.add_host:
        name: "{{ __portkeeper_host.name }}"
        groups: "{{ __portkeeper_host.groups }}"
        ansible_host: "{{ __portkeeper_host.ansible_host }}"
        portkeeper: "{{ __portkeeper_host.portkeeper }}"
      # A `when` would be tested, and printed, for each host.
      loop: >-
        {{ [] if __portkeeper_has_failed | bool
             or portkeeper_add_hosts | default('') | string | trim | lower in __portkeeper_no
           else portkeeper_result.instances
             | portkeeper.openstack.hosts(portkeeper_host_address | default('access_ip', true)) }}
      loop_control:
        loop_var: __portkeeper_host
        label: "{{ __portkeeper_host.name }}"
      changed_when: false

  always:
    - name: Clean up and report
      ansible.builtin.import_role:
        name: portkeeper.openstack.common
        tasks_from: finish
      vars:
        __portkeeper_sweep:
          instances: >-
            {{ __portkeeper_acted_on if __portkeeper_is_limited | bool else portkeeper_instances | default([], true) }}
          whole_deployment: >-
            {{ portkeeper_prune | default('') | string | trim | lower in __portkeeper_yes
               and portkeeper_instances | default('', true) | string | trim != ''
               and not portkeeper_prune_except | default('', true) and not __portkeeper_is_limited | bool }}
          min_age: "{{ __portkeeper_rival_age }}"
          # A failed provision releases no address that was there before.
          exclude: >-
            {{ portkeeper_result.spared | default([{'kind': 'floating_ip'}]) if portkeeper_result is failed else [] }}
