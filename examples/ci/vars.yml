---
# ci_job has no default, since two jobs with one name would tear down each other's hosts.
ci_image: debian-12
ci_flavor: small
ci_key_name: ci
ci_network: app
ci_runner_prefix: 192.0.2.0/24
ci_user: debian
ci_boot_seconds: 300
ci_command: uname -a

portkeeper_deployment: ci
# A failed provisioning ends the playbook, so it must leave nothing.
portkeeper_on_failure: rollback_all
portkeeper_instances:
  - job-{{ ci_job }}-[1:2]
portkeeper_defaults:
  image: "{{ ci_image }}"
  flavor: "{{ ci_flavor }}"
  key_name: "{{ ci_key_name }}"
  groups: [under_test]
  # A cancelled job never reaches its teardown. A scheduled one with portkeeper_expired=true then takes over.
  expires_in: 4h
  security_group_rules:
    - {protocol: tcp, port: 22, remote_ip_prefix: "{{ ci_runner_prefix }}"}
  ports:
    - network: "{{ ci_network }}"
