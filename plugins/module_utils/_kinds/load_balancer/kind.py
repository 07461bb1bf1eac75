"""How load balancers and their parts are listed, and what blocks their deletion."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from ..._base.errors import CloudError, Conflict
from ..._base.parallel import each
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, SlowDeletion, Users
from ..._model.deletion import Blocker, DeletionResult, Orphan
from ..._model.labels import Labels
from ..._model.marks import Mark
from ..._model.notice import own_notices, read_notice
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence, held_by_server
from ..._orphans.swept_kind import SweptKind
from ..._planning.draft import Draft
from ..._planning.request import Request
from ..._planning.shared_kind import SharedKind
from ..floating_ip.record import FloatingIp
from ..member.record import Member
from ..network.topology import held_by
from ..port.record import Port, PortSpec
from ..security_group.record import SecurityGroup
from .options import MANAGED_LOAD_BALANCERS
from .orphans import read_needs
from .plan import place_balancers, plan_balancers, port_name
from .provider import OPTION
from .record import (
    DELETING,
    ERROR,
    HealthMonitor,
    Listener,
    LoadBalancer,
    LoadBalancerSpec,
    OctaviaResource,
    Pool,
    is_octavias,
)

Part = TypeVar("Part", bound=OctaviaResource)


def failed_balancer(part: OctaviaResource, state: CloudState) -> Blocker | None:
    balancer = state.get(LoadBalancer, part.balancer_id)
    if balancer and balancer.status == ERROR and balancer.id not in state.leaving:
        cause = f"is part of {balancer}, which is in ERROR and takes no change; have that mended, or delete it"
        return Blocker("in_use", cause, (balancer,))
    return None


def ports_going_with(balancers: Sequence[LoadBalancer], others: Iterable[Resource]) -> Iterator[str]:
    """The ports that the provider has made for their addresses."""
    vips, addresses = {one.vip_port_id for one in balancers}, {(one.network_id, one.address) for one in balancers}
    for port in (port for port in others if isinstance(port, Port)):
        announces = any((port.network_id, pair.ip_address) in addresses for pair in port.address_pairs)
        if (port.id in vips and is_octavias(port)) or (announces and port.name.startswith("octavia-lb-vrrp-")):
            yield port.id


def plugged_for_members(others: Iterable[Resource], subnet_ids: Collection[str] | None = None) -> Iterator[str]:
    """The ports that a provider has where the members are. None of them says for which load balancer it is."""
    ports = (
        port for port in others if isinstance(port, Port) and port.name.startswith(("octavia-lb-member-", "ovn-lb-hm-"))
    )
    return (port.id for port in ports if subnet_ids is None or not port.place_ids.isdisjoint(subnet_ids))


def _default_group(evidence: Evidence) -> list[SecurityGroup]:
    """The one thing that takes tags and that every project has."""
    return [group for group in evidence.called(SecurityGroup, "default") if group.project_id == evidence.project_id]


def _providers_ports(state: CloudState) -> list[Port]:
    return [port for port in state.all(Port) if port.name.startswith("octavia-lb-")]


class TreeKind(SharedKind[Part]):
    """Load balancers, listeners, pools and monitors. What someone else has on one keeps it whole."""

    remote = True

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Any]:
        """The parts come with the load balancers."""
        return []

    def reread(self, reader: Reader, ids: list[str]) -> Sequence[Any]:
        return reader.cloud.octavia.trees()

    def read_users(self, reader: Reader, resources: Sequence[Part], reasons: Reasons) -> Users:
        octavia, balancer_ids = reader.cloud.octavia, {resource.balancer_id for resource in resources}
        trees = [part for part in octavia.trees() if part.balancer_id in balancer_ids]
        return Users([*trees, *octavia.members_of(p for p in trees if isinstance(p, Pool) and p.member_count)])

    def blockers(self, resources: Sequence[Part], reasons: Reasons, state: CloudState) -> Blockers:
        # An orphan goes with all its parts, whoever made them.
        for resource in (resource for resource in resources if not isinstance(reasons[resource.id], Orphan)):
            yield resource.id, failed_balancer(resource, state)
            holders = [one for one in self.users(resource, state) if one.id not in state.leaving]
            yield resource.id, held_by(holders, state) if holders else None
            branches = [resource] if isinstance(resource, Listener) else state.on(Listener, resource.id)
            for listener in (listener for listener in branches if listener.has_policies):
                yield resource.id, Blocker("in_use", f"is held by the L7 policies that someone gave {listener}")

    @abstractmethod
    def users(self, resource: Part, state: CloudState) -> Sequence[Resource]:
        """What holds it, unless that goes too."""

    def relabel(self, cloud: Cloud, resource: Part, labels: Labels) -> Part:
        cloud.octavia.relabel(resource, labels)
        return labels.applied_to(resource)

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[Part]:
        """Octavia refuses a second part in one place."""
        return []


class PartKind(TreeKind[Part]):
    # The plan guards the listeners of a protected load balancer.
    protectable = False

    def create(self, cloud: Cloud, body: Json) -> Part:
        mark = Mark.parse(body.get("description") or body["tags"][-1])
        part = self.record(id="", name=body["name"], mark=mark, balancer_id=body["loadbalancer_id"])
        sent = {key: value for key, value in body.items() if key != "loadbalancer_id" or "pool_id" not in body}
        return replace(part, id=cloud.octavia.write("POST", part, sent))

    def delete(self, cloud: Cloud, resource: Part) -> None:
        cloud.octavia.write("DELETE", resource)


class HealthMonitors(PartKind[HealthMonitor]):
    record = HealthMonitor

    def users(self, resource: HealthMonitor, state: CloudState) -> Sequence[Resource]:
        return state.on(Member, resource.pool_id) if resource.pool_id in state.leaving else ()


class Pools(PartKind[Pool]):
    record = Pool

    def users(self, resource: Pool, state: CloudState) -> Sequence[Resource]:
        listeners = filter(None, (state.get(Listener, key) for key in resource.listener_ids))
        return [
            *state.on(Member, resource.id),
            *(one for one in listeners if one.mark != resource.mark or one.has_policies),
        ]


class Listeners(PartKind[Listener]):
    record = Listener

    def users(self, resource: Listener, state: CloudState) -> Sequence[Resource]:
        return state.on(Member, resource.pool_id)


class BalancerDeletion(SlowDeletion[LoadBalancer]):
    def __init__(self, reader: Reader, result: DeletionResult) -> None:
        super().__init__(reader, result)
        self._octavia = reader.cloud.octavia
        self._asked_again: set[str] = set()

    def ask(self, resource: LoadBalancer) -> bool:
        try:
            self._octavia.delete_balancer(resource.id)
        except Conflict:
            # It is going already, unless someone has changed it since the look that proved it free.
            if (now := self._octavia.balancer(resource.id)) and now.status != DELETING:
                raise
        return True

    def polls(self, deployment: Mark | None) -> Iterator[Collection[str]]:
        poll = self._octavia.shared_poll(DELETING, lambda _: [b.id for b in self._octavia.balancers() if b.is_pending])
        return poll.listings("waiting for the load balancer to go")

    def has_gone(self, resource: LoadBalancer) -> bool:
        now = self._octavia.balancer(resource.id)
        if now and not now.is_pending:
            if now.id in self._asked_again:
                raise CloudError(f"Octavia left it in {now.status}, and says why only to its operator")
            self._asked_again.add(now.id)
            self.ask(now)
        return not now

    def finish(self, gone: Sequence[LoadBalancer]) -> None:
        pass


class LoadBalancers(TreeKind[LoadBalancer], SweptKind[LoadBalancer]):
    record = LoadBalancer
    option = MANAGED_LOAD_BALANCERS
    slow_deletion = BalancerDeletion
    must_be_named = True

    def is_needed(self, request: Request) -> bool:
        entries = (entry for owner in request.publishers for entry in (owner.published or {}).get(Member.kind, ()))
        return super().is_needed(request) or any(entries)

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Any]:
        return cloud.octavia.trees()

    def reread(self, reader: Reader, ids: list[str]) -> Sequence[LoadBalancer | None]:
        """Octavia deletes none that is busy, and the look has to come after the wait."""
        return each(reader.cloud.octavia.at_rest, ids)

    def users(self, resource: LoadBalancer, state: CloudState) -> Sequence[Resource]:
        parts = state.on(OctaviaResource, resource.id)
        members = (member for part in parts for member in state.on(Member, part.id))
        return [*(part for part in parts if part.mark != resource.mark), *members]

    def taken_along(self, deleted: Sequence[LoadBalancer], others: Sequence[Resource]) -> Iterator[str]:
        return chain(ports_going_with(deleted, others), plugged_for_members(others))

    def read_when_named(self, cloud: Cloud) -> Sequence[Resource]:
        return cloud.octavia.balancers()

    def read_needs(self, cloud: Cloud, resources: Sequence[LoadBalancer]) -> dict[str, Blocker | None]:
        return read_needs(cloud, resources)

    def is_in(self, resource: LoadBalancer, port: Port | None, place_id: str, cidr: str | None = None) -> bool:
        return place_id in {resource.network_id, resource.subnet_id}

    def orphan_blockers(self, resources: Sequence[LoadBalancer], evidence: Evidence) -> Blockers:
        servers = evidence.listed_servers.values() if evidence.project_gone else ()
        server = next((server for server in servers if server.project_id == evidence.project_id), None)
        for balancer in resources:
            if balancer.is_pending:
                yield balancer.id, Blocker("in_use", f"is {balancer.status}")
            yield balancer.id, held_by_server("may serve", server) if server else evidence.need_of(balancer)

    def parts(self, resource: LoadBalancer, evidence: Evidence) -> Sequence[Resource]:
        ports = [*evidence.derived(_providers_ports), *filter(None, [evidence.get(Port, resource.vip_port_id)])]
        return [evidence.by_id[key] for key in dict.fromkeys(ports_going_with([resource], ports))]

    def notice_places(self, resource: LoadBalancer, evidence: Evidence) -> Sequence[Resource]:
        """Octavia takes no edit of one in ERROR, and deletes the port of one that it could not build."""
        port = evidence.get(Port, resource.vip_port_id)
        if resource.status == ERROR:
            return [port] if port else _default_group(evidence)
        return [resource, *filter(None, [port])]

    def stray_notices(self, evidence: Evidence, gone: Collection[str]) -> Iterator[tuple[Resource, list[str]]]:
        for group in _default_group(evidence) if not evidence.unknown(LoadBalancer) else ():
            owners = (one for one in (group, *evidence.all(LoadBalancer)) if one.id not in gone)
            owned = {text for owner in owners for text in own_notices(owner, group.notices)}
            if group.id not in gone and (
                stray := [text for text in group.notices if read_notice(text) and text not in owned]
            ):
                yield group, stray

    def put_notice(self, cloud: Cloud, resource: LoadBalancer, old: Collection[str], new: str | None) -> None:
        cloud.octavia.relabel(resource, Labels(add_tags=[new] if new else [], remove_tags=[*old]))

    def why_unused(self, resource: LoadBalancer, port: Port | None) -> tuple[str, str]:
        if resource.cluster:
            return "cluster_gone", f"was made by Kubernetes cluster {resource.cluster}, of which no sign is left"
        return ("error", "is in ERROR, and down") if resource.status == ERROR else ("unused", "has no living member")

    def particulars(self, resource: LoadBalancer, evidence: Evidence) -> str:
        public = (address.name for address in evidence.on(FloatingIp, resource.vip_port_id))
        network = evidence.network_label(resource.network_id)
        return ", ".join([f"{resource.address} on {network}", *public])

    def create(self, cloud: Cloud, body: Json) -> LoadBalancer:
        return cloud.octavia.create_balancer(body)

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[LoadBalancer]:
        return [balancer for balancer in cloud.octavia.balancers() if balancer.name == name]

    def delete(self, cloud: Cloud, resource: LoadBalancer) -> None:
        cloud.octavia.delete_balancer(resource.id)

    def ports(self, specs: Sequence[LoadBalancerSpec], mark: Mark) -> list[PortSpec]:
        return [
            replace(spec.port, ref=f"{OPTION}[{index}]", name=port_name(mark, spec), part_of=LoadBalancer.kind)
            for index, spec in enumerate(specs)
        ]

    def place(self, plan: Draft, request: Request, ports: list[PortSpec]) -> list[PortSpec]:
        specs = self.entries(request)
        return place_balancers(plan, specs or (), ports, prunes=request.prunes_shared and specs is not None)

    def plan_on_ports(self, plan: Draft, request: Request, ports: Sequence[PortSpec]) -> None:
        plan_balancers(plan, request, self.entries(request) or (), ports)

    def describe(self, resource: LoadBalancer, state: CloudState) -> Json:
        prefix = resource.mark.group_name("") if resource.mark else ""
        listeners = sorted(state.on(Listener, resource.id), key=lambda one: (one.port, one.protocol))
        return {
            "name": resource.name.removeprefix(prefix),
            "ip_address": resource.address or None,
            "floating_ip": next((address.name for address in state.on(FloatingIp, resource.vip_port_id)), None),
            "status": resource.status if resource.id else None,
            "listeners": [
                {"cloud_name": one.name, "id": one.id, "port": one.port, "pool_id": one.pool_id} for one in listeners
            ],
        }


LOAD_BALANCING = (LoadBalancers(), HealthMonitors(), Pools(), Listeners())
