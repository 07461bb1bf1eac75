"""All of a project that an import reads, and the declaration that it makes of that."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._base.frozen import Frozen
from .._cloud.heat import Stack
from .._kinds.dns_record.record import Zone
from .._kinds.key_pair.record import KeyPair
from .._kinds.network.record import Network, Subnet
from .._kinds.port.record import Port
from .._kinds.router.record import Route, Router
from .._kinds.security_group.record import Rule
from .._kinds.server.record import Image
from .._kinds.server_group.record import ServerGroup
from .._kinds.volume.record import VolumeSnapshot
from .._model.marks import Mark
from .._model.resource import Json, Named, Resource, noun_of
from .._model.state import CloudState


class ImportRequest(NamedTuple):
    mark: Mark
    # Patterns of names, or IDs. None means all that are unmarked.
    servers: Sequence[str] | None
    format: str
    # The same, of what is to be managed although the servers do not call for it.
    include: Sequence[str] = ()


class ProjectContents(Frozen, kw_only=True):
    """All that an import has read of a project."""

    seen: CloudState
    networks: Sequence[Network] = ()
    subnets: Sequence[Subnet] = ()
    images: Sequence[Image] = ()
    qos_policies: Sequence[Named] = ()
    address_groups: Sequence[Named] = ()
    subnet_pools: Sequence[Named] = ()
    key_pairs: Sequence[KeyPair] = ()
    snapshots: Sequence[VolumeSnapshot] = ()
    dns_zones: Sequence[Zone] = ()
    server_groups: Sequence[ServerGroup] = ()
    default_rules: Sequence[Rule] = ()
    # The ports of any project on this one's networks.
    neighbours: Sequence[Port] = ()
    # Of the groups and networks that are shared with other projects.
    shared_ids: frozenset[str] = frozenset()
    # None if Heat does not let this user ask.
    stacks: Sequence[Stack] | None = ()
    # By ID, why something that has no mark is not to be adopted all the same.
    withheld: Mapping[str, str] = field(default_factory=dict)
    # The IDs of what Kubernetes has made, and attaches and detaches by itself.
    kubernetes_ids: Collection[str] = ()
    # Whether all servers are imported, and the IDs of what `include` names.
    is_whole: bool = True
    included: Collection[str] = ()
    # By ID, what one draft has passed over, and why.
    passed_over: dict[str, tuple[Resource, str]] = field(default_factory=dict)

    def is_free(self, resource: Resource) -> bool:
        return resource.is_unclaimed and resource.id not in self.withheld

    def may_take(self, resource: Resource, obstacle: str | None = None, doubt: str | None = None) -> bool:
        """If not, note why. `include` overrides a doubt, and nothing an obstacle."""
        if doubt and not obstacle and resource.id not in self.included:
            obstacle = f"{doubt}; name it in include to manage it all the same"
        if obstacle:
            self.passed_over[resource.id] = resource, obstacle
        return self.is_free(resource) and not obstacle

    def is_pod_range(self, cidr: str, port: Port) -> bool:
        """Kubernetes routes a range to each node, and lists it as an allowed pair of the node's port."""
        routes = {Route(cidr, fixed.ip_address) for fixed in port.fixed_ips} if self.kubernetes_ids else set()
        is_routed = any(routes.intersection(router.routes) for router in self.seen.all(Router)) if routes else False
        return is_routed and any(pair.ip_address == cidr for pair in port.address_pairs)


class Skipped(NamedTuple):
    """A resource of the project that the declaration does not manage."""

    kind: str
    name: str
    id: str
    why: str

    def __str__(self) -> str:
        label = f"{self.name} ({self.id})" if self.name and self.name not in self.id else self.name or self.id
        return f"{noun_of(self.kind)} {label}: {self.why}"


class Entry(NamedTuple):
    options: Json
    # What has to be said beside them.
    notes: list[str]


@dataclass
class Declaration:
    """The options that an import writes, with its notes."""

    deployment: str
    defaults: Json = field(default_factory=dict)
    # By option, such as managed_security_groups.
    shared: dict[str, list[Json]] = field(default_factory=dict)
    instances: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
