---
- name: Release, and report whatever happens
  block:
    - name: Take the marks off
      portkeeper.openstack._list_role: {role: release, step: apply}
      register: portkeeper_result

    - name: Mark portkeeper_result if the run has failed
      ansible.builtin.set_fact:
        portkeeper_result: "{{ portkeeper_result | combine({'failed': true}) }}"
      when: portkeeper_result.msg is defined

  always:
    - name: Report
      ansible.builtin.import_tasks: ../../common/tasks/finish.yml
      vars:
        __portkeeper_role: release
