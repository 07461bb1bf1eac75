---
# Most types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# The module checks each value before its first write.
argument_specs:
  main:
    short_description: Create or update instances with their ports
    version_added: 1.0.0
    author: The portkeeper maintainers
    description:
      - Runs M(portkeeper.openstack.instance_with_ports), and adds the instances to the running inventory.
      - Unless that was refused before any write, it then runs M(portkeeper.openstack.orphan_port_cleanup) on the
        listed instances, whatever has happened. It prints what was made, removed and kept.
      - The module's result is left in C(portkeeper_result). Through M(ansible.builtin.set_stats), also after a failure,
        it gives C(portkeeper_result_deployment), C(portkeeper_result_instances), C(portkeeper_result_addresses),
        C(portkeeper_result_managed_ports), C(portkeeper_result_security_groups), C(portkeeper_result_actions),
        C(portkeeper_result_orphans) and C(portkeeper_result_plan).
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description: The ownership scope within the project. Empty text is an error.
        type: raw
        required: true
      portkeeper_instances:
        description:
          - The instances. An entry is a name, which may hold a range, or a mapping of C(name) and instance options.
          - It may be left out when something that is shared is given.
        type: raw
      portkeeper_defaults:
        description: Instance options that the list has in common, such as C(image), C(flavor) and C(ports).
        type: raw
      portkeeper_managed_security_groups:
        description: Groups that the deployment's instances share, as a list like the module's.
        type: raw
      portkeeper_managed_ports:
        description: Ports of the deployment itself, such as a VIP, as a list like the module's.
        type: raw
      portkeeper_managed_networks:
        description: The deployment's networks, as a list like the module's.
        type: raw
        version_added: 1.1.0
      portkeeper_managed_routers:
        description: The deployment's routers, as a list like the module's.
        type: raw
        version_added: 1.1.0
      portkeeper_managed_key_pairs:
        description: The deployment's key pairs, as a list like the module's.
        type: raw
        version_added: 1.1.0
      portkeeper_managed_server_groups:
        description: The deployment's server groups, as a list like the module's.
        type: raw
        version_added: 1.1.0
      portkeeper_prune:
        description:
          - Whether to remove the deployment's instances that are not listed, and likewise what it shares.
          - The cleanup then covers the whole deployment. If not given, V(false).
        type: raw
      portkeeper_prune_except:
        description:
          - The exact names of instances that prune leaves alone, although they are not listed.
          - Beside prune, empty text is an error.
        type: raw
        version_added: 1.1.0
      portkeeper_adopt:
        description: The C(adopt) of each instance whose entry has none.
        type: raw
        version_added: 1.1.0
      portkeeper_limit:
        description:
          - Act only on the instances that match these names or patterns, with their full declarations.
          - V(*) means all. Empty text, and a pattern that matches nothing, are errors.
        type: raw
      portkeeper_max_deletions:
        description:
          - Refuse, before any write, a plan that destroys the disks of more than so many instances.
          - Empty text is an error. V(unlimited) lifts the cap, and V(default) is the same as leaving it out.
          - If not given, prune refuses to destroy two or more instances that are half or more of the deployment.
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
        description: The C(protect) of each instance whose entry has none.
        type: raw
      portkeeper_unprotect:
        description: The exact names of protected instances that this run may remove all the same.
        type: raw
      portkeeper_ignore_changes:
        description: The C(ignore_changes) of each instance whose entry has none.
        type: raw
      portkeeper_on_failure:
        description: V(rollback), V(rollback_all) or V(keep), as in the module. If not given, V(rollback).
        type: raw
      portkeeper_on_drift:
        description: V(fail), V(warn), V(resize), V(rebuild) or V(replace), as in the module. If not given, V(fail).
        type: raw
      portkeeper_batch_size:
        description: How many servers are resized, rebuilt or replaced at a time. If not given, V(1).
        type: raw
        version_added: 1.1.0
      portkeeper_plan_unresolved:
        description: Whether check mode goes on past names that do not exist yet. If not given, V(false).
        type: raw
      portkeeper_wait:
        description: Whether to wait for new servers to become active. If not given, V(true).
        type: raw
      portkeeper_rollback_timeout:
        description: How long a rollback may take, and the cleanup after it, as a duration. If not given, V(5m).
        type: raw
      portkeeper_add_hosts:
        description: Whether to add the instances to the running inventory. If not given, V(true).
        type: raw
      portkeeper_host_address:
        description: Which address becomes C(ansible_host). If not given, V(access_ip).
        type: str
        choices: [access_ip, primary_ip, ""]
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
