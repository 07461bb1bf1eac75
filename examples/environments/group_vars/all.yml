---
shop_image: debian-12
shop_admins: 192.0.2.0/24

portkeeper_instance_image: "{{ shop_image }}"
portkeeper_instance_flavor: "{{ shop_flavor }}"
portkeeper_instance_ports: [inner]

portkeeper_managed_networks:
  - name: inner
    subnets:
      - {name: inner-v4, cidr: "{{ shop_cidr }}"}
portkeeper_managed_routers:
  - {name: edge, external_network: public, subnets: [inner-v4]}
portkeeper_managed_security_groups:
  - name: ssh
    rules:
      - {protocol: tcp, port: 22, remote_ip_prefix: "{{ shop_admins }}"}
