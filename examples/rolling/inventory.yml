---
web:
  hosts:
    web[1:3]:
  vars:
    portkeeper_deployment: shop
    portkeeper_instance_image: "{{ web_image }}"
    portkeeper_instance_flavor: small
    portkeeper_instance_ports: [app]
    web_image: debian-12
    web_health_url: "http://{{ ansible_host }}:8080/health"
balancers:
  hosts:
    lb:
      ansible_host: 192.0.2.10
