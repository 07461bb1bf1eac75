---
galaxy_info:
  author: The portkeeper maintainers
  description: Private. What the other roles share.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [openstack, cloud]
# Each use of a role has variables of its own.
allow_duplicates: true
dependencies: []
