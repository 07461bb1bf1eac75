---
- name: Survey a cloud for orphaned resources, and change nothing
  hosts: localhost
  connection: local
  gather_facts: false
  # A keyword, so no variable can lift it.
  check_mode: true
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    __portkeeper_cleanup_is_survey: true
  roles:
    - portkeeper.openstack.cleanup
