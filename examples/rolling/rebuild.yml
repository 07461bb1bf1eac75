---
# Gives each web server a new image, while the others serve. See docs/../examples/README.md.
- name: Rebuild the web servers, one at a time
  hosts: web
  serial: 1
  gather_facts: false
  vars:
    web_balancer_command: [socat, stdio, /run/haproxy/admin.sock]
    web_health_tries: 60
  tasks:
    - name: Drain it
      ansible.builtin.command:
        argv: "{{ web_balancer_command }}"
        stdin: "set server web/{{ inventory_hostname }} state maint"
      delegate_to: lb
      changed_when: true

    - name: Rebuild it, if it differs from its declaration
      ansible.builtin.import_role:
        name: portkeeper.openstack.provision_hosts
      vars:
        portkeeper_on_drift: rebuild

    # A failure here ends the play, so the servers after this one keep their old image.
    - name: Wait until it serves
      ansible.builtin.uri:
        url: "{{ hostvars[inventory_hostname].web_health_url }}"
        use_proxy: false
      delegate_to: lb
      register: web_health
      until: web_health is succeeded
      retries: "{{ web_health_tries }}"
      delay: 5

    - name: Return it
      ansible.builtin.command:
        argv: "{{ web_balancer_command }}"
        stdin: "set server web/{{ inventory_hostname }} state ready"
      delegate_to: lb
      changed_when: true
