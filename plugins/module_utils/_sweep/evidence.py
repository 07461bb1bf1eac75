"""What was seen in the cloud. A lookup that failed is a value here, and every verdict reads it as a reason to keep."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._model.infrastructure import Interface
from .._model.records import (
    ROUTER_OWNERS,
    FloatingIp,
    Port,
    Resource,
    Rule,
    SecurityGroup,
    Server,
    Stack,
    Trunk,
    Volume,
    VolumeSnapshot,
)
from .._model.snapshot import Hold


@dataclass(frozen=True)
class Unknown:
    cause: str


NOT_ASKED = Unknown("the cloud was not asked")


@dataclass(frozen=True, kw_only=True)
class Evidence:
    project_id: str
    # Keystone has said that the project is deleted.
    project_gone: bool = False
    # By Neutron's clock and by Cinder's.
    now: float
    cinder_now: float
    # Other projects' ports and floating IPs are here too, as far as they can be seen: they may hold ours.
    ports: Sequence[Port] = ()
    floating_ips: Sequence[FloatingIp] = ()
    trunks: Sequence[Trunk] = ()
    groups: Sequence[SecurityGroup] = ()
    # Networks, subnets and routers: those of a deleted project, and those that a question is about.
    fabric: Sequence[Resource] = ()
    external_network_ids: Collection[str] = ()
    # Ours. Nobody else's is ever deleted.
    volumes: Sequence[Volume] | Unknown = NOT_ASKED
    other_volumes: Sequence[Volume] = ()
    volume_snapshots: Sequence[VolumeSnapshot] | Unknown = NOT_ASKED
    servers: Sequence[Server] | Unknown = NOT_ASKED
    # Servers that a port names and the listing lacks, by ID. None is Nova's own 404.
    unlisted_servers: Mapping[str, Server | Unknown | None] = field(default_factory=dict)
    # Of groups, and across projects, of networks too.
    shared_ids: Collection[str] | Unknown = NOT_ASKED
    # Rules that name a nominated group. Those of other projects' groups are in no other listing.
    naming_rules: Sequence[Rule] | Unknown = NOT_ASKED
    # Of networks and subnets. They outlive a sleeping cluster's servers.
    network_names: Collection[str] | Unknown = NOT_ASKED
    # By the ID of a port that is examined, or beneath what is, a use that the port does not show.
    port_uses: Mapping[str, Hold] = field(default_factory=dict)
    # None where the cloud has no Heat.
    stacks: Sequence[Stack] | Unknown | None = NOT_ASKED

    @cached_property
    def resources(self) -> dict[str, Resource]:
        """By ID, in the order of deletion."""
        volumes = () if isinstance(self.volumes, Unknown) else self.volumes
        ports = (Interface.of(p) if self.is_ownerless(p) and is_interface(p) else p for p in self.ports)
        return {r.id: r for r in (*self.floating_ips, *self.trunks, *ports, *volumes, *self.fabric, *self.groups)}

    @cached_property
    def all_volumes(self) -> list[Volume]:
        return [*(() if isinstance(self.volumes, Unknown) else self.volumes), *self.other_volumes]

    def with_volumes(self, listed: Sequence[Volume] | Unknown) -> Evidence:
        if isinstance(listed, Unknown):
            return replace(self, volumes=listed)
        return replace(self, volumes=[v for v in listed if v.mark], other_volumes=[v for v in listed if not v.mark])

    def is_ownerless(self, resource: Resource) -> bool:
        return self.project_gone and resource.project_id == self.project_id

    @cached_property
    def owned(self) -> list[Resource]:
        return [resource for resource in self.resources.values() if resource.project_id == self.project_id]

    @cached_property
    def listed_servers(self) -> dict[str, Server]:
        return {} if isinstance(self.servers, Unknown) else {server.id: server for server in self.servers}

    @cached_property
    def portless_servers(self) -> list[Server]:
        """Nothing in the API says which ports such a server was asked to use."""
        bound = {port.device_id for port in self.ports}
        return [server for server in self.listed_servers.values() if server.id not in bound]

    @cached_property
    def cell_down(self) -> bool:
        return any(server.in_down_cell for server in self.listed_servers.values())

    def server(self, server_id: str) -> Server | Unknown | None:
        return self.listed_servers.get(server_id) or self.unlisted_servers.get(server_id, NOT_ASKED)

    def port_of(self, resource: Resource) -> Port | None:
        """The port itself, a trunk's parent, or what a floating IP points at."""
        found = self.resources.get(resource.port_id or "") if isinstance(resource, (Trunk, FloatingIp)) else resource
        return found if isinstance(found, Port) else None

    def server_is_gone(self, port: Port | None) -> bool:
        return bool(port and port.server_id and self.server(port.server_id) is None)

    def age(self, resource: Resource) -> float:
        """Seconds since its last change."""
        return max(
            0, (self.cinder_now if isinstance(resource, (Volume, VolumeSnapshot)) else self.now) - resource.updated
        )

    def failures(self) -> list[str]:
        lookups = (*vars(self).values(), *self.unlisted_servers.values())
        return list(dict.fromkeys(item.cause for item in lookups if isinstance(item, Unknown) and item != NOT_ASKED))


def is_interface(port: Port) -> bool:
    return port.device_owner in ROUTER_OWNERS and bool(port.device_id)
