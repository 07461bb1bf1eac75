"""Declares the networks and routers that only the imported servers use."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from ipaddress import ip_network

from ..._importing.contents import ProjectContents
from ..._importing.naming import Names, Shared, given
from ..._model.marks import Mark
from ..._model.resource import Json
from ..floating_ip.record import FloatingIp
from ..port.record import CLOUDS_OWN, ROUTER_OWNERS
from ..router.record import Interface, Router
from .record import Network, Subnet


class NetworkEntries:
    def __init__(self, project: ProjectContents, mark: Mark, port_ids: Collection[str]) -> None:
        """`port_ids` are those of the ports that become ours."""
        self._is_free = is_free = project.is_free
        self._seen = seen = project.seen
        users = [port for port in project.neighbours if port.device_owner not in CLOUDS_OWN]
        interfaces = [Interface.of(port) for port in users if port.device_owner in ROUTER_OWNERS]
        used = {port.network_id for port in users if port.id in port_ids}
        used -= {
            port.network_id for port in users if port.id not in port_ids and port.device_owner not in ROUTER_OWNERS
        }
        used -= {i.network_id for i in interfaces if not self._can_be_declared(i)}
        used -= {s.network_id for s in project.subnets if not (is_free(s) and seen.get(Subnet, s.id))}
        networks = [
            n for n in seen.all(Network) if n.id in used and is_free(n) and not (n.shared or n.external or n.routed)
        ]
        networks = [network for network in networks if network.id not in project.shared_ids]
        subnets = [subnet for subnet in seen.all(Subnet) if subnet.network_id in {network.id for network in networks}]
        self.networks = Names(mark, project.networks, networks, "network")
        self.subnets = Names(mark, project.subnets, subnets, "subnet")
        ours = {subnet.id for subnet in subnets}
        self._joined = {key: i.router_id for i in interfaces for key in i.subnet_ids & ours}
        others = {i.router_id for i in seen.all(Interface) if not i.subnet_ids <= ours}
        others.update(a.router_id or "" for a in seen.all(FloatingIp) if a.port_id not in port_ids)
        routers = [r for r in seen.all(Router) if r.id in {*self._joined.values()} - others and is_free(r)]
        self.routers = Names(mark, seen.all(Router), routers, "router")

    def _can_be_declared(self, interface: Interface) -> bool:
        """It is as we would make it: on one subnet, with the gateway's address."""
        subnet = self._seen.get(Subnet, interface.fixed_ips[0].subnet_id) if len(interface.fixed_ips) == 1 else None
        is_gateway = subnet and subnet.settings.get("gateway_ip") == interface.fixed_ips[0].ip_address
        return bool(is_gateway and self._is_free(interface) and self._seen.get(Router, interface.router_id))

    def declared(self) -> Iterator[Shared]:
        yield from (Shared("managed_networks", network, self._network(network)) for network in self.networks.ours)
        yield from (Shared("managed_routers", router, self._router(router)) for router in self.routers.ours)

    def _network(self, network: Network) -> Json:
        settings = {"port_security_enabled": None if network.port_security_enabled else False}
        subnets = [self._subnet(subnet) for subnet in self.subnets.ours if subnet.network_id == network.id]
        return given(
            {
                **self.networks.identity(network),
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
        if "allocation_pools" in unusual:
            unusual["allocation_pools"] = settings["allocation_pools"]
        rest = {
            key: settings.get(key) or None
            for key in ("dns_nameservers", "host_routes", "ipv6_address_mode", "ipv6_ra_mode")
        }
        router_id = self._joined.get(subnet.id)
        is_borrowed = router_id and all(router.id != router_id for router in self.routers.ours)
        router = self.routers[router_id] if router_id and is_borrowed else None
        return given({**self.subnets.identity(subnet), "cidr": subnet.cidr, **unusual, **rest, "router": router})

    def _router(self, router: Router) -> Json:
        return given(
            {
                **self.routers.identity(router),
                "external_network": next((self.networks[key] for key in router.external_network_ids), None),
                "subnets": sorted(
                    self.subnets[key] for key, router_id in self._joined.items() if router_id == router.id
                ),
                "routes": [route._asdict() for route in router.routes] or None,
            }
        )
