"""Which networks and routers an import takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from ..._importing.contents import ProjectContents
from ..floating_ip.record import FloatingIp
from ..port.record import CLOUDS_OWN, ROUTER_OWNERS, Port
from ..router.record import Interface, Router
from .record import Network, Subnet


class TakenTopology:
    """Each kind decides on the other, so both shrink until they agree."""

    def __init__(self, project: ProjectContents, port_ids: Collection[str]) -> None:
        self._project, self._seen, self._port_ids = project, project.seen, port_ids
        self._users: dict[str, list[Port]] = defaultdict(list)
        for port in (port for port in project.neighbours if port.device_owner not in CLOUDS_OWN):
            self._users[port.network_id].append(port)
        self._interfaces: dict[str, list[Interface]] = defaultdict(list)
        for interface in self._seen.all(Interface):
            self._interfaces[interface.router_id].append(interface)
        networks, routers = self._seen.all(Network), self._seen.all(Router)
        while True:
            self.networks = [n for n in networks if self._may_take_network(n, {router.id for router in routers})]
            self.routers = [r for r in routers if self._may_take_router(r, {network.id for network in self.networks})]
            self._drop_the_unconnected()
            if (len(networks), len(routers)) == (len(self.networks), len(self.routers)):
                break
            networks, routers = self.networks, self.routers

    def is_declarable(self, interface: Interface, *, on_our_router: bool) -> bool:
        """It is on one subnet. A borrowed router is joined only at the gateway."""
        subnet = self._seen.get(Subnet, interface.fixed_ips[0].subnet_id) if len(interface.fixed_ips) == 1 else None
        is_gateway = subnet and subnet.settings.get("gateway_ip") == interface.fixed_ips[0].ip_address
        is_free = self._project.is_free(interface) and self._seen.get(Router, interface.router_id)
        return bool(subnet and is_free and (is_gateway or (on_our_router and not subnet.automatic)))

    def _may_take_network(self, network: Network, router_ids: Collection[str]) -> bool:
        project, obstacle = self._project, None
        subnets = (subnet for subnet in project.subnets if subnet.network_id == network.id)
        if network.shared or network.external or network.id in project.shared_ids:
            obstacle = "it is shared with another project, so it is only borrowed"
        elif network.routed:
            obstacle = "it has segments, which a declaration cannot describe"
        elif subnet := next((s for s in subnets if not (project.is_free(s) and self._seen.get(Subnet, s.id))), None):
            obstacle = f"its {subnet} is not ours to take"

        def is_ours(port: Port) -> bool:
            if port.device_owner in ROUTER_OWNERS:
                return self.is_declarable(Interface.of(port), on_our_router=port.device_id in router_ids)
            return port.id in self._port_ids

        others = (f"{port} uses it too" for port in self._users[network.id] if not is_ours(port))
        return project.may_take(network, obstacle, next(others, None))

    def _may_take_router(self, router: Router, network_ids: Collection[str]) -> bool:
        seen = self._seen
        doubts = [
            f"it also joins {seen.get(Network, i.network_id) or Network(id=i.network_id)}, which is not managed"
            if i.network_id not in network_ids
            else f"its {i} cannot be declared"
            for i in self._interfaces[router.id]
            if i.network_id not in network_ids or not self.is_declarable(i, on_our_router=True)
        ]
        addresses = (a for a in seen.all(FloatingIp) if a.router_id == router.id and a.port_id not in self._port_ids)
        doubts += [f"{address} goes through it too" for address in addresses]
        return self._project.may_take(router, doubt=next(iter(doubts), None))

    def _drop_the_unconnected(self) -> None:
        """What no port of ours is on belongs only by `include`, or in a whole project through a router."""
        project = self._project
        ours = {
            *project.included,
            *(key for key, users in self._users.items() if any(p.id in self._port_ids for p in users)),
        }
        candidates = {resource.id for resource in (*self.networks, *self.routers)}
        links = {
            (i.network_id, i.router_id) for i in self._seen.all(Interface) if {i.network_id, i.router_id} <= candidates
        }
        links |= {(router, network) for network, router in links if project.is_whole or router in project.included}
        while more := {other for key, other in links if key in ours} - ours:
            ours |= more
        self.networks = [network for network in self.networks if network.id in ours]
        self.routers = [router for router in self.routers if router.id in ours]
