---
# All the machines that Kubespray's Terraform for OpenStack can make, from an empty project. See docs/../examples/README.md.
cluster_image: debian-12
cluster_flavor: small
cluster_public_key: "{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"
cluster_external_network: public
cluster_zone: example.org
cluster_admin_prefix: 192.0.2.0/24
cluster_cidr: 10.9.0.0/24
cluster_workers: 2
# On a cloud with fewer than three hosts, soft-anti-affinity.
cluster_policy: anti-affinity

portkeeper_deployment: k8s
portkeeper_prune: true
portkeeper_managed_networks:
  - name: nodes
    subnets: [{name: nodes-v4, cidr: "{{ cluster_cidr }}"}]
portkeeper_managed_routers:
  - {name: edge, external_network: "{{ cluster_external_network }}", subnets: [nodes-v4]}
portkeeper_managed_key_pairs:
  - {name: admin, public_key: "{{ cluster_public_key }}"}
portkeeper_managed_server_groups:
  - {name: control, policy: "{{ cluster_policy }}"}
  - {name: etcd, policy: "{{ cluster_policy }}"}
  - {name: workers, policy: soft-anti-affinity}
portkeeper_managed_security_groups:
  - name: bastion
    rules:
      - {protocol: tcp, port: 22, remote_ip_prefix: "{{ cluster_admin_prefix }}"}
  - name: nodes
    rules:
      - {remote_group: nodes}
      - {protocol: tcp, port: 22, remote_group: bastion}
  - name: control
    rules:
      - {protocol: tcp, port: 6443, remote_ip_prefix: "{{ cluster_cidr }}"}
  - name: workers
    rules:
      - {protocol: tcp, port: 30000-32767, remote_ip_prefix: "{{ cluster_admin_prefix }}"}
portkeeper_managed_load_balancers:
  - name: api
    network: nodes
    floating_ip: "{{ cluster_external_network }}"
    dns_records: [{zone: "{{ cluster_zone }}", name: k8s}]
    listeners:
      # kubectl's watches are silent for longer than Octavia's usual 50 s.
      - {name: api, port: 6443, idle_timeout: 1h}

portkeeper_defaults:
  image: "{{ cluster_image }}"
  flavor: "{{ cluster_flavor }}"
  key_name: admin
  security_groups: [nodes]
  ports: [nodes]
portkeeper_instances:
  - name: bastion
    groups: [bastion]
    security_groups: [bastion]
    floating_ip: "{{ cluster_external_network }}"
  - name: control-[1:3]
    groups: [k8s_cluster, kube_control_plane, no_floating]
    security_groups: [nodes, control]
    server_group: control
    member_of: [api]
  - name: etcd-[1:3]
    groups: [etcd, no_floating]
    server_group: etcd
    boot_volume: {size: 10}
  - name: "worker-[01:{{ cluster_workers }}]"
    groups: [k8s_cluster, kube_node, no_floating]
    security_groups: [nodes, workers]
    server_group: workers
  - name: ingress
    groups: [k8s_cluster, kube_node]
    security_groups: [nodes, workers]
    floating_ip: "{{ cluster_external_network }}"
  - name: storage
    groups: [no_floating, storage]
    volumes: [{name: bricks, size: 10, keep: true}]
