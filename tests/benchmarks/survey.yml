---
- name: Survey the whole cloud
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Find what servers and projects left behind
      portkeeper.openstack.orphan_port_cleanup:
        all_projects: true
        select: [{server_gone: true}, {project_gone: true}]
        min_age: 0
      register: survey

    - name: Count the ports
      ansible.builtin.debug:
        msg: "{{ survey.deleted | selectattr('kind', 'eq', 'port') | list | length }} ports"
