"""Reads the options of managed networks, their subnets, and managed routers."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_interface, ip_network
from itertools import combinations
from typing import Any

from .._kinds.network.record import NetworkSpec, SubnetSpec
from .._kinds.router.record import Route, RouterSpec
from .._model.marks import Mark
from .._model.resource import Json
from .ports import as_tuple, dns_domain, or_false, read_address
from .reading import Options, boolean, choice, integer, list_of, text, texts
from .shared import read_identity, read_list, refuse_namesakes

MAX_SUBNETS = 64
MAX_ROUTES = 100
MAX_POOLS = 1000
_MODES = ("slaac", "dhcpv6-stateless", "dhcpv6-stateful")
_MIN_IPV6_MTU = 1280


def read_managed_networks(options: Options, mark: Mark) -> tuple[NetworkSpec, ...] | None:
    networks = read_list(options, "managed_networks", "network", _network, mark)
    subnets = [subnet for network in networks or () for subnet in network.subnets or ()]
    refuse_namesakes(options, "managed_networks", "subnet", subnets, mark)
    return networks


def read_managed_routers(options: Options, mark: Mark) -> tuple[RouterSpec, ...] | None:
    return read_list(options, "managed_routers", "router", _router, mark)


def _given(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if value is not None}


def _network(options: Options) -> NetworkSpec:
    settings = {
        "mtu": options.get("mtu", integer(68, 65535)),
        "port_security_enabled": options.get("port_security_enabled", boolean),
        "dns_domain": options.get("dns_domain", or_false(dns_domain)),
    }
    subnets = options.sections("subnets", _subnet, limit=MAX_SUBNETS, named=True)
    ranges = [ip_network(subnet.settings["cidr"]) for subnet in subnets or () if "cidr" in subnet.settings]
    for first, second in combinations(ranges, 2):
        if first.version == second.version and first.overlaps(second):
            options.complain("subnets", f"{first} overlaps {second}")
    network = NetworkSpec(**read_identity(options), settings=_given(settings), subnets=as_tuple(subnets))
    if any(cidr.version == 6 for cidr in ranges) and network.settings.get("mtu", _MIN_IPV6_MTU) < _MIN_IPV6_MTU:
        options.complain("mtu", f"IPv6 needs at least {_MIN_IPV6_MTU}")
    return network


def _subnet(options: Options) -> SubnetSpec:
    cidr, pool = options.get("cidr", _cidr), options.get("subnet_pool", text)
    if not (options.given("cidr") or pool):
        options.complain("cidr", "give this or subnet_pool")
    pools, routes = options.sections("allocation_pools", _pool, limit=MAX_POOLS), _routes(options, "host_routes")
    settings = _given(
        {
            "cidr": cidr and str(cidr),
            "prefixlen": options.get("prefix_length", integer(1, 128)),
            "gateway_ip": options.get("gateway_ip", or_false(read_address)),
            "allocation_pools": pools and sorted(pools, key=lambda item: sorted(item.items())),
            "enable_dhcp": options.get("enable_dhcp", boolean),
            "dns_nameservers": options.get("dns_nameservers", list_of(read_address)),
            "host_routes": None if routes is None else [route._asdict() for route in routes],
            **{key: options.get(key, choice(*_MODES)) for key in ("ipv6_address_mode", "ipv6_ra_mode")},
        }
    )
    if settings.get("gateway_ip") == "":
        settings["gateway_ip"] = None
    if "prefixlen" in settings and (cidr or not pool):
        options.complain("prefix_length", "needs subnet_pool, and cannot be combined with cidr")
    if cidr:
        _check_addresses(options, cidr, settings)
    elif not options.given("cidr") and (settings.get("gateway_ip") or pools):
        options.complain("cidr", "is required beside gateway_ip and allocation_pools")
    _check_modes(options, cidr, settings)
    return SubnetSpec(
        **read_identity(options), settings=settings, subnet_pool=pool, router=options.get("router", or_false(text))
    )


def _cidr(value: Any) -> IPv4Network | IPv6Network:
    written = text(value)
    try:
        meant = ip_interface(written)
    except ValueError:
        raise ValueError(f"{written!r} is not a CIDR such as 10.7.0.0/24") from None
    if "/" not in written:
        raise ValueError(f"{written!r} lacks the length of its prefix, such as /24")
    if meant.ip != meant.network.network_address:
        raise ValueError(f"{written} is an address; its network is {meant.network}")
    return meant.network


def _pool(options: Options) -> dict[str, str]:
    for key in ("start", "end"):
        options.require(key)
    return {key: options.get(key, read_address, "") for key in ("start", "end")}


def _routes(options: Options, key: str) -> tuple[Route, ...] | None:
    def read(route: Options) -> Route:
        for field in Route._fields:
            route.require(field)
        destination, nexthop = route.get("destination", _cidr), route.get("nexthop", read_address, "")
        if destination and nexthop and destination.version != ip_address(nexthop).version:
            route.complain("nexthop", f"{nexthop} is not IPv{destination.version}, as {destination} is")
        return Route(str(destination), nexthop)

    routes = options.sections(key, read, limit=MAX_ROUTES)
    return None if routes is None else tuple(sorted(set(routes)))


def _check_addresses(options: Options, cidr: IPv4Network | IPv6Network, settings: Mapping[str, Any]) -> None:
    def is_usable(address: str) -> bool:
        ends = {cidr.network_address, cidr.broadcast_address} if cidr.version == 4 and cidr.prefixlen < 31 else set()
        return ip_address(address) in cidr and ip_address(address) not in ends

    gateway = settings.get("gateway_ip", str(cidr.network_address + (cidr.version == 4)))
    if settings.get("gateway_ip") and not is_usable(gateway):
        options.complain("gateway_ip", f"{gateway} is outside the usable addresses of {cidr}")
    spans: list[range] = []
    for pool in (pool for pool in settings.get("allocation_pools", ()) if all(pool.values())):
        words, span = (
            f"{pool['start']} to {pool['end']}",
            range(int(ip_address(pool["start"])), int(ip_address(pool["end"])) + 1),
        )
        if not (all(map(is_usable, pool.values())) and span):
            options.complain(
                "allocation_pools", f"{words} is outside the usable addresses of {cidr}, or runs backwards"
            )
        elif gateway and int(ip_address(gateway)) in span:
            options.complain("allocation_pools", f"{words} holds the gateway, {gateway}")
        elif any(span.start in other or other.start in span for other in spans):
            options.complain("allocation_pools", f"{words} overlaps another")
        spans.append(span)
    for route in settings.get("host_routes", ()):
        if route["nexthop"] and ip_address(route["nexthop"]).version != cidr.version:
            options.complain("host_routes", f"{route['nexthop']} is not IPv{cidr.version}, as the subnet is")
    if settings.get("enable_dhcp", True) and cidr.num_addresses < 4:
        options.complain("cidr", f"{cidr} is too small for DHCP; give enable_dhcp: false")


def _check_modes(options: Options, cidr: IPv4Network | IPv6Network | None, settings: Mapping[str, Any]) -> None:
    modes = {key: settings[key] for key in ("ipv6_address_mode", "ipv6_ra_mode") if key in settings}
    for key, mode in modes.items():
        if cidr and cidr.version == 4:
            options.complain(key, f"needs an IPv6 subnet, and {cidr} is not one")
        elif cidr and mode != "dhcpv6-stateful" and cidr.prefixlen != 64:
            options.complain(key, f"{mode} needs a /64")
        elif len(set(modes.values())) > 1 or settings.get("enable_dhcp") is False:
            options.complain(key, "the two modes have to be the same, and need enable_dhcp")


def _router(options: Options) -> RouterSpec:
    return RouterSpec(
        **read_identity(options),
        external_network=options.get("external_network", or_false(text)),
        subnets=as_tuple(options.get("subnets", texts)),
        routes=_routes(options, "routes"),
    )
