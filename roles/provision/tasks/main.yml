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

    - name: Add the instances to the inventory
      ansible.builtin.add_host:
        name: "{{ __portkeeper_host.name }}"
        groups: "{{ __portkeeper_host.groups }}"
        ansible_host: "{{ __portkeeper_host.ansible_host }}"
        portkeeper: "{{ __portkeeper_host.portkeeper }}"
      # A `when` would be tested, and printed, for each host.
      loop: >-
        {{ [] if portkeeper_add_hosts | default('') | string | trim | lower in __portkeeper_no
           else portkeeper_result.instances
             | portkeeper.openstack.hosts(portkeeper_host_address | default('access_ip', true)) }}
      loop_control:
        loop_var: __portkeeper_host
        label: "{{ __portkeeper_host.name }}"
      changed_when: false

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
