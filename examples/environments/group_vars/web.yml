---
# They hold no data, so a new image is simply applied.
portkeeper_on_drift: rebuild
portkeeper_instance_security_groups: [ssh, web]

portkeeper_managed_security_groups:
  - name: web
    rules:
      - {protocol: tcp, port: "{{ shop_web_port | default(8080) }}", remote_group: lb}
