---
- name: Provision the OpenStack instances that the inventory declares
  hosts: all
  gather_facts: false
  tasks:
    # The role provision_hosts, less two tasks that would each cost a process for each host.
    - name: Provision the hosts
      ansible.builtin.import_tasks: ../roles/common/tasks/hosts.yml
      vars:
        __portkeeper_role: provision_hosts
        __portkeeper_without_include: true
