---
requires_ansible: ">=2.16.0"
action_groups:
  all:
    - declaration_info
    - deployment_info
    - instance_with_ports
    - orphan_port_cleanup
    - orphan_restore
