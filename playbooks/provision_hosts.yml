---
- name: Provision the OpenStack instances that the inventory declares
  hosts: all
  gather_facts: false
  tasks:
    - name: Provision the hosts
      ansible.builtin.import_role:
        name: portkeeper.openstack.provision_hosts
        # It would cost a process for each host, and the role checks every variable itself.
        rolespec_validate: false
