#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: deployment_info
short_description: Show what exists for one deployment or for all, with leftovers and quota use
version_added: 1.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Lists what carries this collection's marks in the project. It sends no write.
extends_documentation_fragment:
  - portkeeper.openstack.connection
attributes:
  check_mode:
    description: Runs as usual, since it only reads.
    support: full
  diff_mode:
    description: There is no change to show.
    support: none
options:
  deployment:
    description: The deployment to show. Without it, all of the project's are shown.
    type: str
  timeout:
    description: How long the whole task may take, as a duration.
    type: str
    default: 15m
seealso:
  - module: portkeeper.openstack.instance_with_ports
"""

EXAMPLES = r"""
- name: Look at one deployment
  portkeeper.openstack.deployment_info:
    deployment: shop
  register: shop

- name: Show the address of each instance
  ansible.builtin.debug:
    msg: "{{ shop.instances | items2dict(key_name='name', value_name='access_ip') }}"
"""

RETURN = r"""
deployments:
  description: The names of the deployments that have any resource.
  returned: success
  type: list
  elements: str
instances:
  description:
    - The instances that have a server, by deployment and name.
    - Each has the fields of RV(portkeeper.openstack.instance_with_ports#module:instances).
  returned: success
  type: list
  elements: dict
managed_ports:
  description: As RV(portkeeper.openstack.instance_with_ports#module:managed_ports), each with its C(deployment).
  returned: success
  type: list
  elements: dict
security_groups:
  description: As RV(portkeeper.openstack.instance_with_ports#module:security_groups).
  returned: success
  type: list
  elements: dict
leftovers:
  description:
    - What carries a mark and serves no server or managed port, each with C(kind), C(id), C(name), C(deployment) and
      C(instance).
    - This is no proof that it may go, since a run may be in progress. M(portkeeper.openstack.orphan_port_cleanup)
      decides that.
  returned: success
  type: list
  elements: dict
managed_networks:
  description: Each with C(cloud_name), C(id), C(deployment) and C(subnets), which have C(cidr) and C(gateway_ip).
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
managed_routers:
  description: Each with C(cloud_name), C(id), C(deployment), C(external_addresses) and C(subnet_ids).
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
managed_key_pairs:
  description: Each with C(cloud_name), C(id) and C(deployment).
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
managed_server_groups:
  description: Each with C(cloud_name), C(id), C(deployment), C(policy) and C(members).
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
kept_volumes:
  description: Volumes with C(keep) that wait for the next instance of their name, with the fields of RV(leftovers).
  returned: success
  type: list
  elements: dict
quotas:
  description: C(used) and C(limit) of each quota that the cloud shows, for the whole project. A limit of -1 is none.
  returned: success
  type: dict
  sample: {ports: {used: 12, limit: 50}, instances: {used: 4, limit: 10}}
complete:
  description: V(false) when a cell of Nova is down, so that instances may be missing and seem to be leftovers.
  returned: success
  type: bool
"""

from ..module_utils._options.reading import deployment_name
from ..module_utils._report.report import Report
from ..module_utils._tasks.module import Module
from ..module_utils._tasks.survey import survey

MODULE = Module(
    ["deployment"],
    lambda options: options.get("deployment", deployment_name),
    lambda task, deployment: Report(survey(task.cloud, deployment)),
)

if __name__ == "__main__":
    MODULE.main()
