---
namespace: portkeeper
name: openstack
version: 2.0.0
readme: README.md
description: OpenStack instances with their ports, made and removed without leaks, and a safe sweep for orphans
authors:
  - The portkeeper maintainers
license:
  - GPL-3.0-or-later
tags: [cloud, networking, openstack, neutron, cleanup]
repository: https://example.org/portkeeper.openstack  # Galaxy requires one: set it before publishing
build_ignore:
  - .*
  - Makefile
  - build
  - playbooks/collections
  - pyproject.toml
  - tests
