---
all:
  vars:
    portkeeper_deployment: staging
    shop_flavor: small
    shop_cidr: 10.7.0.0/24
    shop_is_live: false
  children:
    lb:
      hosts:
        staging-lb1:
    web:
      hosts:
        staging-web1:
    db:
      hosts:
        staging-db1:
