---
# The always: section of provision, teardown and release.
# They keep Ansible from printing a failed result whole, and fail here last, with its sentence alone.
- name: Clean up, and show the outcome even of a failure
  block:
    - name: Look for leftovers
      portkeeper.openstack._list_role: {step: clean_up}
      register: __portkeeper_cleaned
      failed_when: false
      # The first failure is the one that the play, or a rescue: section, gets.
      ignore_errors: "{{ 'msg' in portkeeper_result }}"

  always:
    - name: Show the outcome
      portkeeper.openstack._list_role: {step: report}
