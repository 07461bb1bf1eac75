---
galaxy_info:
  author: The portkeeper maintainers
  description: Take our marks off instances, and delete nothing.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [openstack, cloud]
dependencies:
  - role: portkeeper.openstack.common
