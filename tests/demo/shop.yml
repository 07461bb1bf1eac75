---
portkeeper_deployment: shop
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
