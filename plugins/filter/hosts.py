# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Instances as hosts of the running inventory."""

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: Turn instances into the arguments of add_host
version_added: 1.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Gives the same names and groups as P(portkeeper.openstack.instances#inventory).
  - Leaves out an instance without a server, such as one that check mode only plans, and one without an address.
positional: address
options:
  _input:
    description: The C(instances) that M(portkeeper.openstack.instance_with_ports) returns.
    type: list
    elements: dict
    required: true
  address:
    description: Which address becomes C(ansible_host).
    type: str
    choices: [access_ip, primary_ip]
    default: access_ip
"""

EXAMPLES = r"""
- name: Add the instances to the inventory
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
    ansible_host: "{{ item.ansible_host }}"
  loop: "{{ made.instances | portkeeper.openstack.hosts }}"
"""

RETURN = r"""
_value:
  description: For each host its C(name), C(groups) and C(ansible_host), and the instance as C(portkeeper).
  type: list
  elements: dict
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..plugin_utils._host_names import group_names, host_name


def hosts(instances: Iterable[Mapping[str, Any]], address: str = "access_ip") -> list[dict[str, Any]]:
    return [
        {"name": host_name(one), "groups": group_names(one), "ansible_host": one[address], "portkeeper": one}
        for one in instances
        if one["id"] and one[address]
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[dict[str, Any]]]]:
        return {"hosts": hosts}
