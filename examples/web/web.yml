---
# A web service that stays up while its servers change, from an empty project. See docs/../examples/README.md.
web_image: debian-12
web_flavor: small
web_count: 3
web_external_network: public
web_zone: example.org
web_cidr: 10.8.0.0/24
# On a cloud with fewer hosts than servers, soft-anti-affinity.
web_policy: anti-affinity

portkeeper_deployment: shop
portkeeper_prune: true
portkeeper_on_drift: rebuild
portkeeper_managed_networks:
  - name: inner
    subnets: [{name: inner-v4, cidr: "{{ web_cidr }}"}]
portkeeper_managed_routers:
  - {name: edge, external_network: "{{ web_external_network }}", subnets: [inner-v4]}
portkeeper_managed_server_groups:
  - {name: web, policy: "{{ web_policy }}"}
portkeeper_managed_security_groups:
  - name: web
    rules:
      # Requests and health checks come from the load balancer's own addresses.
      - {protocol: tcp, port: 8080, remote_ip_prefix: "{{ web_cidr }}"}
portkeeper_managed_load_balancers:
  - name: front
    network: inner
    floating_ip: "{{ web_external_network }}"
    dns_records: [{zone: "{{ web_zone }}", name: shop, ttl: 300}]
    listeners:
      - {name: http, port: 80, protocol: http, health_check: /}

portkeeper_instances:
  - name: "web-[1:{{ web_count }}]"
    image: "{{ web_image }}"
    flavor: "{{ web_flavor }}"
    ports: [inner]
    security_groups: [web]
    server_group: web
    member_of: [{listener: http, port: 8080}]
    user_data:
      runcmd:
        - [systemd-run, python3, -m, http.server, --directory, /srv, "8080"]
