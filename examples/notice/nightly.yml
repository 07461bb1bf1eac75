---
# Gives notice, deletes what is due, and tells each project. See docs/cleanup.md.
- name: Clean up the whole cloud, with a week's notice
  hosts: localhost
  gather_facts: false
  vars:
    # Gets a mail on its standard input.
    notice_command: [sendmail, -t]
    notice_domain: example.org
  tasks:
    - name: Tell the owners even if a deletion fails
      block:
        - name: Give notice, and delete what is due
          ansible.builtin.import_role:
            name: portkeeper.openstack.cleanup
          vars:
            portkeeper_cleanup_all_projects: true
            portkeeper_cleanup_grace: 7d
            portkeeper_cleanup_max_deletions: 500
            portkeeper_cleanup_select:
              - server_gone: true
              - kind: [load_balancer, volume, snapshot, server, network, router, dns_record]

      always:
        - name: Mail each project that has a new notice, and again on the last two days
          ansible.builtin.command:
            argv: "{{ notice_command }}"
            stdin: |
              To: {{ item.project_id }}@{{ notice_domain }}
              Subject: {{ item.subject }}
              Content-Type: text/plain; charset=utf-8

              {{ item.text }}
          loop: "{{ portkeeper_result_messages | default([]) }}"
          when: item.new > 0 or item.days_left in [1, 2]
          loop_control:
            label: "{{ item.project }}"
          changed_when: true
