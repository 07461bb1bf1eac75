---
# Each scenario of each checkout on each machine has a deployment of its own, which destroy.yml removes whole.
scenario_id: "{{ (lookup('ansible.builtin.pipe', 'uname -n') ~ molecule_scenario_directory) | hash('sha256') }}"
portkeeper_deployment: molecule-{{ scenario_id[:12] }}
portkeeper_managed_networks:
  - name: test
    subnets: [{name: test-v4, cidr: 10.7.0.0/24}]
portkeeper_managed_routers:
  - {name: edge, external_network: public, subnets: [test-v4]}
portkeeper_managed_key_pairs:
  - {name: molecule, public_key: "{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"}
portkeeper_defaults:
  key_name: molecule
  security_group_rules:
    - {protocol: tcp, port: 22, remote_ip_prefix: 192.0.2.0/24}
  ports: [test]
  floating_ip: public
