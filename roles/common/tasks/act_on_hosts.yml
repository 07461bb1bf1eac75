---
# Ansible starts a process for each host of a task, even to skip it. So a task that no host needs runs once.
- name: Work on the controller
  vars:
    # These outrank what the inventory says of a host, and group_vars/all of localhost.
    ansible_connection: local
    ansible_become: false
    ansible_shell_type: sh
    ansible_pipelining: true
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  run_once: true
  block:
    - name: Act on the hosts together, and clean up whatever happens
      delegate_to: localhost
      block:
        - name: Bring the instances to their declared state
          portkeeper.openstack._hosts_role: {step: apply}
          # For every host, so that none counts as having entered the next use of a role.
          register: __portkeeper_entered

      always:
        - name: Look for leftovers
          portkeeper.openstack._hosts_role: {step: close_batch}
          register: __portkeeper_batch

    - name: Give later tasks the hosts' addresses
      ansible.builtin.set_fact:
        portkeeper_result: "{{ __portkeeper_host.result | default(omit) }}"
        portkeeper_shared: "{{ __portkeeper_host.shared | default(omit) }}"
        portkeeper: "{{ __portkeeper_host.instance | default(omit) }}"
        ansible_host: "{{ __portkeeper_host.address | default(omit) }}"
      loop: "{{ __portkeeper_batch.hosts }}"
      loop_control:
        loop_var: __portkeeper_host
        label: "{{ __portkeeper_host.name }}"
      delegate_to: "{{ __portkeeper_host.name }}"
      delegate_facts: true

- name: Wait until the hosts can be reached
  ansible.builtin.wait_for_connection:
    timeout: "{{ __portkeeper_batch.waits[inventory_hostname] }}"
  vars:
    ansible_become: false
  when: inventory_hostname in __portkeeper_batch.waits | default({})
  run_once: "{{ not __portkeeper_batch.waits | default({}) }}"
