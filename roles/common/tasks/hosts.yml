---
# All of provision_hosts and teardown_hosts, for the hosts that have entered the role.
- name: Act on the hosts, and show the outcome even of a failure
  block:
    - name: Act on the hosts
      ansible.builtin.import_tasks: act_on_hosts.yml

  always:
    # The one task that runs for each host. It has no template, which each of their processes would have to compile.
    - name: Show the outcome
      portkeeper.openstack._hosts_role: {step: report_host}
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_shell_type: sh
