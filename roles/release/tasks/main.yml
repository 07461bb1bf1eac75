---
- name: Check the variables
  portkeeper.openstack._list_role: {role: release, step: check}
  register: __portkeeper_checked
  # The run must not go on without it.
  ignore_errors: false

- name: Release, and report whatever happens
  block:
    - name: Take the marks off
      portkeeper.openstack._list_role: {role: release, step: apply}
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

  always:
    - name: Report
      ansible.builtin.import_role:
        name: portkeeper.openstack.common
        tasks_from: finish
      vars:
        __portkeeper_role: release
