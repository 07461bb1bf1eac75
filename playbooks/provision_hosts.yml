---
- name: Provision the OpenStack instances that the inventory declares
  hosts: all
  gather_facts: false
  tasks:
    # The role provision_hosts, less two tasks that would each cost a process for each host.
    # The last task is written out, since an import around it would slow down each of those processes.
    - name: Provision the hosts, and show the outcome even of a failure
      vars:
        __portkeeper_role: provision_hosts
        __portkeeper_without_include: true
      block:
        - name: Act on the hosts
          ansible.builtin.import_tasks: ../roles/common/tasks/act_on_hosts.yml

      always:
        - name: Show the outcome
          portkeeper.openstack._hosts_role: {step: report_host}
          vars:
            ansible_connection: local
            ansible_become: false
            ansible_shell_type: sh
