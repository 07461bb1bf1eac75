---
# The always: section of provision and teardown. __portkeeper_sweep says how far the cleanup goes.
- name: finish | Clean up, and show the outcome even of a failure
  block:
    - name: finish | Delete what was left without a server
      portkeeper.openstack.orphan_port_cleanup:
        deployment: "{{ __portkeeper_deployment }}"
        instances: "{{ omit if __portkeeper_sweep.whole_deployment | bool else __portkeeper_sweep.instances }}"
        exclude: "{{ __portkeeper_sweep.exclude | default([]) }}"
        min_age: "{{ __portkeeper_sweep.min_age }}"
        wait_for_age: "{{ portkeeper_result is failed }}"
        # Its own, since portkeeper_timeout may be what has just run out.
        timeout: "{{ portkeeper_rollback_timeout | default('5m', true) }}"
      module_defaults:
        portkeeper.openstack.orphan_port_cleanup: "{{ __portkeeper_given_connection }}"
      register: __portkeeper_swept
      when:
        # A plan that succeeds accounts for every leftover, and may take some back that would look like orphans here.
        - not ansible_check_mode or portkeeper_result is failed
        # A run that was refused has made nothing, and must delete nothing.
        - not portkeeper_result.refused | default(false)
      # The first failure is the one that the play, or a rescue: section, gets.
      ignore_errors: "{{ portkeeper_result is failed }}"

  always:
    - name: finish | Pass the outcome on to later jobs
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

    - name: finish | Show what was made, removed and kept
      ansible.builtin.debug:
        msg: "{{ lookup('ansible.builtin.template', 'outcome.txt.j2').splitlines() }}"
