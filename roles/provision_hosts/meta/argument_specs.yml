---
# The types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# portkeeper_instance_OPTION is left out, since Ansible would evaluate each for every host, needed or not.
argument_specs:
  main:
    short_description: Create or update an instance for each host of the play
    version_added: 1.1.0
    author: The portkeeper maintainers
    description:
      - Each host that has O(portkeeper_deployment) is one instance. C(portkeeper_instance_OPTION) gives it any instance
        option of M(portkeeper.openstack.instance_with_ports), such as C(portkeeper_instance_flavor).
        C(portkeeper_instance_name) defaults to the host's name.
      - Each batch is one call of the module for each cloud and deployment, on the controller, and then one of
        M(portkeeper.openstack.orphan_port_cleanup). The hosts need not be reachable.
      - Each host gets C(ansible_host), its instance as C(portkeeper), and C(portkeeper_result) with C(changed),
        C(failed) and C(msg).
      - It passes the same names to M(ansible.builtin.set_stats) as the provision role.
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description:
          - The ownership scope within the project. A host without it, or with V(false), is no instance.
          - Empty text is an error.
        type: raw
      portkeeper_defaults:
        description: Instance options that the deployment's hosts have in common, as a mapping.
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
          - Whether to remove the deployment's instances that no host of the inventory declares, and likewise its
            managed groups and ports. If not given, V(false).
          - It needs O(portkeeper_max_deletions) or O(portkeeper_approved_plan), since an inventory may lack hosts.
          - It deletes nothing unless the play holds all the deployment's hosts, and all have succeeded.
        type: raw
      portkeeper_prune_except:
        description:
          - The exact names of instances that prune leaves alone, although no host declares them.
          - Beside prune, empty text is an error.
        type: raw
      portkeeper_adopt:
        description: For a host that has no C(portkeeper_instance_adopt).
        type: raw
      portkeeper_max_deletions:
        description:
          - Refuse, before any write, a play that destroys the disks of more than so many instances in all.
          - Empty text is an error. V(unlimited) lifts the cap, and V(default) is the same as leaving it out.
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
      portkeeper_ignore_changes:
        description: For a host that has no C(portkeeper_instance_ignore_changes).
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
      portkeeper_host_address:
        description:
          - Which address becomes C(ansible_host), V(access_ip) or V(primary_ip). V(none) keeps the host's own.
          - If not given, V(access_ip).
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
      portkeeper_wait_for_ssh:
        description:
          - Whether to wait until Ansible can run a module on the host, or for how long, as a duration.
          - V(true) waits for up to V(5m). If not given, V(false).
        type: raw
