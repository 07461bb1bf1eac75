---
# Included for each host, so that the tasks that run once know which hosts have passed a `when`.
- name: Choose the hosts
  ansible.builtin.include_tasks: ../../common/tasks/hosts.yml
  vars:
    __portkeeper_role: provision_hosts
  register: __portkeeper_entered
