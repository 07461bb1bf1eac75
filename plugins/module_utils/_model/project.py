"""All of a project that an import reads, and the declaration that it makes of that."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .infrastructure import Network, ServerGroup, Subnet
from .marks import Mark
from .observation import Observation
from .records import Image, Json, Named, Port, Resource, Rule, Stack


class ImportRequest(NamedTuple):
    mark: Mark
    # Patterns of names, or IDs. None means all that are unmarked.
    servers: Sequence[str] | None
    format: str


@dataclass(frozen=True, kw_only=True)
class Project:
    seen: Observation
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


def stacks_by_resource(stacks: Iterable[Stack]) -> dict[str, str]:
    """The name of the stack that has each ID. Heat's ID of a link, such as a router's interface, has both ends'."""
    return {key: stack.name for stack in stacks for owned in stack.resource_ids for key in re.split("[:=]", owned)}


class Entry(NamedTuple):
    options: Json
    # What has to be said beside them.
    notes: list[str]


@dataclass
class Declaration:
    deployment: str
    defaults: Json = field(default_factory=dict)
    # By option, such as managed_security_groups.
    shared: dict[str, list[Json]] = field(default_factory=dict)
    instances: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
