---
# The always: section of provision, teardown and release.
# They keep Ansible from printing a failed result whole, and fail here last, with its sentence alone.
- name: Note a failure
  ansible.builtin.set_fact:
    portkeeper_result: "{{ portkeeper_result | combine({'failed': true}) }}"
  when: portkeeper_result.msg is defined

- name: Clean up, and show the outcome even of a failure
  block:
    - name: Delete what was left without a server
      portkeeper.openstack._list_role: {role: "{{ __portkeeper_role }}", step: clean_up}
      register: __portkeeper_cleaned
      diff: false
      failed_when: false
      # The first failure is the one that the play, or a rescue: section, gets.
      ignore_errors: "{{ portkeeper_result is failed }}"

  always:
    - name: Pass the outcome on to later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          portkeeper_result_deployment: "{{ portkeeper_deployment | default('', true) | string | trim }}"
          portkeeper_result_instances: "{{ portkeeper_result.instances | default([]) }}"
          portkeeper_result_addresses: >-
            {{ portkeeper_result.instances | default([]) | selectattr('id') | items2dict('name', 'access_ip') }}
          portkeeper_result_managed_ports: "{{ portkeeper_result.managed_ports | default([]) }}"
          portkeeper_result_security_groups: "{{ portkeeper_result.security_groups | default([]) }}"
          portkeeper_result_actions: "{{ portkeeper_result.actions | default([]) }}"
          portkeeper_result_orphans: "{{ __portkeeper_cleaned.deleted | default([]) }}"
          portkeeper_result_plan: "{{ {} if portkeeper_result is failed else portkeeper_result.plan }}"

    - name: Show the outcome
      portkeeper.openstack._list_role: {role: "{{ __portkeeper_role }}", step: report}
