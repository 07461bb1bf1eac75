---
- name: Send the requests of a rerun, and do nothing with the answers
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Log in and send them
      replay:
