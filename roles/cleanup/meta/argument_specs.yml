---
# Most types are raw, since a survey gives everything as text. The module checks each value before its first write.
argument_specs:
  main:
    short_description: Delete orphaned ports, security groups, floating IPs and trunks
    version_added: 1.0.0
    author: The portkeeper maintainers
    description:
      - Runs M(portkeeper.openstack.orphan_port_cleanup), prints what went and what stays, and can write reports.
      - Through M(ansible.builtin.set_stats), in check mode too, it gives C(portkeeper_result_deleted) (the first
        1,000), C(portkeeper_result_deleted_ids) (all), C(portkeeper_result_errors) and C(portkeeper_result_summary).
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description:
          - The deployment that the other roles work on. It limits the cleanup, unless
            O(portkeeper_cleanup_deployment) or O(portkeeper_cleanup_select) is given.
          - Where it would apply, empty text is an error.
        type: raw
      portkeeper_cleanup_deployment:
        description:
          - Examine only what this collection made for this deployment.
          - Empty text is an error, unless O(portkeeper_deployment) or O(portkeeper_cleanup_select) sets the scope.
        type: raw
      portkeeper_cleanup_instances:
        description: Examine only these instances, as a list of names or ranges. If empty, nothing is deleted.
        type: raw
      portkeeper_cleanup_projects:
        description:
          - The projects to examine in place of the token's, as a list of names or IDs.
          - A real run in another project needs O(portkeeper_cleanup_approved).
        type: raw
        version_added: 1.1.0
      portkeeper_cleanup_all_projects:
        description:
          - Whether to examine every project. A real run then needs O(portkeeper_cleanup_approved).
          - If not given, V(false). In the playbook C(survey) it is V(true), unless O(portkeeper_cleanup_projects) is
            given.
        type: raw
        version_added: 1.1.0
      portkeeper_cleanup_select:
        description: What to examine in place of this collection's own resources, as a list of the module's selectors.
        type: raw
      portkeeper_cleanup_exclude:
        description: What to keep in any case, as a list of selectors.
        type: raw
      portkeeper_cleanup_resources:
        description:
          - The kinds to examine, of V(ports), V(security_groups), V(floating_ips), V(trunks) and V(volumes).
          - If left out, all. If empty, nothing is deleted.
        type: raw
      portkeeper_cleanup_min_age:
        description:
          - Keep what changed less than this duration ago.
          - If not given, V(10m) for what this collection made, and V(1d) for all else.
        type: raw
      portkeeper_cleanup_wait_for_age:
        description: Whether to wait for younger resources to reach that age. If not given, V(false).
        type: raw
      portkeeper_cleanup_max_deletions:
        description: The most unmarked resources to delete. A larger plan deletes nothing. If not given, V(100).
        type: raw
      portkeeper_cleanup_approved:
        description: Delete only these IDs, or these items of a reviewed plan. If empty, nothing is deleted.
        type: raw
      portkeeper_cleanup_approved_for:
        description: Where the review was made, as the report saves it. A run anywhere else is refused.
        type: raw
        version_added: 2.0.0
      portkeeper_cleanup_report:
        description:
          - A file on the controller to write an HTML report to, in check mode too.
          - A relative path starts where C(ansible-playbook) was run.
          - If not given, none is written. The playbook C(survey) writes C(portkeeper-survey.html).
        type: raw
      portkeeper_cleanup_json:
        description: A file on the controller to write the report's data to as JSON, in check mode too.
        type: raw
        version_added: 1.1.0
      portkeeper_cleanup_metrics:
        description: A file on the controller to write Prometheus metrics to, atomically, in check mode too.
        type: raw
        version_added: 1.1.0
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
        description: How long the cleanup may take, as a duration. If not given, V(15m).
        type: raw
      portkeeper_concurrency:
        description: How many requests may be under way at once. If not given, V(8).
        type: raw
