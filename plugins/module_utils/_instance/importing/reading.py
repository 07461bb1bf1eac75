"""Reads a project for an import, and finds what in it is not to be adopted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._base.errors import InputError, tolerating
from ..._base.parallel import together
from ..._base.words import MAX_NAMED, did_you_mean, glob
from ..._cloud.client import Cloud
from ..._cloud.heat import stacks_by_resource
from ..._importing.contents import ImportRequest, ProjectContents
from ..._kinds.dns_record.record import DnsRecord
from ..._kinds.load_balancer.record import Pool
from ..._kinds.member.record import Member
from ..._kinds.network.record import Network
from ..._kinds.port.record import Port
from ..._kinds.router.record import NETWORKING
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._model.labels import description_as_tags
from ..._model.marks import MAX_TAGS
from ..._model.resource import MetadataResource, Resource
from ..reading.observe import Scope, observe

KUBERNETES = "cloud_provider_openstack"


def read_project(cloud: Cloud) -> ProjectContents:
    neutron = cloud.neutron
    readers: dict[str, Any] = {
        "seen": lambda: observe(cloud, Scope(None, extra=NETWORKING, without=[Member, DnsRecord])),
        "networks": neutron.networks.visible,
        "subnets": neutron.subnets.visible,
        "images": cloud.glance.images,
        "qos_policies": neutron.qos_policies.visible,
        "address_groups": neutron.address_groups.visible,
        "subnet_pools": neutron.subnet_pools.visible,
        "server_groups": cloud.nova.server_groups,
        "key_pairs": cloud.nova.key_pairs,
        "snapshots": lambda: cloud.cinder.all_snapshots() if cloud.cinder.available else [],
        "balancing": lambda: _if_allowed(partial(_balancing, cloud)),
        "records": lambda: _if_allowed(cloud.designate.records),
        "dns_zones": lambda: _if_allowed(cloud.designate.zones),
        "zones": cloud.nova.zones,
        "default_rules": neutron.default_rules,
        "stacks": cloud.heat.stacks_if_allowed,
    }
    found = dict(zip(readers, together(*readers.values()), strict=True))
    zones = {zone.name for zone in found["dns_zones"]}
    records = (record for record in found.pop("records") if not record.comes_with_a_zone(zones))
    seen = found["seen"] = replace(found["seen"], project_id=cloud.project_id).having(
        (*found.pop("balancing"), *records)
    )
    if seen.cell_down:
        raise InputError(["a cell of Nova is down, so it cannot be told what the project's servers share"])
    if len(found.pop("zones")) > 1:
        pinned = {server.id: server.pinned_zone for server in cloud.nova.showing_placement().servers()}
        seen = found["seen"] = seen.having(replace(s, pinned_zone=pinned.get(s.id)) for s in seen.all(Server))
    networks = [network.id for network in seen.all(Network)]
    shared = neutron.groups_shared_with_others([*networks, *(group.id for group in seen.all(SecurityGroup))])
    return ProjectContents(**found, neighbours=neutron.ports.visible(network_id=networks), shared_ids=frozenset(shared))


def _if_allowed(listing: Callable[[], Sequence[Any]]) -> Sequence[Any]:
    """Many clouds give Octavia and Designate only to some users."""
    with tolerating(403):
        return listing()
    return []


def _balancing(cloud: Cloud) -> list[Resource]:
    trees = cloud.octavia.trees()
    return [*trees, *cloud.octavia.members_of(pool for pool in trees if isinstance(pool, Pool) and pool.member_count)]


def with_request(
    request: ImportRequest, project: ProjectContents, manager_of: Callable[[Resource], str | None]
) -> ProjectContents:
    """With what `include` names, and what is withheld. `manager_of` names the tool that still manages a resource."""
    seen, named = project.seen, set(request.include)
    tools = {}
    for resource in (*seen.resources, *project.snapshots):
        if not resource.mark and (tool := manager_of(resource)):
            tools[resource.id] = tool
    # A node is known by its port too. Kuryr only borrows one.
    tools |= {
        p.device_id: tools[p.id] for p in seen.all(Port) if p.server_id and tools.get(p.id) not in {None, "kuryr"}
    }
    # Only its exact name takes something from a tool, and a server brings its ports.
    claimed = {resource.id for resource in seen.resources if named & {resource.id, resource.name}}
    claimed.update(port.id for port in seen.all(Port) if port.server_id in claimed)
    advice = "if that no longer runs, give its exact name or ID in include"
    withheld = {key: f"{tool} manages it; {advice}" for key, tool in tools.items() if key not in claimed}
    return replace(
        project,
        withheld=withheld | dict(_not_adoptable(project)),
        kubernetes_ids={key for key in withheld if tools[key] == KUBERNETES},
        is_whole=request.servers is None,
        included=matching("include", "resource", request.include, seen.resources),
    )


def matching(option: str, noun: str, patterns: Sequence[str], resources: Sequence[Resource]) -> set[str]:
    """The IDs of those that a pattern, name or ID matches. One that matches nothing is an error."""
    exact = {key for resource in resources for key in (resource.id, resource.name)}
    globs = {pattern: glob(pattern) for pattern in patterns if "*" in pattern or "?" in pattern}
    names = {resource.name for resource in resources}
    if unmatched := [p for p in patterns if p not in exact and not (p in globs and any(map(globs[p].match, names)))]:
        raise InputError(f"{option}: {p!r} matches no {noun}{did_you_mean(p, names)}" for p in unmatched[:MAX_NAMED])
    given = set(patterns)
    return {r.id for r in resources if given & {r.id, r.name} or any(g.match(r.name) for g in globs.values())}


def _not_adoptable(project: ProjectContents) -> Iterator[tuple[str, str]]:
    for resource in project.seen.resources:
        # Up to three more tags back the mark up and store `keep`.
        ours = 1 if isinstance(resource, MetadataResource) else len(description_as_tags(resource.description)) + 3
        if len(resource.tags) + ours > MAX_TAGS:
            yield resource.id, "its tags have no room for ours, and for its description; remove some"
    for key, stack in stacks_by_resource(project.stacks or ()).items():
        yield (
            key,
            f"it belongs to Heat stack {stack}; give it deletion_policy: Retain there, and remove it from the stack",
        )
