---
# Staging and production from one declaration. See docs/../examples/README.md.
- name: Provision
  hosts: all
  gather_facts: false
  roles:
    - portkeeper.openstack.provision_hosts

- name: Configure the balancers
  hosts: lb
  gather_facts: false
  tasks:
    - name: Show what a template of the balancer's configuration would get
      ansible.builtin.debug:
        msg: >-
          {{ portkeeper_shared.managed_ports[portkeeper_deployment ~ '-vip'].floating_ip }} leads to
          {{ groups.web | map('extract', hostvars, ['portkeeper', 'primary_ip']) | join(' ') }}
