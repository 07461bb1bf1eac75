#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Delete orphaned ports, floating IPs, trunks, security groups and volumes, with proof for each."""

from __future__ import annotations

DOCUMENTATION = r"""
module: orphan_port_cleanup
short_description: Delete orphaned ports, security groups, floating IPs and trunks, with proof for each
version_added: 1.0.0
author: The portkeeper maintainers
description:
  - With no options, deletes what this collection made for instances that no longer have a server.
  - With O(select), examines what any tool or person left in the project.
  - Selection only says what to examine. A resource goes when the evidence shows that nothing needs it, and each is
    looked at again just before it is deleted. A lookup that fails keeps whatever depends on it.
  - It never deletes a server or a volume that was given to one. A managed port and its floating IP, a network, a subnet
    and a router go only when their project has been deleted.
  - It keeps whatever has the tag C(keep), and a volume that has the metadata key C(keep).
  - Outside the token's project it deletes only what is in O(approved).
  - One failed deletion does not stop the others. The task then fails, and lists it in RV(errors).
extends_documentation_fragment:
  - portkeeper.openstack.connection
  - portkeeper.openstack.connection.task
attributes:
  check_mode:
    description: Sends no write and does not wait. RV(deleted) lists what a real run would delete.
    support: full
  diff_mode:
    description: Shows one line for each deleted resource.
    support: full
options:
  deployment:
    description:
      - Examine only what this collection made for this deployment. Empty text is an error.
      - If left out, every deployment is examined, or with O(instances), the deployment V(default).
    type: str
  instances:
    description:
      - Examine only these instances, and their deployment's managed groups.
      - An entry is a name, which may hold a range such as V(worker-[01:20]), or a mapping with the key C(name), whose
        other keys are ignored.
      - An empty list or empty text deletes nothing.
    type: list
    elements: raw
  select:
    description:
      - What to examine, in place of this collection's own resources. Any entry may match, and all keys of an entry
        must. At most 200 entries.
      - An unmarked floating IP is examined only by an entry with O(select[].kind=floating_ip), O(select[].made_by) or
        O(select[].project_gone), since a released address does not come back. An unmarked volume is never examined.
      - In a pattern, C(*) stands for any text and C(?) for one character. Case matters.
      - An empty list, entry or value is an error. It cannot be combined with O(deployment) or O(instances).
    type: list
    elements: dict
    suboptions: &selector
      made_by:
        description: The tool whose names, descriptions or tags the resource has.
        type: str
        choices: [portkeeper, cluster_api, gardener, heat, juju, cloud_provider_openstack, kuryr, magnum]
      server_gone:
        description:
          - A port that names a server which Nova says does not exist, or a trunk or floating IP on such a port.
          - It can only be V(true).
        type: bool
      project_gone:
        description:
          - A port, floating IP, trunk, group, router, interface, subnet or network of a project that Keystone says is
            deleted. It needs O(all_projects) or O(projects), and can only be V(true).
        type: bool
      blocking:
        description:
          - What stands in the way of deleting one thing, given as C(network), C(subnet), C(router) or C(security_group)
            with a name or ID.
          - The thing itself is never deleted. It is in RV(kept), with all that still holds it.
          - An unmarked floating IP is examined only if its port's server is gone.
        type: dict
      kind:
        description: The kind of resource.
        type: str
        choices: [port, security_group, floating_ip, trunk, volume, router_interface, router, subnet, network]
      name:
        description: A pattern for the whole name. A floating IP's name is its address.
        type: str
      description:
        description: A pattern for the whole description.
        type: str
      tag:
        description: A pattern for one of the tags.
        type: str
      network:
        description: The network, by name or ID, of a port, a trunk's parent port, or a floating IP's own address.
        type: str
      subnet:
        description: The subnet, by name or ID, of a port, a trunk's parent port, or a floating IP's own address.
        type: str
      security_group:
        description:
          - A group, by name or ID. It matches the ports that use the group, and trunks and floating IPs on them.
          - It matches the group itself in O(exclude), and in an entry of O(select) whose kind is V(security_group).
        type: str
  exclude:
    description: What to keep, whatever else is true of it. The entries are like those of O(select).
    type: list
    elements: dict
    suboptions: *selector
  resources:
    description: The kinds to examine. An empty list or empty text deletes nothing.
    type: list
    elements: str
    choices: [ports, security_groups, floating_ips, trunks, volumes, router_interfaces, routers, subnets, networks]
    default: [ports, security_groups, floating_ips, trunks, volumes, router_interfaces, routers, subnets, networks]
  projects:
    description:
      - The projects to examine in place of the token's, by name or ID. A deleted one is given by its ID.
      - The credentials must see every project, or the user must have a role in each. To survey, C(reader) is enough.
      - A real run that includes any other project than the token's needs O(approved). An empty list is an error.
    type: list
    elements: str
    version_added: 1.1.0
  all_projects:
    description:
      - Examine every project, and what deleted ones have left. A real run needs O(approved).
      - It is an error if the credentials may not list the projects, or can read none but their own.
    type: bool
    default: false
    version_added: 1.1.0
  min_age:
    description:
      - Keep what changed less than this duration ago, by the cloud's clock.
      - An instance's resources count as young while any one of them is.
      - If left out, it is V(10m) for what this collection made, and V(1d) for all else.
    type: str
  wait_for_age:
    description:
      - Wait once for resources that only O(min_age) keeps, and then examine everything again.
      - Those that would need more than four fifths of what is left of O(timeout) are kept, with a warning.
      - It cannot be combined with O(projects) or O(all_projects).
    type: bool
    default: false
  max_deletions:
    description:
      - The most unmarked resources that one run may delete. This collection's own do not count.
      - A larger plan deletes nothing and fails, also in check mode, and is still returned in RV(deleted).
      - It counts over all projects, and does not fail a survey of other projects that has no O(approved).
    type: int
    default: 100
  approved:
    description:
      - Delete only these, given as IDs, the items of an earlier RV(deleted), or the file that the report saves.
      - Each must still be selected, and is proven again. An empty list or empty text deletes nothing.
    type: list
    elements: raw
  approved_for:
    description:
      - Where the review was made. A run that differs in one of these keys is refused, also in check mode.
      - The file that the report saves holds it, and O(approved) takes it from there.
    type: dict
    version_added: 2.0.0
    suboptions:
      keystone:
        description: The C(keystone) of the review's RV(cloud).
        type: str
      region:
        description: The C(region) of the review's RV(cloud).
        type: str
      project_id:
        description: The token's project.
        type: str
  quotas:
    description: Also return RV(quotas), except with O(projects) or O(all_projects).
    type: bool
    default: false
seealso:
  - module: portkeeper.openstack.instance_with_ports
"""

EXAMPLES = r"""
- name: Delete this collection's own orphans that are ten minutes old
  portkeeper.openstack.orphan_port_cleanup:

- name: Delete what one instance left, however young
  portkeeper.openstack.orphan_port_cleanup:
    deployment: shop
    instances: [web-1]
    min_age: 0

- name: Plan a sweep of what other tools left
  portkeeper.openstack.orphan_port_cleanup: &sweep
    select:
      - made_by: juju
      - server_gone: true
      - {network: ci, name: "runner-*"}
    exclude:
      - name: "vip-*"
    min_age: 7d
    max_deletions: 500
  check_mode: true
  register: review

- name: Delete what was reviewed, and nothing that has appeared since
  portkeeper.openstack.orphan_port_cleanup:
    <<: *sweep
    approved: "{{ review.deleted }}"

- name: Ask why a group cannot be deleted
  portkeeper.openstack.orphan_port_cleanup:
    select: [{kind: security_group, name: legacy-web}]
  check_mode: true
  register: why

- name: Delete the orphans that hold a network, and name what else does
  portkeeper.openstack.orphan_port_cleanup:
    select: [{blocking: {network: ci}}]

- name: Survey the whole cloud
  portkeeper.openstack.orphan_port_cleanup:
    all_projects: true
    select: [{server_gone: true}, {project_gone: true}]
  check_mode: true
  register: survey
"""

RETURN = r"""
deleted:
  description: What was deleted. In check mode, and when O(max_deletions) refused the plan, what would be.
  returned: once the project has been examined, also on failure
  type: list
  elements: dict
  contains: &item
    kind:
      description: One of the choices of O(select[].kind).
      type: str
      sample: port
    id:
      description: The resource's ID.
      type: str
    name:
      description: Its name, which may be empty. A floating IP's is its address.
      type: str
    project:
      description: Its project's name, or where that is not known, its ID.
      type: str
    project_id:
      description: Its project's ID.
      type: str
    description:
      description: Its description.
      type: str
    tags:
      description: Its tags.
      type: list
      elements: str
    reason:
      description: A stable code. The cleanup guide lists them all.
      type: str
    detail:
      description: The reason as a sentence. Its wording may change.
      type: str
    age:
      description: Seconds since it last changed.
      type: int
    made_by:
      description: The tool that seems to have made it, or null.
      type: str
kept:
  description: What was examined and stays.
  returned: once the project has been examined, also on failure
  type: list
  elements: dict
  contains:
    <<: *item
    held_by:
      description:
        - The first 50 things that hold it, each with C(kind), C(id) and C(name).
        - A rule's kind is V(security_group_rule), and its name is that of the group that it is in.
      returned: for a security group, network, subnet, router or interface
      type: list
      elements: dict
errors:
  description: What could not be deleted. The reason is V(delete_failed), and the detail has the cloud's answer.
  returned: once the project has been examined, also on failure
  type: list
  elements: dict
  contains: *item
idle:
  description:
    - What costs quota and is never deleted here. It is empty with O(deployment) or O(instances).
    - Each item has the keys of RV(deleted) but C(made_by), and these. Its kind is V(volume), V(snapshot) or V(server),
      and its reason is V(unattached), V(error), V(stopped) or V(project_gone).
  returned: once the project has been examined, also on failure
  type: list
  elements: dict
  contains:
    status:
      description: Its status in Cinder or Nova.
      type: str
    size:
      description: In GiB. A server's is that of its local disks.
      type: int
    vcpus:
      description: A server's cores, or 0.
      type: int
    ram:
      description: A server's memory in MiB, or 0.
      type: int
projects:
  description: The projects, those first that give back the most public addresses, and then the most quota.
  returned: once the project has been examined, also on failure
  type: list
  elements: dict
  contains:
    id:
      description: The project's ID.
      type: str
    name:
      description: Its name, or where that is not known, its ID.
      type: str
    state:
      description: V(enabled), V(disabled), V(deleted), or V(unknown) for an owner of which Keystone tells nothing.
      type: str
    error:
      description: Why it could not be read, or null.
      type: str
    deleted:
      description: How many items of RV(deleted) are its own.
      type: int
    kept:
      description: How many of RV(kept).
      type: int
    errors:
      description: How many of RV(errors).
      type: int
    idle:
      description: How many of RV(idle).
      type: int
    public_addresses:
      description: The IPv4 addresses of external networks that RV(deleted) gives back.
      type: int
    quota:
      description: The quota that RV(deleted) gives back.
      type: dict
      sample: {ports: 12, floating_ips: 2}
    idle_gigabytes:
      description: The sum of the sizes in RV(idle).
      type: int
cloud:
  description:
    - The C(name) of the cloud in C(clouds.yaml), or else Keystone's host, and the C(region).
    - C(keystone) is the host and port of Keystone's public endpoint, which tell clouds of one name apart.
  returned: once the project has been examined, also on failure
  type: dict
summary:
  description: Counts.
  returned: once the project has been examined, also on failure
  type: dict
  contains:
    deleted:
      description: The length of RV(deleted).
      type: int
    kept:
      description: The length of RV(kept).
      type: int
    errors:
      description: The length of RV(errors).
      type: int
    idle:
      description: The length of RV(idle).
      type: int
    unreadable_projects:
      description: How many of RV(projects) could not be read.
      type: int
    refused:
      description: Whether the plan was above O(max_deletions), so that nothing was deleted.
      type: bool
    deleted_by_kind:
      description: RV(deleted), counted by kind.
      type: dict
      sample: {port: 12, security_group: 2}
    deleted_by_reason:
      description: RV(deleted), counted by reason.
      type: dict
    kept_by_reason:
      description: RV(kept), counted by reason.
      type: dict
quotas:
  description:
    - For each quota that a cleanup can free and the cloud shows, its C(limit), its use C(before), and that use less
      RV(deleted) as C(after). A negative limit means none.
  returned: with O(quotas=true)
  type: dict
  sample: {ports: {limit: 500, before: 498, after: 61}}
"""

from ..module_utils._options.cleanup import OPTION_NAMES, read_request
from ..module_utils._tasks.cleanup import sweep
from ..module_utils._tasks.module import Module

MODULE = Module(OPTION_NAMES, read_request, sweep)

if __name__ == "__main__":
    MODULE.main()
