---
# One host and one fork per instance, which takes about half the time of a loop.
- name: Make one inventory host per instance
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Add hosts
      ansible.builtin.add_host:
        name: "vm-{{ item }}"
        groups: instances
      loop: "{{ range(count) | list }}"
      changed_when: false

- name: Provision
  hosts: instances
  connection: local
  strategy: free
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Security group
      openstack.cloud.security_group:
        name: "bench-{{ inventory_hostname }}"
        security_group_rules:
          - {direction: egress, ether_type: IPv4}
          - {direction: egress, ether_type: IPv6}
          - {direction: ingress, ether_type: IPv4, protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 10.0.0.0/8}
          - {direction: ingress, ether_type: IPv4, protocol: tcp, port_range_min: 443, port_range_max: 443, remote_ip_prefix: 10.0.0.0/8}
      register: group

    - name: Ports
      openstack.cloud.port:
        name: "{{ inventory_hostname }}-{{ item }}"
        network: "{{ item }}"
        security_groups: ["{{ group.security_group.id }}"]
      loop: [app, db]
      register: ports

    - name: Server
      openstack.cloud.server:
        name: "{{ inventory_hostname }}"
        image: lab-image
        flavor: "{{ flavor }}"
        auto_ip: false
        # It removes what it is not given, so a rerun on another contender's fleet declares what is there.
        tags: "{{ existing[inventory_hostname].tags | default(omit) }}"
        metadata: "{{ existing[inventory_hostname].metadata | default(omit) }}"
        nics:
          - port-id: "{{ ports.results[0].port.id }}"
          - port-id: "{{ ports.results[1].port.id }}"
