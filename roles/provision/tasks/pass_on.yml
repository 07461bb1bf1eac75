---
- name: Set portkeeper_result and portkeeper_shared
  ansible.builtin.set_fact:
    portkeeper_result: "{{ portkeeper_result | combine({'failed': true}) if portkeeper_result.msg is defined else omit }}"
    portkeeper_shared: "{{ portkeeper_result.shared | default({}) }}"

- name: Choose the hosts' address
  portkeeper.openstack._list_role: {role: provision, step: choose_address}
  register: __portkeeper_chosen
  when: portkeeper_result.msg is undefined

- name: Add each instance as a host
  ansible.builtin.add_host:
    name: "{{ __portkeeper_host.name }}"
    groups: "{{ __portkeeper_host.groups }}"
    ansible_host: "{{ __portkeeper_host.ansible_host }}"
    portkeeper: "{{ __portkeeper_host.portkeeper }}"
    portkeeper_shared: "{{ portkeeper_result.shared }}"
  # A `when` would be tested, and printed, for each host.
  loop: >-
    {{ portkeeper_result.instances | portkeeper.openstack.hosts(__portkeeper_chosen.address)
       if __portkeeper_chosen.address | default(none) else [] }}
  loop_control:
    loop_var: __portkeeper_host
    label: "{{ __portkeeper_host.name }}"
  changed_when: false
