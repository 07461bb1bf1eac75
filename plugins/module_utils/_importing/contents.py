"""All of a project that an import reads, and the declaration that it makes of that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._cloud.heat import Stack
from .._kinds.network.record import Network, Subnet
from .._kinds.port.record import Port
from .._kinds.security_group.record import Rule
from .._kinds.server.record import Image
from .._kinds.server_group.record import ServerGroup
from .._model.marks import Mark
from .._model.resource import Json, Named, Resource
from .._model.state import CloudState


class ImportRequest(NamedTuple):
    mark: Mark
    # Patterns of names, or IDs. None means all that are unmarked.
    servers: Sequence[str] | None
    format: str


@dataclass(frozen=True, kw_only=True)
class ProjectContents:
    """All that an import has read of a project."""

    seen: CloudState
    networks: Sequence[Network] = ()
    subnets: Sequence[Subnet] = ()
    images: Sequence[Image] = ()
    qos_policies: Sequence[Named] = ()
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

    def is_free(self, resource: Resource) -> bool:
        return resource.is_unclaimed and resource.id not in self.withheld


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
