---
# Most types are raw, since a survey gives everything as text, and a failed conversion would print the value.
# The module checks each value before its first write.
argument_specs:
  main:
    short_description: Write the declaration of servers that run already
    version_added: 1.1.0
    author: The portkeeper maintainers
    description:
      - Runs M(portkeeper.openstack.declaration_info), and writes its text to a file on the controller.
      - It sends no write to the cloud. In check mode it prints the text.
      - Unless a variable says otherwise, empty text means that it is not given.
    options:
      portkeeper_deployment:
        description: The ownership scope within the project. Empty text is an error.
        type: raw
        required: true
      portkeeper_import_dest:
        description: The file to write, which only its owner can read. A relative path starts where Ansible was started.
        type: raw
        required: true
      portkeeper_import_servers:
        description: Names, IDs or patterns of the servers. If not given, all without a mark.
        type: raw
      portkeeper_import_format:
        description: V(vars) for a vars file, or V(inventory). If not given, V(vars).
        type: raw
      portkeeper_import_overwrite:
        description: Whether to replace a file that exists and differs. If not given, V(false).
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
