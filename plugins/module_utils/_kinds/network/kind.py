"""How networks and subnets are listed and deleted."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._cloud.neutron import Table
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.blocker import MAX_HOLDERS_NAMED
from ..._model.naming import managed_ref
from ..._model.resource import Json, R, Resource
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.request import Request
from ..._planning.shared_kind import SharedKind
from ..port.record import ROUTER_OWNERS
from ..port.uses import servers_of
from ..router.record import Interface
from .options import MANAGED_NETWORKS
from .plan import plan_networks
from .record import Network, Subnet
from .topology import topology_blockers


class TopologyKind(NeutronKind[R], SharedKind[R]):
    """Networks, subnets, routers and interfaces, which block each other."""

    judged_whole = True

    def is_needed(self, request: Request) -> bool:
        return request.managed_networks is not None or request.managed_routers is not None

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        """All, since anyone's may be joined, adopted or in the way."""
        return self.table(cloud).owned()

    def read_users(self, reader: Reader, resources: Sequence[R], reasons: Reasons) -> Users:
        neutron, project = reader.cloud.neutron, {"project_id": sorted({resource.project_id for resource in resources})}
        networks, subnets, routers, interfaces = together(
            *(
                lambda table=table: table.visible(**project)
                for table in (neutron.networks, neutron.subnets, neutron.routers)
            ),
            lambda: neutron.interfaces.visible(device_owner=ROUTER_OWNERS, **project),
        )
        affected = {r.network_id for r in (*subnets, *interfaces) if r.id in reader.leaving}
        affected.update(network.id for network in networks if network.id in reader.leaving)
        gateways = {i.router_id for i in interfaces if i.id in reader.leaving and i.router_id}
        gateways.update(router.id for router in routers if router.id in reader.leaving)
        ports, *others = together(
            lambda: neutron.ports.visible(network_id=sorted(affected)),
            lambda: neutron.subnets.visible(network_id=sorted(affected)),
            lambda: neutron.interfaces.visible(device_id=sorted(gateways), device_owner=ROUTER_OWNERS),
            lambda: neutron.floating_ips.visible(router_id=sorted(gateways)),
        )
        named = islice((port for port in ports if port.server_id and port.id not in reader.leaving), MAX_HOLDERS_NAMED)
        users: list[Resource] = [Interface.of(port) if port.device_owner in ROUTER_OWNERS else port for port in ports]
        return Users([*networks, *subnets, *routers, *interfaces, *users, *chain(*others), *servers_of(reader, named)])

    def blockers(self, resources: Sequence[R], reasons: Reasons, state: CloudState) -> Blockers:
        found = topology_blockers(state)
        return ((resource.id, found.get(resource.id)) for resource in resources)


class Subnets(TopologyKind[Subnet]):
    record = Subnet

    def table(self, cloud: Cloud) -> Table[Subnet]:
        return cloud.neutron.subnets


class Networks(TopologyKind[Network]):
    record = Network
    option = MANAGED_NETWORKS

    def table(self, cloud: Cloud) -> Table[Network]:
        return cloud.neutron.networks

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
