"""What was seen in the cloud. A lookup that failed is a value here, and every verdict reads it as a reason to keep."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .._model.records import FloatingIp, Port, Resource, Rule, SecurityGroup, Server, Stack, Trunk, Volume


@dataclass(frozen=True)
class Unknown:
    cause: str


NOT_ASKED = Unknown("the cloud was not asked")


@dataclass(frozen=True, kw_only=True)
class Evidence:
    project_id: str
    # By Neutron's clock and by Cinder's.
    now: float
    cinder_now: float
    # Other projects' ports and floating IPs are here too, as far as they can be seen: they may hold ours.
    ports: Sequence[Port] = ()
    floating_ips: Sequence[FloatingIp] = ()
    trunks: Sequence[Trunk] = ()
    groups: Sequence[SecurityGroup] = ()
    volumes: Sequence[Volume] | Unknown = NOT_ASKED
    servers: Sequence[Server] | Unknown = NOT_ASKED
    # Servers that a port names and the listing lacks, by ID. None is Nova's own 404.
    unlisted_servers: Mapping[str, Server | Unknown | None] = field(default_factory=dict)
    shared_group_ids: Collection[str] | Unknown = NOT_ASKED
    # Rules that name a nominated group. Those of other projects' groups are in no other listing.
    naming_rules: Sequence[Rule] | Unknown = NOT_ASKED
    # Of networks and subnets. They outlive a sleeping cluster's servers.
    network_names: Collection[str] | Unknown = NOT_ASKED
    # None where the cloud has no Heat.
    stacks: Sequence[Stack] | Unknown | None = NOT_ASKED

    @cached_property
    def resources(self) -> dict[str, Resource]:
        """By ID, in the order of deletion."""
        volumes = () if isinstance(self.volumes, Unknown) else self.volumes
        return {found.id: found for found in (*self.floating_ips, *self.trunks, *self.ports, *volumes, *self.groups)}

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
        return max(0, (self.cinder_now if isinstance(resource, Volume) else self.now) - resource.updated)

    def failures(self) -> list[str]:
        lookups = (*vars(self).values(), *self.unlisted_servers.values())
        return list(dict.fromkeys(item.cause for item in lookups if isinstance(item, Unknown) and item != NOT_ASKED))
