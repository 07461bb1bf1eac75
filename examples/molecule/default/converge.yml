---
- name: Converge
  hosts: all
  gather_facts: false
  tasks:
    - name: Wait for the host to come up
      ansible.builtin.wait_for_connection:

    - name: Stand in for the role under test
      ansible.builtin.debug:
        msg: "{{ inventory_hostname }} is {{ ansible_user }}@{{ ansible_host }}"
