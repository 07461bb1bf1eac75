"""Uses of a port that the port does not show, and that Neutron would not refuse its deletion for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from ipaddress import ip_address
from typing import TYPE_CHECKING

from .._base.errors import CloudError
from .._base.parallel import together
from .._model.infrastructure import Interface
from .._model.records import ROUTER_OWNERS, Port
from .._model.snapshot import UNPROVEN, Hold

if TYPE_CHECKING:
    from .._cloud.client import Cloud

Uses = Iterator[tuple[str, Hold]]


def read_uses(cloud: Cloud, ports: Sequence[Port], deleted_projects: Collection[str] = ()) -> dict[str, Hold]:
    """By a port's ID, what counts on it. A lookup that fails holds the ports that it was for."""
    ports = [port for port in ports if not port.device_owner.startswith("network:")]
    # Octavia takes no port that has a device.
    unbound = [port for port in ports if not port.device_id]
    # Whoever deletes a port of ours has declared so, and a deleted project's routes go with it.
    unmarked = [port for port in unbound if not port.mark and port.project_id not in deleted_projects]
    lookups = [
        partial(_attempt, doubt, lookup, cloud, some)
        for doubt, lookup, some in (
            ("may be the VIP of a load balancer", _vips, unbound),
            ("may be the target of a port forwarding", forwarded_to, ports),
            ("may be the next hop of a route", _next_hops, unmarked),
            ("may be the gateway or name server of its subnet", _named_by_subnets, unmarked),
        )
        if some
    ]
    asked = {port.id for port in ports}
    return {key: hold for found in reversed(together(*lookups)) for key, hold in found if key in asked}


def _attempt(
    doubt: str, lookup: Callable[[Cloud, Sequence[Port]], Uses], cloud: Cloud, ports: Sequence[Port]
) -> list[tuple[str, Hold]]:
    try:
        return list(lookup(cloud, ports))
    except CloudError as error:
        return [(port.id, Hold(UNPROVEN, f"{doubt}: {error}")) for port in ports]


def _vips(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    try:
        balancers = cloud.octavia.balancers_on({port.network_id for port in ports})
    except CloudError as error:
        if error.status != 403:
            raise
        # Many clouds give Octavia only to some users. The others must still get rid of what we made.
        advice = "ask for a role that reads load balancers, such as load-balancer_observer, or delete it by hand"
        refusal = Hold(UNPROVEN, f"may be the VIP of a load balancer, and Octavia answered 403; {advice}")
        # Octavia gives a VIP a group of its own, which the project cannot read.
        groups = sorted({key for port in ports if port.mark for key in port.security_groups})
        readable = {group.id for group in cloud.neutron.groups.visible(id=groups)}
        yield from ((port.id, refusal) for port in ports if not (port.mark and readable >= {*port.security_groups}))
        return
    for balancer in balancers:
        yield balancer.vip_port_id, Hold("vip", f"is the VIP of {balancer}", (balancer,))


def forwarded_to(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    if not cloud.neutron.supports("floating-ip-port-forwarding"):
        return
    scope = {"project_id": sorted({port.project_id for port in ports})}
    if cloud.transport.login.is_admin:  # who sees the forwardings from other projects' addresses too
        scope = {"router_id": sorted({interface.router_id for interface in _interfaces(cloud, ports)} - {""})}
    for port_id, address in cloud.neutron.forwardings(**scope):
        yield port_id, Hold("in_use", f"is the target of a port forwarding of {address}", (address,))


def _next_hops(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    routers = cloud.neutron.routers.visible(project_id=sorted({port.project_id for port in ports}))
    hops = {ip_address(route.nexthop) for router in routers for route in router.routes}
    suspects = [port for port in ports if any(ip_address(fixed.ip_address) in hops for fixed in port.fixed_ips)]
    by_id = {router.id: router for router in routers}
    routes = {
        (interface.network_id, ip_address(route.nexthop)): router
        for interface in _interfaces(cloud, suspects)
        if (router := by_id.get(interface.router_id))
        for route in router.routes
    }
    for port in suspects:
        for fixed in port.fixed_ips:
            if router := routes.get((port.network_id, ip_address(fixed.ip_address))):
                yield port.id, Hold("vip", f"is the next hop of a route of {router}", (router,))


def _named_by_subnets(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    named = {}
    for subnet in cloud.neutron.subnets.visible(network_id=sorted({port.network_id for port in ports})):
        settings = subnet.settings
        hops = [route["nexthop"] for route in settings.get("host_routes") or ()]
        for address in filter(None, (settings.get("gateway_ip"), *hops, *(settings.get("dns_nameservers") or ()))):
            named[subnet.network_id, ip_address(address)] = subnet
    for port in ports:
        for fixed in port.fixed_ips:
            if user := named.get((port.network_id, ip_address(fixed.ip_address))):
                yield port.id, Hold("vip", f"is a gateway or name server of {user}", (user,))


def _interfaces(cloud: Cloud, ports: Sequence[Port]) -> list[Interface]:
    """Of the routers on their networks."""
    networks = sorted({port.network_id for port in ports})
    return cloud.neutron.interfaces.visible(network_id=networks, device_owner=ROUTER_OWNERS)
