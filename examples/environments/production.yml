---
all:
  vars:
    portkeeper_deployment: production
    shop_flavor: medium
    shop_cidr: 10.8.0.0/24
    shop_is_live: true
  children:
    lb:
      hosts:
        production-lb[1:2]:
    web:
      hosts:
        production-web[1:2]:
    db:
      hosts:
        production-db1:
