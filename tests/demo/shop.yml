---
portkeeper_deployment: shop
portkeeper_managed_networks:
  - {name: app, subnets: [{name: app-v4, cidr: 10.10.0.0/24}]}
  - {name: db, subnets: [{name: db-v4, cidr: 10.20.0.0/24}]}
portkeeper_managed_routers:
  - {name: edge, external_network: public, subnets: [app-v4]}
portkeeper_defaults:
  image: lab-image
  flavor: small
  security_group_rules:
    - {protocol: tcp, port: 22, remote_ip_prefix: 192.0.2.0/24}
  ports:
    - subnet: db-v4
    - {network: app, primary: true, floating_ip: {network: public}}
portkeeper_instances:
  - web-1
  - {name: db-1, ports: [db]}
