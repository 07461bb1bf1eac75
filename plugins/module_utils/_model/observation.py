"""What was seen in the cloud, indexed for planning. Data only."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from .marks import MARK_KEY, Mark
from .records import FloatingIp, Port, Resource, Server, Trunk, Volume

R = TypeVar("R", bound=Resource)


@dataclass(frozen=True)
class Observation:
    resources: Sequence[Resource] = ()
    # By Neutron's clock, which stamps the ports.
    now: float = 0
    # Servers that a port names, and for which Nova answered 404.
    gone_servers: Collection[str] = field(default_factory=set)
    cell_down: bool = False
    # What carries a mark that no second witness bears out. Among `resources`, each has none.
    doubted: Sequence[Resource] = ()
    # Why there are no volumes among `resources`, if Cinder did not answer.
    volumes_unread: str = ""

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

    def instance_names(self, deployment: str) -> list[str]:
        """Of those that have anything, be it only a mark that is doubted."""
        marks = (*self._by_mark, *(resource.mark for resource in self.doubted))
        return sorted({mark.instance for mark in marks if mark and mark.instance and mark.deployment == deployment})

    def everything(self, mark: Mark) -> list[Resource]:
        """Oldest first."""
        return self._by_mark.get(mark, [])

    def marked(self, mark: Mark, kind: type[R]) -> list[R]:
        return _only(kind, self.everything(mark))

    def all(self, kind: type[R]) -> list[R]:
        return _only(kind, self.resources)

    def live_servers(self, mark: Mark) -> list[Server]:
        return [server for server in self.marked(mark, Server) if not server.dead]

    def doubts(self, mark: Mark) -> list[Resource]:
        return [resource for resource in self.doubted if resource.mark == mark]

    @cached_property
    def used_group_ids(self) -> set[str]:
        return {group_id for port in self.all(Port) if port.mark for group_id in port.security_groups}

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
        building = (server for server in self.all(Server) if server.status == "BUILD")
        return {port_id: server for server in building for port_id in server.manifest.ports}

    def port_ids_of(self, servers: Iterable[Server], mark: Mark) -> set[str]:
        """The ports that these servers have or were given, with the subports of our trunks on them."""
        ids = {key for server in servers for key in (*server.manifest.ports, *(p.id for p in self.on(Port, server.id)))}
        return ids.union(*(trunk.port_ids for trunk in self.marked(mark, Trunk) if trunk.port_id in ids))

    def namesakes(self, mark: Mark) -> list[Server]:
        """Servers of the instance's name that no release of ours has marked, or that have a copy of its mark."""
        copies = {resource.id for resource in self.doubts(mark)}
        named = (server for server in self.called(Server, mark.instance or "") if server.name == mark.instance)
        return [server for server in named if MARK_KEY not in server.metadata or server.id in copies]

    def root_volume(self, server: Server) -> Volume | None:
        """Nova shows the root device only to an admin. It comes first among the devices."""
        attached = filter(None, (self.get(Volume, key) for key in server.volume_ids))
        return None if server.image_id else min(attached, key=lambda v: (len(v.device), v.device), default=None)

    def joined(self, other: Observation) -> Observation:
        """With an earlier one of other instances. What is doubted of those stays doubted."""
        doubted = {resource.id: resource for resource in other.doubted if resource.mark and resource.mark.instance}
        theirs = [r for r in other.resources if r.id in doubted or r.id not in self._by_id]
        return replace(
            self.having(theirs),
            gone_servers={*self.gone_servers, *other.gone_servers},
            doubted=[*self.doubted, *doubted.values()],
        )

    def having(self, records: Iterable[Resource]) -> Observation:
        return replace(self, resources=list({**self._by_id, **{record.id: record for record in records}}.values()))

    def without(self, removed: Iterable[Resource]) -> Observation:
        ids = {resource.id for resource in removed}
        return replace(self, resources=[resource for resource in self.resources if resource.id not in ids])


def _only(kind: type[R], resources: Iterable[Resource]) -> list[R]:
    return [resource for resource in resources if isinstance(resource, kind)]
