"""What the user declared. None means left out, and what is left out is never touched.

A reference starts as the user's name for something. Resolving turns it into an ID, or into one of the symbols below
for a resource of our own, which may not exist yet.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from .._base.frozen import Frozen
from .._base.words import MAX_NAMED, did_you_mean, glob
from .._kinds.network.record import NetworkSpec, SubnetSpec
from .._kinds.port.record import Port, PortSpec
from .._kinds.router.record import RouterSpec
from .._kinds.security_group.record import GroupSpec, Rule
from .._kinds.server.record import REBUILD, REPLACE
from .._kinds.volume.record import VolumeSpec
from .._model.approval import Approval
from .._model.marks import Mark

NO_LEASE = 0.0
ADOPT_ALL = "all"


class InstanceSpec(Frozen):
    """The options of one instance."""

    name: str
    image: str | None = None
    flavor: str | None = None
    ports: tuple[PortSpec, ...] = ()
    security_groups: tuple[str, ...] | None = None
    security_group_rules: tuple[Rule, ...] | None = None
    key_name: str | None = None
    user_data: str | None = field(default=None, repr=False)
    config_drive: bool | None = None
    availability_zone: str | None = None
    # A server in any of these is where it should be. A new one goes to `availability_zone`, which is one of them.
    availability_zones: tuple[str, ...] | None = None
    server_group: str | None = None
    scheduler_hints: Mapping[str, Any] | None = None
    description: str | None = None
    metadata: Mapping[str, str] | None = None
    tags: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None
    boot_volume: VolumeSpec | None = None
    volumes: tuple[VolumeSpec, ...] | None = None
    expires_in: float | None = None
    adopt: bool | str = False
    # Of the server to adopt.
    id: str | None = None
    moved_from: Mark | None = None
    protect: bool | None = None
    power_state: str | None = None
    track_image: bool = False
    ignore_changes: frozenset[str] = frozenset()
    # By each PublishingKind that has any, its entries.
    published: Mapping[str, tuple[Any, ...]] | None = None
    # It only says how to go about it, so no plan is bound to it.
    on_drift: str | None = field(default=None, compare=False)
    # For a teardown: the `keep` of each of its floating IPs, if any has one.
    address_keeps: tuple[bool | None, ...] = ()
    # The options that were given as empty text, by their paths.
    blanks: tuple[str, ...] = field(default=(), compare=False)
    # For the manifest's field of this name.
    wiring: str = field(default="", compare=False)

    @property
    def primary(self) -> PortSpec:
        return next((port for port in self.ports if port.primary), self.ports[0])

    @property
    def all_ports(self) -> Iterator[PortSpec]:
        for port in self.ports:
            yield port
            yield from port.subports or ()

    @property
    def all_volumes(self) -> tuple[VolumeSpec, ...]:
        return (*([self.boot_volume] if self.boot_volume else []), *(self.volumes or ()))


class Guards(Frozen):
    """What limits a run, whatever it declares."""

    # Patterns of instances' names. None means all.
    limit: tuple[str, ...] | None = None
    max_deletions: int | None = None
    # Whether neither max_deletions nor an approved plan says how much prune may take.
    caps_prune: bool = True
    # The task's own `protect`, which is also the default of what the deployment shares.
    protect: bool | None = None
    # The task's options that were given as empty text, by their paths.
    blanks: tuple[str, ...] = field(default=(), compare=False)
    unprotect: frozenset[str] = frozenset()
    approval: Approval | None = None
    # For a teardown: the safeguards that are declared, by name, and under None those of an instance without an entry.
    # For a provision it only names the instances that other tasks declare.
    vetoes: Mapping[str | None, InstanceSpec] = field(default_factory=dict)
    # For a teardown: the declared name of each instance that has yet to be moved, by its present one.
    moves: Mapping[str, str] = field(default_factory=dict)
    # For a teardown: the names, IDs and addresses of what is declared as the user's own.
    borrowed: frozenset[str] = frozenset()
    # The names of what is shared, and declared with protect: true.
    protected_shared: frozenset[str] = frozenset()
    # For a teardown: the `keep` of each managed port's floating IPs, if any has one.
    address_keeps: tuple[bool | None, ...] = ()

    def allows(self, name: str) -> bool:
        return self.limit is None or name in self.limit or any(glob(each).match(name) for each in self._patterns)

    @cached_property
    def _patterns(self) -> list[str]:
        return [pattern for pattern in self.limit or () if "*" in pattern or "?" in pattern]

    def unmatched_patterns(self, names: Collection[str]) -> list[str]:
        unmatched = (p for p in self.limit or () if p not in names and not any(map(glob(p).match, names)))
        return [f"limit: {p!r} matches no instance{did_you_mean(p, names)}" for p in islice(unmatched, MAX_NAMED)]

    def declared(self, name: str) -> InstanceSpec:
        entry = self.vetoes.get(name) or self.vetoes.get(self.moves.get(name))
        return entry or self.vetoes.get(None) or InstanceSpec(name)


class Request(Frozen):
    """The options of one task of instance_with_ports."""

    mark: Mark
    state: str = "present"
    instances: tuple[InstanceSpec, ...] | None = None
    # Whether `name` was used, so that the result also has `instance`.
    single: bool = False
    managed_groups: tuple[GroupSpec, ...] | None = None
    managed_ports: tuple[PortSpec, ...] | None = None
    # By the option of each SharedKind, its entries if it is given.
    shared: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # The `part_of` of those managed ports whose list is given, and so is the whole truth for prune.
    listed_ports: frozenset[str] = field(default=frozenset(), compare=False)
    # For a release: whether the task declares more than groups for the deployment to share.
    names_shared: bool = False
    prune: bool = False
    expired: bool = False
    wait: bool = True
    on_failure: str = "rollback"
    on_drift: str = "fail"
    # The instances that get these steps in this run, with or without drift.
    rebuild: frozenset[str] = frozenset()
    replace: frozenset[str] = frozenset()
    # Whether the task leaves alone what is shared and serves none of its instances.
    limit_shared: bool = False
    batch_size: int = 1
    drain_time: float = 0
    health_timeout: float = 0
    plan_unresolved: bool = False
    rollback_timeout: float = 300
    guards: Guards = Guards()
    # The names of all declared instances, also of those that `limit` leaves out of `instances`.
    declared: frozenset[str] = frozenset()
    # Not declared, and yet not for prune to take.
    spared: frozenset[str] = frozenset()
    # Whether what the deployment shares is adopted.
    adopts_all: bool = False
    # The names that this call acts on, and the request of which that is a part. A plan is bound to the whole.
    batch: frozenset[str] | None = None
    whole: Request | None = None

    def narrowed_to(self, batch: frozenset[str]) -> Request:
        """A provision of a part prunes nothing, since the other parts may yet fail."""
        instances = self.instances and tuple(item for item in self.instances if item.name in batch)
        return replace(
            self,
            instances=instances,
            prune=self.prune and self.state != "present",
            batch=batch,
            whole=self.whole or self,
        )

    def steps_asked_for(self, name: str) -> list[str]:
        return [step for step, names in ((REBUILD, self.rebuild), (REPLACE, self.replace)) if name in names]

    def mentions(self, name: str) -> bool:
        return any(name in names for names in (self.declared, self.spared, self.guards.vetoes, self.guards.moves))

    def prunes(self, name: str) -> bool:
        return self.prune and bool(self.declared) and not self.mentions(name) and self.guards.allows(name)

    @property
    def prunes_shared(self) -> bool:
        return self.prune and self.guards.limit is None and not self.limit_shared

    def prunes_port(self, port: Port) -> bool:
        """If it is not declared."""
        return self.prunes_shared and port.part_of in self.listed_ports

    @property
    def publishers(self) -> list[InstanceSpec | PortSpec]:
        owners: list[InstanceSpec | PortSpec] = [*(self.managed_ports or ()), *(self.instances or ())]
        return [owner for owner in owners if owner.published]

    @property
    def names(self) -> list[str]:
        return [instance.name for instance in self.instances or ()]

    @property
    def managed_networks(self) -> tuple[NetworkSpec, ...] | None:
        return self.shared.get("managed_networks")

    @property
    def managed_routers(self) -> tuple[RouterSpec, ...] | None:
        return self.shared.get("managed_routers")

    @property
    def managed_subnets(self) -> list[SubnetSpec]:
        return [subnet for network in self.managed_networks or () for subnet in network.subnets or ()]

    @property
    def all_ports(self) -> list[PortSpec]:
        return [*(self.managed_ports or ()), *(port for item in self.instances or () for port in item.all_ports)]

    @cached_property
    def all_rules(self) -> set[Rule]:
        lists = {
            *(spec.security_group_rules for spec in self.instances or ()),
            *(g.rules for g in self.managed_groups or ()),
        }
        return {rule for rules in lists for rule in rules or ()}
