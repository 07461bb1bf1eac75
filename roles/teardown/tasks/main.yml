---
- name: Tear down, and clean up whatever happens
  block:
    - name: Remove the instances with all that they own
      portkeeper.openstack._list_role: {role: teardown, step: apply}
      register: portkeeper_result

    - name: Mark portkeeper_result if the run has failed
      ansible.builtin.set_fact:
        portkeeper_result: "{{ portkeeper_result | combine({'failed': true}) }}"
      when: portkeeper_result.msg is defined

  always:
    - name: Clean up and report
      ansible.builtin.import_tasks: ../../common/tasks/finish.yml
      vars:
        __portkeeper_role: teardown
