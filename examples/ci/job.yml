---
# Provisions, works on the hosts, and tears down whatever became of them. See docs/../examples/README.md.
- name: Provision this job's hosts
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars.yml]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - portkeeper.openstack.provision

# Ansible stops the playbook once every host of a play has failed or is unreachable, and no always: section runs for an
# unreachable host. So localhost takes part, does nothing, and lives to run the last play.
- name: Work on the hosts
  hosts: under_test,localhost
  gather_facts: false
  vars_files: [vars.yml]
  remote_user: "{{ ci_user }}"
  tasks:
    - name: Leave localhost out
      ansible.builtin.meta: end_host
      when: inventory_hostname == 'localhost'

    # If it never does, the next task gives SSH's own reason.
    - name: Wait for the host to come up
      ansible.builtin.wait_for_connection:
        timeout: "{{ ci_boot_seconds }}"
      failed_when: false

    - name: Run the job
      ansible.builtin.command: "{{ ci_command }}"
      changed_when: true

- name: Tear down this job's hosts
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars.yml]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - portkeeper.openstack.teardown
