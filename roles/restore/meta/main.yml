---
galaxy_info:
  author: The portkeeper maintainers
  description: Make again what a cleanup has deleted.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [openstack, cloud]
dependencies:
  - role: portkeeper.openstack.common
