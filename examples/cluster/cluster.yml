---
# A Kubernetes cluster's machines, from an empty project. See docs/../examples/README.md.
cluster_image: debian-12
cluster_flavor: small
cluster_public_key: "{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"
cluster_external_network: public
cluster_admin_prefix: 192.0.2.0/24
cluster_workers: 2
cluster_vip: 10.7.0.10
# On a cloud with fewer than three hosts, soft-anti-affinity.
cluster_policy: anti-affinity

portkeeper_deployment: cluster
portkeeper_prune: true
portkeeper_managed_networks:
  - name: nodes
    subnets:
      - name: nodes-v4
        cidr: 10.7.0.0/24
        allocation_pools: [{start: 10.7.0.20, end: 10.7.0.254}]
portkeeper_managed_routers:
  - {name: edge, external_network: "{{ cluster_external_network }}", subnets: [nodes-v4]}
portkeeper_managed_key_pairs:
  - {name: admin, public_key: "{{ cluster_public_key }}"}
portkeeper_managed_server_groups:
  - {name: control, policy: "{{ cluster_policy }}"}
portkeeper_managed_ports:
  - {name: cluster-vip, network: nodes, ip_address: "{{ cluster_vip }}"}
portkeeper_managed_security_groups:
  - name: bastion
    rules:
      - {protocol: tcp, port: 22, remote_ip_prefix: "{{ cluster_admin_prefix }}"}
  - name: nodes
    rules:
      - {remote_group: nodes}
      - {protocol: tcp, port: [22, 6443], remote_group: bastion}

portkeeper_defaults:
  image: "{{ cluster_image }}"
  flavor: "{{ cluster_flavor }}"
  key_name: admin
  security_groups: [nodes]
  ports: [nodes]
  user_data:
    write_files:
      - {path: /etc/cluster-endpoint, content: "https://{{ cluster_vip }}:6443"}
portkeeper_instances:
  - name: bastion
    groups: [bastion]
    security_groups: [bastion]
    floating_ip: "{{ cluster_external_network }}"
  - name: control-[1:3]
    groups: [nodes, kube_control_plane, etcd]
    server_group: control
    ports:
      - {network: nodes, allowed_address_pairs: [{port: cluster-vip}]}
  - name: "worker-[01:{{ cluster_workers }}]"
    groups: [nodes, kube_node]
