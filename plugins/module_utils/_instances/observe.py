"""Reads what exists, in a number of requests that does not grow with the fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from .._cloud.client import Cloud
from .._cloud.records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from .._errors import CloudError
from .._holds import SUBPORT_OWNER
from .._marks import MARK_KEY, Mark
from .._parallel import each, together

R = TypeVar("R", bound=Resource)

# Beyond so many, one listing is cheaper than asking for each.
MOST_SINGLE_LOOKUPS = 3


@dataclass(frozen=True)
class Scope:
    """What to look at. Without `names` it is the whole deployment, and without `deployment` all of them."""

    deployment: str | None
    names: Collection[str] | None = None
    # Names or IDs of borrowed ports, and of borrowed volumes.
    ports: Collection[str] = ()
    borrowed_volumes: Collection[str] = ()
    groups: bool = True
    volumes: bool = True
    adopts: bool = False


@dataclass(frozen=True)
class Observation:
    resources: Sequence[Resource] = ()
    # By Neutron's clock, which stamps the ports.
    now: float = 0
    # Servers that a port names, and for which Nova answered 404.
    gone_servers: Collection[str] = field(default_factory=set)
    cell_down: bool = False

    @cached_property
    def _by_mark(self) -> dict[Mark | None, list[Resource]]:
        index = defaultdict(list)
        for resource in sorted(self.resources, key=lambda item: (item.created, item.id)):
            index[resource.mark].append(resource)
        return index

    @cached_property
    def _by_id(self) -> dict[str, Resource]:
        return {resource.id: resource for resource in self.resources}

    @cached_property
    def _by_handle(self) -> dict[tuple[str, str], list[Resource]]:
        index = defaultdict(list)
        for resource in sorted(self.resources, key=lambda item: item.id):
            index["name", resource.name].append(resource)
            if isinstance(resource, (FloatingIp, Trunk)) and resource.port_id:
                index["on", resource.port_id].append(resource)
            if isinstance(resource, Port) and resource.device_id:
                index["on", resource.device_id].append(resource)
        return index

    def marks(self, deployment: str | None) -> list[Mark]:
        marks = (mark for mark in self._by_mark if mark and deployment in {None, mark.deployment})
        return sorted(marks, key=lambda mark: (mark.deployment, mark.instance or ""))

    def everything(self, mark: Mark) -> list[Resource]:
        """Oldest first."""
        return self._by_mark.get(mark, [])

    def marked(self, mark: Mark, kind: type[R]) -> list[R]:
        return _only(kind, self.everything(mark))

    def get(self, kind: type[R], resource_id: str | None) -> R | None:
        found = self._by_id.get(resource_id or "")
        return found if isinstance(found, kind) else None

    def called(self, kind: type[R], reference: str) -> list[R]:
        by_id = self.get(kind, reference)
        return [by_id] if by_id else _only(kind, self._by_handle.get(("name", reference), ()))

    def on(self, kind: type[R], holder_id: str) -> list[R]:
        """The floating IPs or trunks on a port, or the ports on a server."""
        return _only(kind, self._by_handle.get(("on", holder_id), ()))

    @cached_property
    def awaited_ports(self) -> dict[str, Server]:
        """A server that is building may have no other link to its ports than its manifest."""
        building = (server for server in _only(Server, self.resources) if server.status == "BUILD")
        return {port_id: server for server in building for port_id in server.manifest.ports}

    def port_ids_of(self, servers: Iterable[Server], mark: Mark) -> set[str]:
        """The ports that these servers have or were given, with the subports of our trunks on them."""
        ids = {key for server in servers for key in (*server.manifest.ports, *(p.id for p in self.on(Port, server.id)))}
        return ids.union(*(trunk.port_ids for trunk in self.marked(mark, Trunk) if trunk.port_id in ids))

    def namesakes(self, name: str) -> list[Server]:
        """Servers of this name that no release of ours has marked."""
        return [
            server for server in self.called(Server, name) if server.name == name and MARK_KEY not in server.metadata
        ]

    def without(self, removed: Iterable[Resource]) -> Observation:
        ids = {resource.id for resource in removed}
        return replace(self, resources=[resource for resource in self.resources if resource.id not in ids])


def _only(kind: type[R], resources: Iterable[Resource]) -> list[R]:
    return [resource for resource in resources if isinstance(resource, kind)]


def observe(cloud: Cloud, scope: Scope) -> Observation:
    neutron = cloud.neutron
    by_mark = {}
    if scope.deployment and scope.names is not None:
        by_mark["description"] = [str(Mark(scope.deployment, name)) for name in (None, *scope.names)]
    (ports, servers, gone, cell_down), groups, floating_ips, trunks, volumes = together(
        lambda: _ports_and_servers(cloud, scope, by_mark),
        lambda: neutron.groups.owned(**by_mark) if scope.groups else [],
        neutron.floating_ips.owned,
        neutron.trunks.owned,
        lambda: cloud.cinder.volumes(None if scope.borrowed_volumes else scope.deployment) if scope.volumes else [],
    )
    if scope.names is not None:
        relevant = [s for s in servers if (s.mark.instance if s.mark else s.name) in scope.names]
    else:
        relevant = [server for server in servers if server.mark]
    unseen_ports = {port_id for server in relevant for port_id in server.manifest.ports} - {port.id for port in ports}
    unseen_volumes = {volume_id for server in relevant for volume_id in server.volume_ids} - {v.id for v in volumes}
    # Nova lets go of ports and volumes before a server goes, which may have happened between the listings.
    stale_ports = {port.id for port in ports if port.server_id in gone and not _is_within(scope, port.mark)}
    stale_volumes = _any_held_by_an_unlisted_server(scope, volumes, servers)
    recorded, attached, all_volumes = together(
        lambda: neutron.ports.owned(id=sorted(unseen_ports | stale_ports)),
        lambda: neutron.ports.owned(device_id=[server.id for server in relevant] if scope.adopts else []),
        lambda: cloud.cinder.volumes() if unseen_volumes or stale_volumes else [],
    )
    found: list[Resource] = [*ports, *recorded, *attached, *groups, *floating_ips, *trunks, *volumes, *all_volumes]
    own = {resource.id: resource for resource in found if resource.project_id == cloud.project_id}
    return Observation([*own.values(), *servers], neutron.now(), gone, cell_down)


def _ports_and_servers(
    cloud: Cloud, scope: Scope, by_mark: dict[str, list[str]]
) -> tuple[list[Port], list[Server], set[str], bool]:
    marked, borrowed, (servers, cell_down) = together(
        lambda: cloud.neutron.ports.owned(**by_mark),
        lambda: cloud.neutron.ports.called(scope.ports if by_mark else (), project_id=cloud.project_id),
        lambda: _servers(cloud, scope),
    )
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
    return [*marked, *borrowed], [*servers, *filter(None, asked.values())], gone, cell_down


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
        tagged, roster = together(lambda: nova.servers(tag), nova.roster)
        others = {key for key, name in roster.names.items() if name in names} - {server.id for server in tagged}
        if len(others) <= MOST_SINGLE_LOOKUPS:
            return [*tagged, *filter(None, each(nova.server, others))], roster.cell_down
    servers = nova.servers()
    return servers, any(server.in_down_cell for server in servers)


def group_ids_in_use(observation: Observation, groups: Sequence[SecurityGroup]) -> set[str]:
    ids = {group.id for group in groups}
    return {
        group_id for port in _only(Port, observation.resources) for group_id in ids.intersection(port.security_groups)
    }
