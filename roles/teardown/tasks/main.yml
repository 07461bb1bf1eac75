---
- name: Check the variables
  portkeeper.openstack._list_role: {role: teardown, step: check}
  register: __portkeeper_checked
  # The run must not go on without it.
  ignore_errors: false

- name: Tear down, and clean up whatever happens
  block:
    - name: Remove the instances with all that they own
      portkeeper.openstack._list_role: {role: teardown, step: apply}
      register: portkeeper_result
      diff: false
      failed_when: portkeeper_result is failed and 'refused' not in portkeeper_result

  always:
    - name: Clean up and report
      ansible.builtin.import_role:
        name: portkeeper.openstack.common
        tasks_from: finish
      vars:
        __portkeeper_role: teardown
