---
- name: Tear down the OpenStack instances that the inventory declares
  hosts: all
  gather_facts: false
  tasks:
    # The role teardown_hosts, less two tasks that would each cost a process for each host.
    - name: Tear down the hosts
      ansible.builtin.import_tasks: ../roles/common/tasks/hosts.yml
      vars:
        __portkeeper_role: teardown_hosts
        __portkeeper_without_include: true
