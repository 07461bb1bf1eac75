---
- name: Destroy
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/main.yml]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    # By mark, so it needs nothing that create.yml wrote, and also takes platforms that are no longer listed.
    - name: Remove the scenario's deployment
      ansible.builtin.include_role:
        name: portkeeper.openstack.teardown
      vars:
        portkeeper_all: true

    - name: Tell Molecule that the instances are gone
      ansible.builtin.file:
        path: "{{ molecule_instance_config }}"
        state: absent
