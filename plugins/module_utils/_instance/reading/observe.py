"""Reads what exists, in a number of requests that does not grow with the fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any

from ..._base.errors import CloudError, NoAnswer, tolerating
from ..._base.frozen import Frozen
from ..._base.parallel import each, together
from ..._cloud.client import Cloud
from ..._engine.kind import Kind, list_on_suspicion
from ..._kinds.port.record import ROUTER_OWNERS, SUBPORT_OWNER, Port
from ..._kinds.registry import KINDS, publishing_kinds, shared_kinds
from ..._kinds.router.record import Interface, StaticRoute, with_promised_marks
from ..._kinds.security_group.record import GroupSpec, SecurityGroup
from ..._kinds.server.record import REPLACE, Server
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume
from ..._model.marks import Mark
from ..._model.naming import managed_ref
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.publishing_kind import PublishingKind
from ..._planning.request import InstanceSpec, Request
from .witnesses import verify_marks

# Beyond so many, one listing is cheaper than asking for each.
MOST_SINGLE_LOOKUPS = 3


class Scope(Frozen):
    """What to look at. Without `names` it is the whole deployment, and without `deployment` all of them."""

    deployment: str | None
    names: Collection[str] | None = None
    # Names or IDs of borrowed ports, and of volumes that may lack our mark.
    ports: Collection[str] = ()
    borrowed_volumes: Collection[str] = ()
    without: Collection[type[Resource]] = ()
    # Those of the optional kinds that are wanted.
    extra: Collection[type[Resource]] = ()
    # Whether to look for every remote kind, and not only for those that something hints at.
    everything: bool = False
    # Whether the servers' other ports matter.
    adopts: bool = False
    # The IDs of servers and groups to adopt.
    ids: Collection[str] = ()
    # The marks that instances are moved from.
    sources: Collection[Mark] = ()
    # The names in the cloud of what is declared: instances' ports, managed ports, and groups.
    port_names: Collection[str] = ()
    managed_port_names: Collection[str] = ()
    group_names: Collection[str] = ()
    has_cloud_names: bool = False
    # Whether an instance without a server is worth reading every server of the project for.
    thorough: bool = False
    # Whether each instance is likely to have its server.
    expects_servers: bool = False
    # Whether to go on without volumes while Cinder is down.
    volumes_optional: bool = False


def scope_of(request: Request) -> Scope:
    """All that a provision's plans can need."""
    instances, ports = request.instances or (), request.all_ports
    managed_ports = {port.name or "" for port in request.managed_ports or ()}
    references = {port.existing or port.id for port in ports}
    references |= {pair.port for port in ports for pair in port.allowed_address_pairs or ()}
    volumes = [volume for spec in instances for volume in spec.all_volumes]
    groups = [*(request.managed_groups or ())]
    groups += [GroupSpec(spec.name) for spec in instances if spec.security_group_rules is not None]
    identified: list[InstanceSpec | GroupSpec] = [*instances, *groups]
    sources = {spec.moved_from for spec in instances if spec.moved_from}
    unmarked = (volume.existing or volume.id or volume.cloud_name for volume in volumes)
    replaces = bool(request.replace) or any((spec.on_drift or request.on_drift) == REPLACE for spec in instances)
    return Scope(
        request.mark.deployment,
        set(request.names),
        ports={name for name in references - managed_ports if name and not name.startswith(managed_ref(Port, ""))},
        without=() if volumes or sources or request.prune or replaces else [Volume],
        borrowed_volumes=set(filter(None, unmarked)),
        ids={spec.id for spec in identified if spec.id},
        sources=sources,
        extra=[
            *(kind.record for kind in shared_kinds() if kind.is_needed(request)),
            *(kind.record for kind in publishing_kinds() if kind.is_needed(request)),
            *[StaticRoute] * request.prune,
        ],
        adopts=replaces or request.adopts_all or any(spec.adopt for spec in instances),
        has_cloud_names=any(group.cloud_name for group in groups),
        port_names={port.name for port in ports if port.name},
        managed_port_names=managed_ports,
        group_names={group.cloud_name or request.mark.group_name(group.name) for group in groups},
    )


def observe(cloud: Cloud, scope: Scope) -> CloudState:
    if scope.sources:
        return _observe_with_sources(cloud, scope)
    try:
        return _observe(cloud, scope)
    except NoAnswer as error:
        if not (scope.volumes_optional and error.service == cloud.cinder.title):
            raise
        seen = _observe(cloud, replace(scope, without=[Volume]), ask_cinder=False)
        return replace(seen, unread={**seen.unread, Volume: str(error)})


def _observe_with_sources(cloud: Cloud, scope: Scope) -> CloudState:
    """The old marks first: what a simultaneous run moves meanwhile is then seen twice, and never missed."""
    names: dict[str, set[str]] = defaultdict(set)
    for mark in scope.sources:
        names[mark.deployment].add(mark.instance or "")
    olds = [observe(cloud, Scope(deployment, some, thorough=True)) for deployment, some in names.items()]
    return reduce(CloudState.joined, olds, observe(cloud, replace(scope, sources=())))


def _observe(cloud: Cloud, scope: Scope, *, ask_cinder: bool = True) -> CloudState:
    neutron = cloud.neutron
    marks = None
    if scope.deployment and scope.names is not None:
        marks = [str(Mark(scope.deployment, name)) for name in (None, *scope.names)]
    others = [kind for record, kind in KINDS.items() if record not in {Port, Server, *scope.without}]
    others = [kind for kind in others if not kind.optional or kind.record in scope.extra]
    # The servers take by far the longest. They come first, and must not lose their place to ask for Nova's version.
    cloud.nova.highest_version()
    first, marked, borrowed, *listings = together(
        partial(_servers, cloud, scope),
        partial(KINDS[Port].listed, cloud, scope.deployment, marks),
        partial(neutron.ports.called, scope.ports if marks else (), project_id=cloud.project_id),
        *(
            partial(_listed, kind, cloud, None if scope.borrowed_volumes else scope.deployment, marks)
            for kind in others
        ),
    )
    servers, gone, cell_down = _with_servers_of_ports(cloud, scope, marked, borrowed, *first)
    ports, rest = [*marked, *borrowed], CloudState(list(chain(*listings)))
    groups, trunks, volumes = rest.all(SecurityGroup), rest.all(Trunk), rest.all(Volume)
    if scope.names is not None:
        relevant = [s for s in servers if (s.mark.instance if s.mark else s.name) in scope.names or s.id in scope.ids]
    else:
        relevant = [server for server in servers if server.mark]
    unseen_ports = {port_id for server in relevant for port_id in server.manifest.ports}
    unseen_ports.update(
        r.own_port_id for r in rest.resources if r.own_port_id and (r.mark or r.name_tags or scope.adopts)
    )
    unseen_ports -= {port.id for port in ports}
    unseen_volumes = {volume_id for server in relevant for volume_id in server.volume_ids} - {v.id for v in volumes}
    # Nova lets go of ports and volumes before a server goes, which may have happened between the listings.
    stale_ports = {port.id for port in ports if port.server_id in gone and not _is_within(scope, port.mark)}
    stale_volumes = _any_held_by_an_unlisted_server(scope, volumes, servers)
    # What is declared and not found by its mark may have lost the mark.
    lacking_ports = set(scope.managed_port_names) - {port.name for port in ports}
    may_exist = servers or ports or scope.adopts or scope.has_cloud_names
    lacking_groups = set(scope.group_names) - {group.name for group in groups} if may_exist else set()
    adopted = [s.id for s in relevant if scope.adopts or (scope.thorough and s.mark and s.manifest.adopted)]
    later = together(
        lambda: neutron.ports.owned(id=sorted(unseen_ports | stale_ports | _subport_ids(relevant, trunks, ports))),
        lambda: neutron.ports.owned(device_id=adopted),
        lambda: neutron.ports.owned(name=sorted(lacking_ports)),
        lambda: neutron.groups.owned(name=sorted(lacking_groups)),
        lambda: neutron.groups.owned(id=sorted(set(scope.ids) - {r.id for r in (*servers, *groups)})),
        lambda: cloud.cinder.volumes() if ask_cinder and (unseen_volumes or stale_volumes) else [],
    )
    found: list[Resource] = [*ports, *rest.resources, *chain(*later)]
    found += _around(cloud, scope, later[1], trunks, {resource.id for resource in found})
    found = [Interface.of(r) if isinstance(r, Port) and r.device_owner in ROUTER_OWNERS else r for r in found]
    found = [resource for resource in found if Interface in scope.extra or not isinstance(resource, Interface)]
    remote, unread = _hinted_at(cloud, scope, [*found, *servers])
    own = {resource.id: resource for resource in (*found, *remote) if resource.project_id == cloud.project_id}
    seen = CloudState(
        [*with_promised_marks(own.values(), own.values()), *servers], neutron.now(), gone, cell_down, unread=unread
    )
    return verify_marks(seen, scope.deployment, scope.names, {*scope.port_names, *scope.managed_port_names})


def _listed(kind: Kind[Any], cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Resource]:
    """Whoever may not list an optional kind has made none."""
    with tolerating(403) if kind.optional and not kind.remote else nullcontext():
        return kind.listed(cloud, deployment, marks)
    return []


def _hinted_at(
    cloud: Cloud, scope: Scope, seen: Sequence[Resource]
) -> tuple[list[Resource], dict[type[Resource], str]]:
    """The remote kinds that are not declared and may be there, and those of them that could not be listed.

    A server's manifest and a managed port's tags say which they have. Where there is neither, the service is asked.
    """

    def noted_on(resources: Iterable[Resource]) -> set[str]:
        return {kind for resource in resources if _is_within(scope, resource.mark) for kind in resource.noted_kinds}

    marks = {r.mark for r in seen if r.mark and _is_within(scope, r.mark) and r.mark.instance}
    marks.update(Mark(scope.deployment or "", name) for name in scope.names or () if scope.thorough)
    untold = marks - {server.mark for server in seen if isinstance(server, Server) and server.manifest.ports}
    untold = {mark for mark in untold if scope.names is None or mark.instance in scope.names}
    noted = noted_on(seen)

    def listed(kind: Kind[Any]) -> list[Resource] | str:
        if kind.record.kind in noted:
            return kind.listed(cloud, scope.deployment, None)
        return list_on_suspicion(kind, cloud, scope.deployment, patiently=False)

    others = (kind for record, kind in KINDS.items() if kind.remote and record not in {*scope.extra, *scope.without})
    kinds = [
        k for k in others if scope.everything or k.record.kind in noted or (untold and isinstance(k, PublishingKind))
    ]
    answers = dict(zip((kind.record for kind in kinds), each(listed, kinds), strict=True))
    found = [resource for answer in answers.values() if not isinstance(answer, str) for resource in answer]
    unread = {record: answer for record, answer in answers.items() if isinstance(answer, str)}
    for record in (record for record in unread if record.kind in noted_on(found)):
        raise CloudError(unread[record])
    return found, unread


def _around(
    cloud: Cloud, scope: Scope, ports: Sequence[Port], trunks: Sequence[Trunk], known: set[str]
) -> list[Resource]:
    """The subports of these ports of adopted servers, and for a teardown their groups."""
    parents = {port.id for port in ports}
    subports = {key for trunk in trunks if trunk.port_id in parents for key in trunk.port_ids}
    groups = {key for port in ports for key in port.security_groups} if scope.thorough else set()
    neutron = cloud.neutron
    return [*neutron.ports.owned(id=sorted(subports - known)), *neutron.groups.owned(id=sorted(groups - known))]


def _subport_ids(servers: Sequence[Server], trunks: Sequence[Trunk], seen: Sequence[Port]) -> set[str]:
    parents = {port_id for server in servers for port_id in server.manifest.ports}
    return {key for trunk in trunks if trunk.mark and trunk.port_id in parents for key in trunk.port_ids} - {
        port.id for port in seen
    }


def _with_servers_of_ports(
    cloud: Cloud, scope: Scope, marked: list[Port], borrowed: list[Port], servers: list[Server], cell_down: bool
) -> tuple[list[Server], set[str], bool]:
    """The servers, the IDs of those that a port names and that are gone, and whether a cell is down."""
    if _any_without_server([port for port in marked if _is_within(scope, port.mark)], servers):
        # Only a listing begun after a port was seen shows that the port had no server then.
        servers, cell_down = _servers(cloud, scope)
    listed = {server.id for server in servers}
    named = {
        port.server_id: port
        for port in (*borrowed, *marked)
        if port.server_id and port.server_id not in listed
        if port.name in scope.ports or port.id in scope.ports or _is_within(scope, port.mark)
    }
    asked = dict(zip(named, each(lambda item: _ask_for(cloud, *item), named.items(), cloud.concurrency), strict=True))
    gone = {server_id for server_id, server in asked.items() if server is None}
    return [*servers, *filter(None, asked.values())], gone, cell_down


def _any_without_server(ports: Sequence[Port], servers: Sequence[Server]) -> bool:
    """A managed port needs none, and a subport's is that of its trunk's parent."""
    listed = {server.id for server in servers}
    recorded = {port_id for server in servers for port_id in server.manifest.ports}
    nics = (port for port in ports if port.mark and port.mark.instance and port.device_owner != SUBPORT_OWNER)
    return any(port.device_id not in listed and port.id not in recorded for port in nics)


def _any_held_by_an_unlisted_server(scope: Scope, volumes: Sequence[Volume], servers: Sequence[Server]) -> bool:
    listed = {server.id for server in servers}
    return any(
        _is_within(scope, volume.mark) or volume.id in scope.borrowed_volumes or volume.name in scope.borrowed_volumes
        for volume in volumes
        if not (volume.multiattach or listed.issuperset(volume.server_ids))
    )


def _is_within(scope: Scope, mark: Mark | None) -> bool:
    return bool(mark and scope.deployment in {None, mark.deployment})


def _ask_for(cloud: Cloud, server_id: str, port: Port) -> Server | None:
    try:
        return cloud.nova.server(server_id)
    except CloudError as error:
        # Until Nova says otherwise, the port's instance has this server.
        mark = port.mark if port.mark and port.mark.instance else None
        return Server(id=server_id, mark=mark, status="UNKNOWN", fault=str(error))


def _servers(cloud: Cloud, scope: Scope) -> tuple[list[Server], bool]:
    """The deployment's servers, and any other that has one of the names: a namesake, or ours without its tag."""
    nova = cloud.nova
    if scope.deployment and scope.names is not None:
        tag, names = Mark(scope.deployment).server_tag, set(scope.names)
        but = tag if scope.expects_servers else ""
        tagged, server_names = together(lambda: nova.servers(tag), lambda: nova.server_names(but=but))
        confirmed = {server.mark for server in tagged if server.manifest.server == server.id and not server.dead}
        if server_names.is_filtered and not confirmed >= {Mark(scope.deployment, name) for name in names}:
            # Only an unfiltered listing shows that no cell hides the one that is missing.
            server_names = nova.server_names()
        untagged = server_names.names.keys() - {server.id for server in tagged}
        others = {key for key in untagged if server_names.names[key] in names or key in scope.ids}
        is_missing = scope.thorough and untagged and not names <= {s.mark.instance for s in tagged if s.mark}
        if len(others) <= MOST_SINGLE_LOOKUPS and not is_missing:
            return [*tagged, *filter(None, each(nova.server, others))], server_names.cell_down
    servers = nova.servers()
    return servers, any(server.in_down_cell for server in servers)


def network_names(cloud: Cloud, seen: CloudState, known: Mapping[str, str]) -> dict[str, str]:
    """`known`, with the networks of our ports and of those that we borrow."""
    recorded = {key for server in seen.all(Server) for key in server.manifest.ports}
    unknown = {port.network_id for port in seen.all(Port) if port.mark or port.id in recorded} - known.keys()
    return {**known, **{network.id: network.name for network in cloud.neutron.networks.visible(id=sorted(unknown))}}
