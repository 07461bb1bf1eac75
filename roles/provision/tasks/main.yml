---
- name: Provision, and clean up whatever happens
  block:
    - name: Bring the instances to their declared state
      portkeeper.openstack._list_role: {role: provision, step: apply}
      register: portkeeper_result

    # Only in the playbook provision, run by itself, once its cleanup has found nothing either.
    - name: End here if there was nothing to do
      ansible.builtin.meta: end_play
      when: "'is_last_task' in portkeeper_result"

    - name: Add the instances to the inventory
      ansible.builtin.include_tasks: pass_on.yml
      when: portkeeper_result.has_no_later_play is undefined

  always:
    - name: Clean up and report
      ansible.builtin.import_tasks: ../../common/tasks/finish.yml
      vars:
        __portkeeper_role: provision
