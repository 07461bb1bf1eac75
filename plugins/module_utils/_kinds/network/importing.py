"""Declares the networks and routers that only the imported servers use."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from ipaddress import ip_network

from ..._importing.contents import ProjectContents
from ..._importing.naming import Names, References, Shared, given, short
from ..._model.marks import Mark
from ..._model.resource import Json, is_uuid
from ..port.record import FixedIp
from ..router.record import Interface, Route, Router, StaticRoute
from .record import Network, Subnet
from .taken import TakenTopology


class NetworkEntries:
    def __init__(self, project: ProjectContents, mark: Mark, port_ids: Collection[str]) -> None:
        """`port_ids` are those of the ports that become ours."""
        self._project, seen, taken = project, project.seen, TakenTopology(project, port_ids)
        network_ids, self._router_ids = {n.id for n in taken.networks}, {router.id for router in taken.routers}
        subnets = [subnet for subnet in seen.all(Subnet) if subnet.network_id in network_ids]
        self.networks = Names(mark, project.networks, taken.networks, "network")
        self.subnets = Names(mark, project.subnets, subnets, "subnet")
        self.routers = Names(mark, seen.all(Router), taken.routers, "router")
        self._pools = References(project.subnet_pools)
        self._interfaces = [
            interface
            for interface in seen.all(Interface)
            if (is_ours := interface.router_id in self._router_ids) or interface.network_id in network_ids
            if taken.is_declarable(interface, on_our_router=is_ours)
        ]
        # Of what is declared within an entry.
        self.part_ids = {part.id for part in (*subnets, *self._interfaces)}

    def declared(self) -> Iterator[Shared]:
        yield from (Shared("managed_networks", network, self._network(network)) for network in self.networks.ours)
        yield from (Shared("managed_routers", router, self._router(router)) for router in self.routers.ours)

    def _network(self, network: Network) -> Json:
        settings = {"port_security_enabled": None if network.port_security_enabled else False}
        subnets = [self._subnet(subnet) for subnet in self.subnets.ours if subnet.network_id == network.id]
        return given(
            {
                **self.networks.identity(network),
                "mtu": network.settings.get("mtu") or None,
                **settings,
                "dns_domain": network.settings.get("dns_domain") or None,
                "subnets": subnets,
            }
        )

    def _subnet(self, subnet: Subnet) -> Json:
        """Without what Neutron would choose by itself."""
        cidr, settings = ip_network(subnet.cidr), subnet.settings
        gateway = cidr.network_address + (cidr.version == 4)
        usual = {
            "gateway_ip": str(gateway),
            "allocation_pools": [{"start": str(gateway + 1), "end": str(cidr.broadcast_address - (cidr.version == 4))}],
            "enable_dhcp": True,
        }
        unusual = {key: value or False for key, value in settings.items() if key in usual and value != usual[key]}
        # Neutron's own pools would follow the gateway.
        if unusual.keys() & {"allocation_pools", "gateway_ip"}:
            unusual["allocation_pools"] = settings["allocation_pools"]
        rest = {
            key: settings.get(key) or None
            for key in ("dns_nameservers", "host_routes", "ipv6_address_mode", "ipv6_ra_mode")
        }
        borrowed = (
            i.router_id for i in self._interfaces if subnet.id in i.subnet_ids and i.router_id not in self._router_ids
        )
        rest |= {
            "subnet_pool": self._pools[pool] if is_uuid(pool := settings.get("subnetpool_id") or "") else None,
            "router": next((self.routers[key] for key in borrowed), None),
        }
        return given({**self.subnets.identity(subnet), "cidr": subnet.cidr, **unusual, **rest})

    def _router(self, router: Router) -> Json:
        joins = (self._join(i.fixed_ips[0]) for i in self._interfaces if i.router_id == router.id)
        return given(
            {
                **self.routers.identity(router),
                "external_network": next((self.networks[key] for key in router.external_network_ids), None),
                "subnets": [short(join, "subnet") for join in sorted(joins, key=lambda join: join["subnet"])],
                "routes": [route._asdict() for route in router.routes if self._is_ours(router, route)] or None,
            }
        )

    def _join(self, fixed: FixedIp) -> Json:
        subnet = self._project.seen.get(Subnet, fixed.subnet_id)
        is_gateway = subnet and subnet.settings.get("gateway_ip") == fixed.ip_address
        return given({"subnet": self.subnets[fixed.subnet_id], "ip_address": None if is_gateway else fixed.ip_address})

    def _is_ours(self, router: Router, route: Route) -> bool:
        project = self._project
        ports = (port for port in project.neighbours if port.address_pairs) if project.kubernetes_ids else ()
        hops = (port for port in ports if any(fixed.ip_address == route.nexthop for fixed in port.fixed_ips))
        is_theirs = any(project.is_pod_range(route.destination, port) for port in hops)
        return project.may_take(
            StaticRoute.of(router, route), "Kubernetes manages it, and it goes with its next hop" * is_theirs
        )
