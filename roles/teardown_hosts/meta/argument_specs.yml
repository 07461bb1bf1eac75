---
# The types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# portkeeper_instance_OPTION is left out, since Ansible would evaluate each for every host, needed or not.
argument_specs:
  main:
    short_description: Remove the instances of the play's hosts
    version_added: 1.1.0
    author: The portkeeper maintainers
    description:
      - Removes the instance of each host that has O(portkeeper_deployment), and never one that no host declares.
      - Of a host's C(portkeeper_instance_OPTION) variables and of C(portkeeper_defaults) it reads C(name), C(protect),
        C(moved_from), the C(keep) of volumes, and what is borrowed. Nothing else there needs to be defined.
      - Each batch is one call of M(portkeeper.openstack.instance_with_ports) for each cloud and deployment, on the
        controller, and then one of M(portkeeper.openstack.orphan_port_cleanup). The hosts need not be reachable.
      - It passes the same names to M(ansible.builtin.set_stats) as the teardown role.
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description:
          - The ownership scope within the project. A host without it, or with V(false), is no instance.
          - Empty text is an error.
        type: raw
      portkeeper_all:
        description:
          - Confirms that all hosts of the play are meant. Without it the role needs C(--limit).
          - If they are all the deployment's hosts, an instance that no host declares refuses the run.
          - Managed ports then go too, once no instance remains. If not given, V(false).
        type: raw
      portkeeper_expired:
        description: Whether to remove only the hosts whose lease has ended. Empty text is an error. If not given, V(false).
        type: raw
      portkeeper_max_deletions:
        description:
          - Refuse, before any write, a play that destroys the disks of more than so many instances in all.
          - Empty text is an error. If not given, V(unlimited).
        type: raw
      portkeeper_approved_plan:
        description:
          - A plan that the run must stay within, as its value or as the path of its file on the controller.
          - Empty text, null and an empty file approve nothing.
        type: raw
      portkeeper_plan_file:
        description:
          - The file on the controller to which check mode saves the plan. A new one is its owner's alone.
          - In a real run it is an error, unless O(portkeeper_approved_plan) is given.
        type: raw
      portkeeper_protect:
        description: For a host that has no C(portkeeper_instance_protect).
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
