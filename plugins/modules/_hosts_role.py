#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _hosts_role
short_description: Run a step of the roles provision_hosts and teardown_hosts
version_added: 2.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - An action that is private to this collection's roles, and may change in any release. Use the roles.
options:
  step:
    description: The step of the role that C(__portkeeper_role) names.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use a role, which runs this action
  ansible.builtin.include_role:
    name: portkeeper.openstack.provision_hosts
"""
