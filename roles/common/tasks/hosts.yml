---
# All of provision_hosts and teardown_hosts, for the hosts that have entered the role.
# Ansible starts a process for each host of a task, even to skip it, so as few tasks as can be run for each.
- name: Act on the hosts, and tell each its own outcome
  vars:
    __portkeeper_own: "{{ __portkeeper_batch.hosts[inventory_hostname] | default({}) }}"
  block:
    - name: Act on the hosts together, and clean up whatever happens
      run_once: true
      delegate_to: localhost
      vars:
        # These outrank what group_vars/all says of localhost.
        ansible_connection: local
        ansible_become: false
        ansible_shell_type: sh
        ansible_pipelining: true
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      block:
        - name: Bring the instances to their declared state
          portkeeper.openstack._act_on_hosts:
            role: "{{ __portkeeper_role }}"

      always:
        - name: Delete what was left without a server, and show the outcome
          portkeeper.openstack._close_hosts:
          register: __portkeeper_batch

        - name: Pass the outcome on to later jobs
          ansible.builtin.set_stats:
            aggregate: false
            data: "{{ __portkeeper_batch.stats }}"

  always:
    - name: Note each host's instance
      ansible.builtin.set_fact:
        portkeeper_result: "{{ __portkeeper_own.result }}"
        portkeeper: "{{ __portkeeper_own.instance | default(omit) }}"
        ansible_host: "{{ __portkeeper_own.address | default(omit) }}"
      when: __portkeeper_own.result is defined
      changed_when: __portkeeper_own.result.changed
      # So that the host does not count as having entered the next use of a role.
      register: __portkeeper_turn

- name: Fail the hosts whose instances failed
  portkeeper.openstack._show_outcome:
    text: ""
    error: "{{ __portkeeper_batch.hosts[inventory_hostname].error }}"
    is_untold: true
  when: __portkeeper_batch.hosts[inventory_hostname].error is defined
  run_once: "{{ not __portkeeper_batch.has_errors }}"

- name: Wait until the hosts can be reached
  ansible.builtin.wait_for_connection:
    timeout: "{{ __portkeeper_batch.hosts[inventory_hostname].wait }}"
  vars:
    ansible_become: false
  when: __portkeeper_batch.hosts[inventory_hostname].wait is defined
  run_once: "{{ not __portkeeper_batch.has_waits }}"
