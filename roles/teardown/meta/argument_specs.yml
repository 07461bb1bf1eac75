---
# Most types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# The module checks each value before its first write.
argument_specs:
  main:
    short_description: Remove instances with all that they own
    version_added: 1.0.0
    author: The portkeeper maintainers
    description:
      - Runs M(portkeeper.openstack.instance_with_ports) with C(state=absent). It ignores C(portkeeper_prune).
      - Unless that was refused before any write, it then runs M(portkeeper.openstack.orphan_port_cleanup) on the
        same instances, whatever has happened. It prints what was removed and kept.
      - The module's result is left in C(portkeeper_result). Through M(ansible.builtin.set_stats), also after a failure,
        it gives C(portkeeper_result_deployment), C(portkeeper_result_instances), C(portkeeper_result_addresses),
        C(portkeeper_result_managed_ports), C(portkeeper_result_security_groups), C(portkeeper_result_actions) and
        C(portkeeper_result_orphans).
      - Of C(portkeeper_defaults) it reads C(protect), C(moved_from), the C(keep) of volumes, and what is borrowed.
        Nothing else there needs to be defined.
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description: The ownership scope within the project. Empty text is an error.
        type: raw
        required: true
      portkeeper_instances:
        description:
          - The instances to remove, as for the provision role. Only their names and vetoes are read.
          - An empty list removes nothing. Empty text is an error, unless O(portkeeper_all) removes everything.
        type: raw
      portkeeper_all:
        description:
          - Whether to remove the whole deployment, with all that it shares, whatever is listed.
          - It is ignored beside O(portkeeper_expired=true). If not given, V(false).
        type: raw
      portkeeper_expired:
        description:
          - Whether to remove only the instances whose lease has ended. Empty text is an error. If not given, V(false).
          - O(portkeeper_instances), if it is defined, narrows this further.
        type: raw
      portkeeper_limit:
        description:
          - Act only on the instances that match these names or patterns, with their full declarations.
          - V(*) means all. Empty text, and a pattern that matches nothing, are errors.
        type: raw
      portkeeper_max_deletions:
        description:
          - Refuse, before any write, a plan that destroys the disks of more than so many instances.
          - Empty text is an error. If not given, V(unlimited).
        type: raw
      portkeeper_approved_plan:
        description:
          - A plan that the run must stay within, as its value or as the path of its file on the controller.
          - Empty text, null and an empty file approve nothing.
        type: raw
        version_added: 1.1.0
      portkeeper_plan_file:
        description:
          - The file on the controller to which check mode saves the plan. A new one is its owner's alone.
          - In a real run it is an error, unless O(portkeeper_approved_plan) is given.
        type: raw
        version_added: 1.1.0
      portkeeper_protect:
        description: With V(true), each instance whose entry does not say otherwise counts as protected.
        type: raw
      portkeeper_unprotect:
        description: The exact names of protected instances that this run may remove all the same.
        type: raw
      portkeeper_rollback_timeout:
        description: How long the cleanup may take, as a duration. If not given, V(5m).
        type: raw
      portkeeper_cloud:
        description: The name of a cloud in C(clouds.yaml), or a mapping shaped like one of its entries.
        type: raw
      portkeeper_auth:
        description: Credentials, as a mapping with the keys of C(auth) in C(clouds.yaml).
        type: raw
      portkeeper_auth_type:
        description: The authentication plugin, such as V(password) or V(v3applicationcredential).
        type: raw
      portkeeper_region_name:
        description: The region.
        type: raw
      portkeeper_interface:
        description: Which endpoints to use, V(public), V(internal) or V(admin).
        type: raw
      portkeeper_validate_certs:
        description: Whether to verify TLS certificates.
        type: raw
      portkeeper_ca_cert:
        description: A file of CA certificates to trust.
        type: raw
      portkeeper_client_cert:
        description: A file with a TLS client certificate.
        type: raw
      portkeeper_client_key:
        description: The file with that certificate's key.
        type: raw
      portkeeper_api_timeout:
        description: How long one request may take, as a duration.
        type: raw
      portkeeper_timeout:
        description: How long the work on the instances may take, as a duration. If not given, V(15m).
        type: raw
      portkeeper_concurrency:
        description: How many requests and instances may be under way at once. If not given, V(8).
        type: raw
