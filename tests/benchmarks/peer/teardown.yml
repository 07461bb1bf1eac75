---
# One host and one fork per instance, which takes about half the time of a loop.
- name: Make one inventory host per instance
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Add hosts
      ansible.builtin.add_host:
        name: "vm-{{ item }}"
        groups: instances
      loop: "{{ range(count) | list }}"
      changed_when: false

- name: Tear down
  hosts: instances
  connection: local
  strategy: free
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Server
      openstack.cloud.server:
        name: "{{ inventory_hostname }}"
        state: absent

    - name: Ports
      openstack.cloud.port:
        name: "{{ inventory_hostname }}-{{ item }}"
        state: absent
      loop: [app, db]

    - name: Security group
      openstack.cloud.security_group:
        name: "bench-{{ inventory_hostname }}"
        state: absent
