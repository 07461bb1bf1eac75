"""How networks and subnets are listed and deleted."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.deletion import MAX_HOLDERS_NAMED, Blocker
from ..._model.naming import managed_ref
from ..._model.resource import Json, R, Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence, Unknown, unproven
from ..._orphans.swept_kind import SweptKind
from ..._planning.draft import Draft
from ..._planning.request import Request
from ..._planning.shared_kind import SharedKind
from ..floating_ip.record import FloatingIp
from ..port.record import ROUTER_OWNERS, Port
from ..port.uses import servers_of
from ..router.record import NETWORKING, Interface, Router
from .options import MANAGED_NETWORKS
from .plan import plan_networks
from .record import Network, Subnet
from .topology import Occupants, held_by, topology_blockers

_SPARED = Blocker("excluded", "is not selected")


class TopologyKind(NeutronKind[R], SharedKind[R], SweptKind[R]):
    """Networks, subnets, routers and interfaces, which block each other."""

    judged_whole = lists_holders = True
    # Since anyone's may be joined, adopted or in the way.
    lists_all = True

    def is_needed(self, request: Request) -> bool:
        return request.managed_networks is not None or request.managed_routers is not None

    def judged_with(self, reader: Reader) -> list[Resource]:
        """The other resources that are yet to go, since one that stays keeps what it needs."""
        return [resource for resource in [*reader.remaining.values()] if resource.id in reader.leaving]

    def read_users(self, reader: Reader, resources: Sequence[R], reasons: Reasons) -> Users:
        neutron, fresh = reader.cloud.neutron, {resource.id for resource in resources}
        going = [*resources, *self.judged_with(reader)]
        networks = {r.id for r in going if isinstance(r, Network)}
        affected = sorted(networks.union(r.network_id for r in going if isinstance(r, (Subnet, Interface))))
        routers = {r.id for r in going if isinstance(r, Router)}
        routers.update(r.router_id for r in going if isinstance(r, Interface) and r.router_id)
        ports, *others = together(
            lambda: neutron.ports.visible(network_id=affected),
            lambda: neutron.subnets.visible(network_id=affected),
            lambda: neutron.networks.visible(id=sorted(networks - fresh)),
            lambda: neutron.routers.visible(id=sorted(routers - fresh)),
            lambda: neutron.interfaces.visible(device_id=sorted(routers), device_owner=ROUTER_OWNERS),
            lambda: neutron.floating_ips.visible(router_id=sorted(routers)),
        )
        users: list[Resource] = [Interface.of(port) if port.device_owner in ROUTER_OWNERS else port for port in ports]
        # To say whose the holders are.
        staying = [port for port in ports if port.id not in reader.leaving]
        joined = {port.device_id for port in staying if port.device_owner in ROUTER_OWNERS and port.device_id}
        servers = servers_of(reader, islice((port for port in staying if port.server_id), MAX_HOLDERS_NAMED))
        return Users([*users, *chain(*others), *neutron.routers.visible(id=sorted(joined - routers)), *servers])

    def blockers(self, resources: Sequence[R], reasons: Reasons, state: CloudState) -> Blockers:
        found = topology_blockers(state)
        return ((resource.id, found.get(resource.id)) for resource in resources)

    def is_candidate(self, resource: R, named: Collection[str]) -> bool:
        return True

    def is_selectable(self, resource: R, keys: Collection[str], *, server_gone: bool) -> bool:
        return "project_gone" in keys or (self.must_be_named and "kind" in keys)

    def read_when_named(self, cloud: Cloud) -> Sequence[Resource]:
        """With all that is on them, whoever's it is. A listing of the whole cloud has them anyway."""
        if not cloud.project_id:
            return ()
        neutron = cloud.neutron
        networks, routers = together(neutron.networks.owned, neutron.routers.owned)
        network_ids, router_ids = [network.id for network in networks], [router.id for router in routers]
        others: Sequence[Sequence[Resource]] = together(
            lambda: neutron.subnets.visible(network_id=network_ids),
            lambda: neutron.ports.visible(network_id=network_ids),
            lambda: neutron.ports.visible(device_id=router_ids, device_owner=ROUTER_OWNERS),
            lambda: neutron.floating_ips.visible(router_id=router_ids),
        )
        return [*networks, *routers, *chain(*others)]

    def why_unused(self, resource: R, port: Port | None) -> tuple[str, str]:
        return "unused", "serves no port, address or route that stays"

    def is_in(self, resource: R, port: Port | None, place_id: str, cidr: str | None = None) -> bool:
        return place_id in {resource.id, resource.network_id if isinstance(resource, Subnet) else None}

    def orphan_blockers(self, resources: Sequence[R], evidence: Evidence) -> Blockers:
        """One of these kinds that stays, be it only that nothing selects it, keeps all that it needs."""
        yield from ((resource.id, _lent(resource, evidence)) for resource in resources)
        staying = (r.id for r in evidence.owned if isinstance(r, NETWORKING) and r.id not in evidence.leaving)
        known = {key: evidence.uses.get(key, _SPARED) for key in staying}
        yield from topology_blockers(replace(evidence, leaving={*evidence.leaving, *known}), known).items()

    def held_by(self, resource: R, evidence: Evidence) -> Blocker | None:
        # A network takes its subnets along.
        holders = [holder for holder in Occupants(evidence).holders_of(resource) if not isinstance(holder, Subnet)]
        if addresses := [address for address in evidence.staying(FloatingIp) if _is_drawn_from(address, resource)]:
            holders = [*addresses, *(h for h in holders if getattr(h, "device_owner", "") != "network:floatingip")]
        return held_by(holders, evidence) if holders else None


class Subnets(TopologyKind[Subnet]):
    record = Subnet
    table_name = "subnets"

    def selected_with(self, resource: Subnet) -> Collection[str]:
        return [resource.network_id]

    def particulars(self, resource: Subnet, evidence: Evidence) -> str:
        return f"{resource.cidr} on {evidence.network_label(resource.network_id)}"


class Networks(TopologyKind[Network]):
    record = Network
    option = MANAGED_NETWORKS
    table_name = "networks"
    must_be_named = True

    def plan(self, plan: Draft, request: Request) -> None:
        plan_networks(plan, request)

    def declared_protection(self, request: Request) -> dict[str, bool | None]:
        return super().declared_protection(request) | {
            managed_ref(Subnet, subnet.name): network.protect if subnet.protect is None else subnet.protect
            for network in request.managed_networks or ()
            for subnet in network.subnets or ()
        }

    def describe(self, resource: Network, state: CloudState) -> Json:
        subnets = sorted((s for s in state.all(Subnet) if s.network_id == resource.id), key=lambda s: (s.name, s.id))
        return {
            "subnets": [
                {"cloud_name": s.name, "id": s.id, "cidr": s.cidr, "gateway_ip": s.settings.get("gateway_ip")}
                for s in subnets
            ]
        }


def _lent(resource: Resource, evidence: Evidence) -> Blocker | None:
    """Why a living project may count on it, though nothing of theirs is on it now."""
    network_id = resource.network_id if isinstance(resource, (Subnet, Interface)) else resource.id
    network = evidence.candidates.get(network_id)
    if isinstance(evidence.shared_ids, Unknown):
        return unproven("may be shared with another project", evidence.shared_ids)
    if isinstance(network, Network) and (network.shared or network.external or network_id in evidence.shared_ids):
        subject = "is" if network is resource else f"is on {network}, which is"
        return Blocker("shared", f"{subject} shared with another project")
    for key in (network_id, *([resource.router_id] if isinstance(resource, Interface) else [])):
        if key not in evidence.candidates or evidence.candidates[key].project_id != evidence.project_id:
            return Blocker("other_project", f"is part of a network or router of another project ({key})")
    return None


def _is_drawn_from(address: FloatingIp, blocked: Resource) -> bool:
    if isinstance(blocked, Subnet):
        return address.network_id == blocked.network_id and blocked.covers(address.name)
    return address.network_id == blocked.id
