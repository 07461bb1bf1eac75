---
- name: Check the variables
  portkeeper.openstack._list_role: {role: provision, step: check}
  register: __portkeeper_checked
  # The run must not go on without it.
  ignore_errors: false

- name: Provision, and clean up whatever happens
  block:
    - name: Bring the instances to their declared state
      portkeeper.openstack._list_role: {role: provision, step: apply}
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

    - name: Note what the deployment shares
      ansible.builtin.set_fact:
        portkeeper_shared: "{{ portkeeper_result.shared | default({}) }}"

    - name: Add the instances to the inventory
      ansible.builtin.add_host:
        name: "{{ __portkeeper_host.name }}"
        groups: "{{ __portkeeper_host.groups }}"
        ansible_host: "{{ __portkeeper_host.ansible_host }}"
        portkeeper: "{{ __portkeeper_host.portkeeper }}"
        portkeeper_shared: "{{ portkeeper_result.shared }}"
      # A `when` would be tested, and printed, for each host.
      loop: >-
        {{ portkeeper_result.instances
             | portkeeper.openstack.hosts(portkeeper_host_address | default('access_ip', true))
           if __portkeeper_checked.adds_hosts and portkeeper_result.msg is undefined else [] }}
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
        __portkeeper_role: provision
