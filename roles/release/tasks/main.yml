---
- name: Check the variables
  portkeeper.openstack._check_role_inputs:
    role: release
  register: __portkeeper_checked
  # The guards come from here, so the run must not go on without it.
  ignore_errors: false

- name: Release, and report whatever happens
  block:
    - name: Take the marks off
      portkeeper.openstack.instance_with_ports:
        state: released
        deployment: "{{ __portkeeper_deployment }}"
        instances: >-
          {{ omit if portkeeper_all | default('') | string | trim | lower in __portkeeper_yes
             else portkeeper_instances | default(omit) }}
        prune: "{{ portkeeper_all | default(omit) }}"
        # If one of these is declared, all that is shared follows the last instance.
        managed_ports: "{{ portkeeper_managed_ports | default(omit) }}"
        managed_networks: "{{ portkeeper_managed_networks | default(omit) }}"
        managed_routers: "{{ portkeeper_managed_routers | default(omit) }}"
        # A guard that is null reaches the module as empty text, which is refused.
        limit: "{{ omit if portkeeper_limit is undefined else '' if portkeeper_limit is none else portkeeper_limit }}"
        approved_plan: "{{ __portkeeper_checked.guards.get('approved_plan', omit) }}"
      module_defaults:
        portkeeper.openstack.instance_with_ports: "{{ __portkeeper_given_connection }}"
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

  always:
    - name: Report
      ansible.builtin.import_role:
        name: portkeeper.openstack.common
        tasks_from: finish
      vars:
        __portkeeper_sweep: {}
