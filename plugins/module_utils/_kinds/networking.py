"""Router interfaces, routers, subnets and networks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from .._base.parallel import together
from .._model.infrastructure import Interface, Network, Router, Subnet, with_promised_marks
from .._model.records import ROUTER_OWNERS, Resource
from .._model.snapshot import MAX_HOLDERS_NAMED, Snapshot
from .base import Grounds, Holds, NeutronKind, R, Surroundings
from .fabric import fabric_holds
from .lookout import Lookout

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table


class _Fabric(NeutronKind[R]):
    judged_whole = True
    optional = True

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        """All, since anyone's may be joined, adopted or in the way."""
        return self.table(cloud).owned()

    def surroundings(self, look: Lookout, doomed: Sequence[R], serving: Collection[str]) -> Surroundings:
        neutron, project = look.cloud.neutron, {"project_id": sorted({resource.project_id for resource in doomed})}
        networks, subnets, routers, interfaces = together(
            *(
                lambda table=table: table.visible(**project)
                for table in (neutron.networks, neutron.subnets, neutron.routers)
            ),
            lambda: neutron.interfaces.visible(device_owner=ROUTER_OWNERS, **project),
        )
        affected = {r.network_id for r in (*subnets, *interfaces) if r.id in look.leaving}
        affected.update(network.id for network in networks if network.id in look.leaving)
        gateways = {i.router_id for i in interfaces if i.id in look.leaving and i.router_id}
        gateways.update(router.id for router in routers if router.id in look.leaving)
        ports, *others = together(
            lambda: neutron.ports.visible(network_id=sorted(affected)),
            lambda: neutron.subnets.visible(network_id=sorted(affected)),
            lambda: neutron.interfaces.visible(device_id=sorted(gateways), device_owner=ROUTER_OWNERS),
            lambda: neutron.floating_ips.visible(router_id=sorted(gateways)),
        )
        named = islice((port for port in ports if port.server_id and port.id not in look.leaving), MAX_HOLDERS_NAMED)
        users: list[Resource] = [Interface.of(port) if port.device_owner in ROUTER_OWNERS else port for port in ports]
        return Surroundings(
            [*networks, *subnets, *routers, *interfaces, *users, *chain(*others), *look.servers_of(named)]
        )

    def holds(self, doomed: Sequence[R], grounds: Grounds, snapshot: Snapshot) -> Holds:
        found = fabric_holds(snapshot)
        return ((resource.id, found.get(resource.id)) for resource in doomed)


class Interfaces(_Fabric[Interface]):
    record = Interface

    def table(self, cloud: Cloud) -> Table[Interface]:
        return cloud.neutron.interfaces

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Interface]:
        return self.table(cloud).owned(device_owner=ROUTER_OWNERS)

    def reread(self, look: Lookout, ids: list[str]) -> list[Interface]:
        neutron, found = look.cloud.neutron, super().reread(look, ids)
        unmarked = [interface for interface in found if interface.router_id and not interface.description]
        routers = neutron.routers.visible(id=sorted({interface.router_id for interface in unmarked}))
        subnets = neutron.subnets.visible(id=sorted({key for interface in unmarked for key in interface.subnet_ids}))
        return with_promised_marks(found, [*routers, *subnets])

    def delete(self, cloud: Cloud, resource: Interface) -> None:
        neutron = cloud.neutron
        routers = neutron.routers.visible(id=[resource.router_id] if resource.router_id else [])
        if not routers:
            return super().delete(cloud, resource)
        # Neutron refuses while a route leads through it.
        subnets = neutron.subnets.visible(id=sorted(resource.subnet_ids) if routers[0].own_routes else [])
        if routes := [route for route in routers[0].own_routes if any(s.covers(route.nexthop) for s in subnets)]:
            neutron.edit_routes(resource.router_id, (), routes)
        return neutron.remove_interface(resource.router_id, resource.id)

    def quota(self, resource: Interface) -> dict[str, int]:
        return {"ports": 1}


class Routers(_Fabric[Router]):
    record = Router

    def table(self, cloud: Cloud) -> Table[Router]:
        return cloud.neutron.routers

    def delete(self, cloud: Cloud, resource: Router) -> None:
        # Without If-Match: Neutron takes the gateway off first, and then trips over its own new revision.
        cloud.neutron.routers.delete(resource.id)


class Subnets(_Fabric[Subnet]):
    record = Subnet

    def table(self, cloud: Cloud) -> Table[Subnet]:
        return cloud.neutron.subnets


class Networks(_Fabric[Network]):
    record = Network

    def table(self, cloud: Cloud) -> Table[Network]:
        return cloud.neutron.networks
