---
- name: Load the connection settings
  ansible.builtin.include_vars: "{{ role_path }}/../cleanup/vars/main.yml"
  no_log: true

- name: Provision, and clean up whatever happens
  block:
    - name: Bring the instances to their declared state
      portkeeper.openstack.instance_with_ports:
        deployment: "{{ __portkeeper_deployment }}"
        instances: "{{ portkeeper_instances | default(omit) }}"
        defaults: "{{ portkeeper_defaults | default(omit) }}"
        managed_security_groups: "{{ portkeeper_managed_security_groups | default(omit) }}"
        managed_ports: "{{ portkeeper_managed_ports | default(omit) }}"
        prune: "{{ portkeeper_prune | default(omit) }}"
        on_failure: "{{ portkeeper_on_failure | default(omit) }}"
        on_drift: "{{ portkeeper_on_drift | default(omit) }}"
        plan_unresolved: "{{ portkeeper_plan_unresolved | default(omit) }}"
        rollback_timeout: "{{ portkeeper_rollback_timeout | default(omit) }}"
        wait: "{{ portkeeper_wait | default(omit) }}"
      module_defaults:
        portkeeper.openstack.instance_with_ports: "{{ __portkeeper_given_connection }}"
      register: portkeeper_result

    # A later play must not try to reach a server that check mode only plans, nor look one up by its name.
    - name: Add the instances to the inventory
      portkeeper.openstack._add_instance:
        instance: "{{ __portkeeper_host }}"
        address: "{{ __portkeeper_address }}"
      loop: "{{ portkeeper_result.instances | selectattr('id') | selectattr(__portkeeper_address) | list }}"
      loop_control:
        loop_var: __portkeeper_host
        label: "{{ __portkeeper_host.name }}"
      changed_when: false
      vars:
        __portkeeper_address: "{{ portkeeper_host_address | default('access_ip', true) }}"

  always:
    - name: Clean up and report
      ansible.builtin.import_tasks: finish.yml
      vars:
        __portkeeper_sweep:
          instances: "{{ portkeeper_instances | default([], true) }}"
          whole_deployment: >-
            {{ portkeeper_prune | default('') | string | trim | lower in __portkeeper_yes
               and portkeeper_instances | default('', true) | string | trim != '' }}
          min_age: "{{ __portkeeper_rival_age }}"
