"""What a cleanup has seen. A lookup that failed is a value here, and every verdict reads it as a reason to keep."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from .._base.frozen import Frozen
from .._cloud.heat import Stack
from .._engine.kind import registered_kinds
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.record import ROUTER_OWNERS, Port
from .._kinds.router.record import Interface
from .._kinds.security_group.record import NamingRule, Rule, SecurityGroup
from .._kinds.server.record import Server
from .._kinds.trunk.record import Trunk
from .._kinds.volume.record import Volume, VolumeSnapshot
from .._model.deletion import UNPROVEN, Blocker
from .._model.notice import last_change
from .._model.resource import R, Resource
from .._model.state import CloudState

if TYPE_CHECKING:
    from .swept_kind import SweptKind


class Unknown(Frozen):
    """A lookup that failed, or was not made."""

    cause: str


NOT_ASKED = Unknown("the cloud was not asked")


class Evidence(CloudState, kw_only=True):
    """With the answers to what only a cleanup asks.

    Other projects' ports and floating IPs are among the resources, as far as they can be seen: they may block ours.
    Networks, subnets and routers are there for a deleted project, and where a question is about them.
    """

    unread: Mapping[type[Resource], str] = field(
        default_factory=lambda: dict.fromkeys((Volume, VolumeSnapshot, Server), NOT_ASKED.cause)
    )
    # Keystone has said that the project is deleted.
    project_gone: bool = False
    # `now` is by Neutron's clock.
    cinder_now: float
    external_network_ids: Collection[str] = ()
    # Servers that a port names and the listing lacks, by ID. None is Nova's own 404.
    unlisted_servers: Mapping[str, Server | Unknown | None] = field(default_factory=dict)
    # Of groups, and across projects, of networks too.
    shared_ids: Collection[str] | Unknown = NOT_ASKED
    # Rules that name a nominated group. Those of other projects' groups are in no other listing.
    naming_rules: Sequence[Rule] | Unknown = NOT_ASKED
    # Of networks and subnets. They outlive a sleeping cluster's servers.
    network_names: Collection[str] | Unknown = NOT_ASKED
    # None where the cloud has no Heat.
    stacks: Sequence[Stack] | Unknown | None = NOT_ASKED
    # Those of the kinds that have to be named which an entry of `select` names.
    named_kinds: Collection[str] = ()
    # By ID, the answers of each kind's `read_needs`.
    needs: Mapping[str, Blocker | None] = field(default_factory=dict)
    # By ID, and only for words.
    network_labels: Mapping[str, str] = field(default_factory=dict)
    is_admins: bool = False

    def with_listing(self, kind: type[R], listed: Sequence[R] | Unknown) -> Evidence:
        """In place of all that it had of this kind."""
        resources = [resource for resource in self.resources if not isinstance(resource, kind)]
        unread = {other: cause for other, cause in self.unread.items() if other is not kind}
        if isinstance(listed, Unknown):
            unread[kind] = listed.cause
        else:
            resources += listed
        cell_down = any(isinstance(server, Server) and server.in_down_cell for server in resources)
        return replace(self, resources=resources, unread=unread, cell_down=cell_down)

    def unknown(self, kind: type[Resource]) -> Unknown | None:
        return Unknown(self.unread[kind]) if kind in self.unread else None

    @cached_property
    def candidates(self) -> dict[str, Resource]:
        """By ID and in the order of deletion, what a cleanup could take."""
        kinds = (cast("SweptKind[Any]", kind) for kind in registered_kinds() if hasattr(kind, "is_candidate"))
        listed = (r for kind in kinds for r in self.all(kind.record) if kind.is_candidate(r, self.named_kinds))
        has_topology = self.project_gone or not {"network", "router"}.isdisjoint(self.named_kinds)

        def is_own_interface(port: Resource) -> bool:
            return has_topology and isinstance(port, Port) and port.project_id == self.project_id and is_interface(port)

        return {r.id: Interface.of(cast(Port, r)) if is_own_interface(r) else r for r in listed}

    def is_ownerless(self, resource: Resource) -> bool:
        return self.project_gone and resource.project_id == self.project_id

    @cached_property
    def owned(self) -> list[Resource]:
        return [resource for resource in self.candidates.values() if resource.project_id == self.project_id]

    @cached_property
    def listed_servers(self) -> dict[str, Server]:
        return {server.id: server for server in self.all(Server)}

    @cached_property
    def portless_servers(self) -> list[Server]:
        """Nothing in the API says which ports such a server was asked to use."""
        bound = {port.device_id for port in self.all(Port)}
        return [server for server in self.listed_servers.values() if server.id not in bound]

    def server(self, server_id: str) -> Server | Unknown | None:
        return self.listed_servers.get(server_id) or self.unlisted_servers.get(server_id, NOT_ASKED)

    def port_of(self, resource: Resource) -> Port | None:
        """The port itself, a trunk's parent, or what a floating IP points at."""
        found = self.candidates.get(resource.port_id or "") if isinstance(resource, (Trunk, FloatingIp)) else resource
        return found if isinstance(found, Port) else None

    def server_is_gone(self, port: Port | None) -> bool:
        return bool(port and port.server_id and self.server(port.server_id) is None)

    def age(self, resource: Resource) -> float:
        """Seconds since its last change."""
        now = self.cinder_now if isinstance(resource, (Volume, VolumeSnapshot)) else self.now
        return max(0, now - last_change(resource))

    def network_label(self, network_id: str) -> str:
        return self.network_labels.get(network_id) or network_id

    def need_of(self, resource: Resource) -> Blocker | None:
        """For a kind that answers `read_needs` for each."""
        return self.needs.get(resource.id, unproven("may be needed", NOT_ASKED))

    def after(self, gone: Collection[str], freed: Iterable[Resource]) -> Evidence:
        """As it will be once the cloud has deleted what has these IDs, and let go of the others."""
        unlinked = (replace(a, port_id=None, router_id=None) for a in self.all(FloatingIp) if a.port_id in gone)
        return replace(
            self,
            resources=[r for r in self.having([*freed, *unlinked]).resources if r.id not in gone],
            unlisted_servers={**self.unlisted_servers, **dict.fromkeys(self.listed_servers.keys() & {*gone})},
            uses={key: use for key, use in self.uses.items() if not (use.holders and use.holders[0].id in gone)},
        )

    def for_deletion(self, leaving: Collection[str], uses: Mapping[str, Blocker]) -> Evidence:
        """With the records that the kinds' `blockers` go by, as a `Deleter` would have read them."""
        answers = {port.server_id: self.server(port.server_id) for port in self.all(Port) if port.server_id}
        servers = (
            Server(id=key, status="UNKNOWN", fault=found.cause) if isinstance(found, Unknown) else found
            for key, found in answers.items()
        )
        interfaces = (Interface.of(port) for port in self.all(Port) if is_interface(port))
        own_rules = (rule for group in self.all(SecurityGroup) for rule in group.rules)
        rules = (*(() if isinstance(self.naming_rules, Unknown) else self.naming_rules), *own_rules)
        naming = (NamingRule.of(rule, self) for rule in rules if rule.remote_group_id)
        state = self.having([*filter(None, servers), *interfaces, *naming])
        return replace(state, gone={key for key, found in answers.items() if not found}, leaving=leaving, uses=uses)

    def failures(self) -> list[str]:
        lookups = (*map(self.unknown, self.unread), *vars(self).values(), *self.unlisted_servers.values())
        return list(dict.fromkeys(item.cause for item in lookups if isinstance(item, Unknown) and item != NOT_ASKED))


def is_interface(port: Port) -> bool:
    return port.device_owner in ROUTER_OWNERS and bool(port.device_id)


def held_by_server(clause: str, server: Server) -> Blocker:
    return Blocker("server_exists", f"{clause} {server}, which is {server.status}", (server,))


def unproven(clause: str, lookup: Unknown) -> Blocker:
    return Blocker(UNPROVEN, f"{clause}: {lookup.cause}")
