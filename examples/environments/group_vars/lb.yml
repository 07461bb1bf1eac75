---
portkeeper_instance_security_groups: [ssh, lb]
portkeeper_instance_ports:
  - network: inner
    allowed_address_pairs:
      - port: "{{ portkeeper_deployment }}-vip"

portkeeper_managed_ports:
  - name: "{{ portkeeper_deployment }}-vip"
    network: inner
    security_groups: [lb]
    floating_ip: {network: public, keep: "{{ shop_is_live }}"}
portkeeper_managed_security_groups:
  - name: lb
    rules:
      - {protocol: tcp, port: 443}
