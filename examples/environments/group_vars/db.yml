---
portkeeper_protect: "{{ shop_is_live }}"
portkeeper_ignore_changes: [image]
portkeeper_instance_security_groups: [ssh, db]
portkeeper_instance_volumes:
  - {name: data, size: 10, keep: "{{ shop_is_live }}"}

portkeeper_managed_security_groups:
  - name: db
    rules:
      - {protocol: tcp, port: 5432, remote_group: web}
