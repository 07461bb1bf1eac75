---
- name: Create
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/main.yml]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Provision one instance for each platform
      ansible.builtin.include_role:
        name: portkeeper.openstack.provision
      vars:
        portkeeper_instances: >-
          {{ molecule_yml.platforms | map('dict2items')
             | map('selectattr', 'key', 'in', ['name', 'image', 'flavor']) | map('list') | map('items2dict') | list }}

    - name: Tell Molecule how to reach them
      ansible.builtin.copy:
        dest: "{{ molecule_instance_config }}"
        mode: "0600"
        content: |
          {% for platform, instance in molecule_yml.platforms | zip(portkeeper_result.instances) %}
          - {{ {'instance': platform.name, 'address': instance.access_ip, 'user': platform.user, 'port': 22} | to_json }}
          {% endfor %}
