---
plugin: portkeeper.openstack.instances
deployments: [k8s]
compose:
  ansible_user: "'debian'"
