---
galaxy_info:
  author: The portkeeper maintainers
  description: Delete orphaned OpenStack ports, security groups, floating IPs and trunks, with proof for each.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [openstack, cloud]
dependencies:
  - role: portkeeper.openstack.common
