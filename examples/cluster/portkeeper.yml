---
plugin: portkeeper.openstack.instances
deployments: [cluster]
compose:
  ansible_user: "'debian'"
