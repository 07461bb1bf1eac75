---
# Each scenario of each checkout on each machine has a deployment of its own, which destroy.yml removes whole.
scenario_id: "{{ (lookup('ansible.builtin.pipe', 'uname -n') ~ molecule_scenario_directory) | hash('sha256') }}"
portkeeper_deployment: molecule-{{ scenario_id[:12] }}
portkeeper_defaults:
  key_name: molecule
  security_group_rules:
    - {protocol: tcp, port: 22, remote_ip_prefix: 192.0.2.0/24}
  ports:
    - {network: app, floating_ip: {network: public}}
