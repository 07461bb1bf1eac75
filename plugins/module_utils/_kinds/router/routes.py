"""Routes that others, such as Kubernetes, add to a router of ours. One through a port of ours goes with that port."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Kind, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.labels import Labels
from ..._model.marks import Mark
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..port.kind import device_blocker
from ..port.record import Port
from ..port.uses import servers_of
from .record import Router, StaticRoute


class StaticRoutes(Kind[StaticRoute]):
    """A listed one has no mark. It takes its port's when that is to go."""

    record = StaticRoute
    optional = holds_its_parent = True
    protectable = False

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[StaticRoute]:
        routers = cloud.neutron.routers.owned(description=str(Mark(deployment or "")))
        return [replace(route, mark=None) for route in _through_our_ports(cloud, routers)]

    def reread(self, reader: Reader, ids: list[str]) -> list[StaticRoute]:
        routers = reader.cloud.neutron.routers.owned(id=sorted({key.partition(" ")[0] for key in ids}))
        return list(_through_our_ports(reader.cloud, routers))

    def read_users(self, reader: Reader, resources: Sequence[StaticRoute], reasons: Reasons) -> Users:
        ports = reader.cloud.neutron.ports.owned(id=sorted({route.port_id or "" for route in resources}))
        return Users([*ports, *servers_of(reader, ports)])

    def blockers(self, resources: Sequence[StaticRoute], reasons: Reasons, state: CloudState) -> Blockers:
        for route in resources:
            port = state.get(Port, route.port_id)
            if port and (port.id not in state.leaving or device_blocker(port, state)):
                yield route.id, Blocker("in_use", f"leads through {port}, which stays", (port,))

    def delete(self, cloud: Cloud, resource: StaticRoute) -> None:
        cloud.neutron.edit_routes(resource.router_id, (), [resource.route])

    def relabel(self, cloud: Cloud, resource: StaticRoute, labels: Labels) -> StaticRoute:
        raise NotImplementedError


def _through_our_ports(cloud: Cloud, routers: Sequence[Router]) -> Iterator[StaticRoute]:
    """Each with the mark of its next hop, which is of the router's deployment and on one of its subnets."""
    routers = [router for router in routers if router.mark and router.others_routes]
    hops = sorted({f"ip_address={route.nexthop}" for router in routers for route in router.others_routes})
    interfaces, ports = together(
        lambda: cloud.neutron.interfaces.visible(device_id=[router.id for router in routers]),
        lambda: cloud.neutron.ports.owned(fixed_ips=hops),
    )
    for router in routers:
        joined = {key for interface in interfaces if interface.router_id == router.id for key in interface.subnet_ids}
        ours = (port for port in ports if port.mark and port.mark.shared == router.mark)
        by_address = {f.ip_address: port for port in ours for f in port.fixed_ips if f.subnet_id in joined}
        for route in router.others_routes:
            if port := by_address.get(route.nexthop):
                yield replace(StaticRoute.of(router, route), mark=port.mark, port_id=port.id)


def routes_through(state: CloudState, going: Iterable[Resource]) -> list[StaticRoute]:
    return [replace(route, mark=port.mark) for port in going for route in state.on(StaticRoute, port.id)]
