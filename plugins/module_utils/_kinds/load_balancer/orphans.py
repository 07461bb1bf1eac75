"""When someone else's load balancer serves nobody: it has failed and is down, or none of its members lives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._model.deletion import UNPROVEN, Blocker
from ..member.record import Member
from ..port.record import FixedIp, Port
from ..port.uses import Vips
from .record import ERROR, LoadBalancer


def read_needs(cloud: Cloud, balancers: Sequence[LoadBalancer]) -> dict[str, Blocker | None]:
    """Octavia lists members only by pool, so those are read only where nothing else tells."""
    if (project := cloud.octavia.other) and project.is_gone:
        return _members_of_the_living(cloud, balancers)
    up = {one.id: one for one in balancers if one.status != ERROR or one.is_online}
    listeners, pools = together(cloud.octavia.listeners, cloud.octavia.pools) if up else ([], [])
    seen = {part.id for part in (*listeners, *pools)}
    needs = {key: Blocker(UNPROVEN, "has parts that were not listed") for key in up if up[key].part_ids - seen}
    needs |= {one.balancer_id: Blocker("in_use", f"has L7 policies on {one}") for one in listeners if one.has_policies}
    needs |= {one.balancer_id: Blocker("in_use", f"has a healthy member in {one}") for one in pools if one.is_healthy}
    undecided = (pool for pool in pools if pool.member_count and pool.balancer_id in up.keys() - needs.keys())
    members = [
        replace(m, subnet_id=m.subnet_id or up[m.balancer_id].subnet_id) for m in cloud.octavia.members_of(undecided)
    ]
    for member, sign in _signs_of_life(cloud, members, up):
        needs.setdefault(member.balancer_id, Blocker("in_use", f"has a member at {member.address}, {sign}"))
    return {one.id: needs.get(one.id) if one.id in up else None for one in balancers}


def _members_of_the_living(cloud: Cloud, balancers: Sequence[LoadBalancer]) -> dict[str, Blocker | None]:
    """For a deleted project, whose own servers go first."""
    by_id, neutron = {balancer.id: balancer for balancer in balancers}, cloud.neutron
    members = cloud.octavia.members_of(pool for pool in cloud.octavia.pools() if pool.balancer_id in by_id)
    own_subnets = neutron.subnets.owned()
    ports = neutron.ports.visible(fixed_ips=sorted({f"ip_address={member.address}" for member in members}))
    owners = {fixed: port.project_id for port in ports for fixed in port.fixed_ips}
    needs: dict[str, Blocker | None] = dict.fromkeys(by_id)
    for member in members:
        owner = owners.get(FixedIp(member.subnet_id or by_id[member.balancer_id].subnet_id, member.address))
        if owner != cloud.project_id and (owner or not any(subnet.covers(member.address) for subnet in own_subnets)):
            needs[member.balancer_id] = Blocker("in_use", f"has a member at {member.address}, outside its project")
    return needs


def _signs_of_life(
    cloud: Cloud, members: Sequence[Member], balancers: Mapping[str, LoadBalancer]
) -> Iterator[tuple[Member, str]]:
    neutron, sees_all = cloud.neutron, cloud.transport.login.is_admin
    subnets = {one.id: one for one in neutron.subnets.visible(id=sorted({member.subnet_id for member in members}))}
    listed = neutron.ports.visible(fixed_ips=sorted({f"ip_address={member.address}" for member in members}))
    ports = {fixed: port for port in listed for fixed in port.fixed_ips}
    portless: list[tuple[Member, Port]] = []
    for member in members:
        balancer, fixed = balancers[member.balancer_id], FixedIp(member.subnet_id, member.address)
        subnet, port = subnets.get(member.subnet_id), ports.get(fixed)
        if member.health == "ONLINE":
            yield member, "which is healthy"
        elif not (subnet and subnet.covers(member.address) and (sees_all or subnet.project_id == balancer.project_id)):
            yield member, "where nothing shows whether it lives"
        # Kubernetes adds a node that exists, so a younger port has only come by that address.
        elif port and not (balancer.cluster and port.created > member.created):
            yield member, f"which {port} has"
        else:
            portless.append((member, Port(id=member.id, network_id=subnet.network_id, fixed_ips=(fixed,))))
    vips = Vips(neutron.ports.visible(network_id=sorted({place.network_id for _, place in portless})))
    yield from ((member, "which a port lists as an allowed pair") for member, place in portless if vips.has(place))
