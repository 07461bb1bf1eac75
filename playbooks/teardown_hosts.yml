---
- name: Tear down the OpenStack instances that the inventory declares
  hosts: all
  gather_facts: false
  tasks:
    - name: Tear down the hosts
      ansible.builtin.import_role:
        name: portkeeper.openstack.teardown_hosts
        # It would cost a process for each host, and the role checks every variable itself.
        rolespec_validate: false
