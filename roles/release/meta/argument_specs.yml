---
# Most types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# The module checks each value before its first write.
argument_specs:
  main:
    short_description: Take our marks off instances, and delete nothing
    version_added: 1.1.0
    author: The portkeeper maintainers
    description:
      - Runs M(portkeeper.openstack.instance_with_ports) with C(state=released). No cleanup follows.
      - Its results are those of the teardown role.
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description: The ownership scope within the project. Empty text is an error.
        type: raw
        required: true
      portkeeper_instances:
        description: The instances to release, as for the provision role. An empty list is none.
        type: raw
      portkeeper_all:
        description:
          - Whether to release the whole deployment, with all that it shares, whatever is listed.
          - If not given, V(false).
        type: raw
      portkeeper_limit:
        description:
          - Act only on the instances that match these names or patterns, with their full declarations.
          - V(*) means all. Empty text, and a pattern that matches nothing, are errors.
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
