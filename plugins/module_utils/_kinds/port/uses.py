"""What uses a port: its server, and what the port does not show and Neutron would not refuse its deletion for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from ..._base.errors import CloudError
from ..._base.parallel import each, together
from ..._cloud.client import Cloud
from ..._cloud.neutron import MOST_IDS_IN_A_FILTER
from ..._engine.kind import Reader, Reasons
from ..._model.deletion import UNPROVEN, Blocker, MadeByThisRun, Orphan
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..router.record import Interface
from ..server.record import Server
from .record import ROUTER_OWNERS, Port

Uses = Iterator[tuple[str, Blocker]]


class Pairing(NamedTuple):
    """An allowed pair that covers a port's address, with all that list it. The port itself may be among those."""

    address: str
    allowed: IPv4Network | IPv6Network
    listers: Sequence[Port]

    @property
    def is_exact(self) -> bool:
        return self.allowed.num_addresses == 1


class Vips:
    """The one rule for what a VIP is: an address that another port of its network lists as an allowed pair.

    An index of these ports' allowed pairs. A lookup takes no longer for many ports than for few.
    """

    def __init__(self, ports: Iterable[Port]) -> None:
        self._listers: dict[tuple[str, IPv4Network | IPv6Network], list[Port]] = defaultdict(list)
        self._sizes: dict[tuple[str, int], set[int]] = defaultdict(set)
        for port in ports:
            # /0 only turns off the address check, and says nothing of a VIP.
            pairs = (ip_network(pair.ip_address, strict=False) for pair in port.address_pairs)
            for allowed in (allowed for allowed in pairs if allowed.prefixlen):
                self._listers[port.network_id, allowed].append(port)
                self._sizes[port.network_id, allowed.version].add(allowed.prefixlen)

    def pairings(self, port: Port) -> Iterator[Pairing]:
        """A range says nothing of a port of ours."""
        for _, address in port.fixed_ips:
            for size in self._sizes.get((port.network_id, 6 if ":" in address else 4), ()):
                allowed = ip_network((address, size), strict=False)
                pairing = Pairing(address, allowed, self._listers.get((port.network_id, allowed), ()))
                if pairing.listers and (pairing.is_exact or not port.mark):
                    yield pairing

    def has(self, port: Port) -> bool:
        return any(lister.id != port.id for pairing in self.pairings(port) for lister in pairing.listers)


def vips_of(state: CloudState) -> Vips:
    return Vips(state.all(Port))


def ports_beneath(reader: Reader, resources: Iterable[Resource], reasons: Reasons) -> list[Port]:
    """The ports that these are on, but for those that may lose them."""
    serving = {key for reason in reasons.values() for key in reason.serving}
    return reader.cloud.neutron.ports.visible(id=sorted({r.attached_to for r in resources if r.attached_to} - serving))


def servers_of(reader: Reader, ports: Iterable[Port]) -> list[Server]:
    def look_up(server_id: str) -> Server | None:
        try:
            server = reader.cloud.nova.server(server_id)
        except CloudError as error:
            return Server(id=server_id, status="UNKNOWN", fault=str(error))
        if server is None:
            reader.gone.add(server_id)
        return server

    ids = {port.server_id for port in ports if port.server_id} - reader.deleted - reader.gone
    return list(filter(None, each(look_up, sorted(ids), reader.cloud.concurrency)))


def uses_at_stake(
    reader: Reader, resources: Iterable[Resource], reasons: Reasons, ports: Iterable[Port]
) -> dict[str, Blocker]:
    """Of the ports among these or beneath them, but for what goes with its instance or is rolled back."""
    at_stake = {
        getattr(r, "port_id", r.id)
        for r in resources
        if isinstance(reasons[r.id], Orphan)
        or not ((r.mark and r.mark.instance) or isinstance(reasons[r.id], MadeByThisRun))
    }
    project = reader.cloud.neutron.other
    deleted = [project.id] if project and project.is_gone else []
    return read_uses(reader.cloud, [port for port in ports if port.id in at_stake], deleted)


def read_uses(cloud: Cloud, ports: Sequence[Port], deleted_projects: Collection[str] = ()) -> dict[str, Blocker]:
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
    return {key: blocker for found in reversed(together(*lookups)) for key, blocker in found if key in asked}


def _attempt(
    doubt: str, lookup: Callable[[Cloud, Sequence[Port]], Uses], cloud: Cloud, ports: Sequence[Port]
) -> list[tuple[str, Blocker]]:
    try:
        return list(lookup(cloud, ports))
    except CloudError as error:
        return [(port.id, Blocker(UNPROVEN, f"{doubt}: {error}")) for port in ports]


def _vips(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    try:
        balancers = cloud.octavia.balancers_on({port.network_id for port in ports})
    except CloudError as error:
        if error.status != 403:
            raise
        # Many clouds give Octavia only to some users. The others must still get rid of what we made.
        advice = "ask for a role that reads load balancers, such as load-balancer_observer, or delete it by hand"
        refusal = Blocker(UNPROVEN, f"may be the VIP of a load balancer, and Octavia answered 403; {advice}")
        # Octavia gives a VIP a group of its own, which the project cannot read.
        groups = sorted({key for port in ports if port.mark for key in port.security_groups})
        readable = {group.id for group in cloud.neutron.groups.visible(id=groups)}
        yield from ((port.id, refusal) for port in ports if not (port.mark and readable >= {*port.security_groups}))
        return
    for balancer in balancers:
        yield balancer.vip_port_id, Blocker("vip", f"is the VIP of {balancer}", (balancer,))


def forwarded_to(cloud: Cloud, ports: Sequence[Port]) -> Uses:
    if not cloud.neutron.supports("floating-ip-port-forwarding"):
        return
    scope = {"project_id": sorted({port.project_id for port in ports})}
    if cloud.transport.login.is_admin:  # who sees the forwardings from other projects' addresses too
        scope = {"router_id": sorted({interface.router_id for interface in _interfaces(cloud, ports)} - {""})}
    for port_id, address in cloud.neutron.forwardings(**scope):
        yield port_id, Blocker("in_use", f"is the target of a port forwarding of {address}", (address,))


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
                yield port.id, Blocker("vip", f"is the next hop of a route of {router}", (router,))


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
                yield port.id, Blocker("vip", f"is a gateway or name server of {user}", (user,))


def _interfaces(cloud: Cloud, ports: Sequence[Port]) -> list[Interface]:
    """Of the routers on their networks."""
    networks = {port.network_id for port in ports}
    # A longer filter would take several requests.
    only = {"network_id": sorted(networks)} if len(networks) <= MOST_IDS_IN_A_FILTER else {}
    return [
        one
        for one in cloud.neutron.interfaces.visible(device_owner=ROUTER_OWNERS, **only)
        if one.network_id in networks
    ]
