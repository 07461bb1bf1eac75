---
# A bastion, three control nodes behind a VIP, and a range of workers. See docs/examples.md.
- name: Build a cluster
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    cluster_image: debian-12
    cluster_flavor: small
    cluster_key_name: admin
    cluster_network: app
    cluster_external_network: public
    cluster_admin_prefix: 192.0.2.0/24
    cluster_workers: 2

    portkeeper_deployment: cluster
    portkeeper_managed_ports:
      - name: cluster-vip
        network: "{{ cluster_network }}"

  tasks:
    - name: Reserve the VIP, so that its address is known before any node boots
      portkeeper.openstack.instance_with_ports:
        deployment: "{{ portkeeper_deployment }}"
        managed_ports: "{{ portkeeper_managed_ports }}"
      register: cluster_reserved

    - name: Provision the nodes, and remove those that are no longer listed
      ansible.builtin.include_role:
        name: portkeeper.openstack.provision
      vars:
        portkeeper_prune: true
        portkeeper_managed_security_groups:
          - name: bastion
            rules:
              - {protocol: tcp, port: 22, remote_ip_prefix: "{{ cluster_admin_prefix }}"}
          - name: nodes
            rules:
              - {remote_group: nodes}
              - {protocol: tcp, port: 22, remote_group: bastion}
              - {protocol: tcp, port: 6443, remote_group: bastion}
        portkeeper_defaults:
          image: "{{ cluster_image }}"
          flavor: "{{ cluster_flavor }}"
          key_name: "{{ cluster_key_name }}"
          security_groups: [nodes]
          ports:
            - network: "{{ cluster_network }}"
          user_data:
            write_files:
              - path: /etc/cluster-endpoint
                content: "https://{{ cluster_reserved.managed_ports[0].address }}:6443"
        portkeeper_instances:
          - name: bastion
            groups: [bastion]
            security_groups: [bastion]
            ports:
              - network: "{{ cluster_network }}"
                floating_ip: {network: "{{ cluster_external_network }}"}
          - name: control-[1:3]
            groups: [nodes, control]
            ports:
              - network: "{{ cluster_network }}"
                allowed_address_pairs: [{port: cluster-vip}]
          - name: "worker-[01:{{ cluster_workers }}]"
            groups: [nodes, workers]
