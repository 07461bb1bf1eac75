"""The options of managed networks and their subnets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network
from itertools import combinations
from typing import Any

from ..._model.marks import Mark
from ..._schema import addresses
from ..._schema.addresses import Prefix, address, dns_domain
from ..._schema.common import IDENTITY, SHARED_PROTECT, SharedOption, namesakes, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, take
from ..._schema.values import boolean, choice, integer, list_of, or_false, text
from ..router.record import Route
from .record import NetworkSpec, SubnetSpec

_MIN_IPV6_MTU = 1280


def _route(options: Options, parsed: Parsed) -> Route:
    destination, nexthop = parsed["destination"], parsed["nexthop"]
    if destination.version != ip_address(nexthop).version:
        options.complain("nexthop", f"{nexthop} is not IPv{destination.version}, as {destination} is")
    return Route(str(destination), nexthop)


_OF_ROUTE = declare(
    Option("destination", addresses.cidr, "A CIDR.", required=True),
    Option("nexthop", address, "An address.", required=True),
)
ROUTES = SectionList(Section(_OF_ROUTE, _route), limit=100, finish=lambda routes: tuple(sorted(set(routes))))
_OF_POOL = declare(
    Option("start", address, "The first.", required=True),
    Option("end", address, "The last.", required=True),
)
_POOLS = SectionList(
    Section(_OF_POOL, lambda _, parsed: parsed),
    limit=1000,
    finish=lambda pools: sorted(pools, key=lambda pool: sorted(pool.items())),
)
_MODE = choice("slaac", "dhcpv6-stateless", "dhcpv6-stateful")
_OF_SUBNET = IDENTITY | declare(
    replace(SHARED_PROTECT, description="By default that of its network."),
    Option("cidr", addresses.cidr.then(str), "The range. Required, unless C(subnet_pool) is given."),
    Option("subnet_pool", text, "The pool to take the range from, by name or ID."),
    Option("prefix_length", integer(1, 128), "The size of a range from the pool. By default the pool's."),
    Option("gateway_ip", or_false(address), "The gateway's address, by default the first. V(false) means none."),
    Option("allocation_pools", _POOLS, "The addresses that Neutron may choose from."),
    Option("enable_dhcp", boolean, "Whether it has DHCP."),
    Option("dns_nameservers", list_of(address).then(list), "The name servers' addresses, in order."),
    Option("host_routes", ROUTES, "The routes that DHCP gives."),
    Option("ipv6_address_mode", _MODE, "How ports get their IPv6 addresses."),
    Option("ipv6_ra_mode", _MODE, "What a router of Neutron's advertises."),
    Option(
        "router",
        or_false(text),
        "A router to join, managed or anyone's. Only the interface is then ours. V(false) removes ours.",
    ),
)


def _subnet(options: Options, parsed: Parsed) -> SubnetSpec:
    fields = take(parsed, *IDENTITY, "subnet_pool", "router")
    # The rest goes to Neutron, in its words.
    settings = {"prefixlen" if key == "prefix_length" else key: value for key, value in parsed.items()}
    if settings.get("gateway_ip") == "":
        settings["gateway_ip"] = None
    if "host_routes" in settings:
        settings["host_routes"] = [route._asdict() for route in settings["host_routes"]]
    cidr = ip_network(settings["cidr"]) if "cidr" in settings else None
    if not (options.given("cidr") or "subnet_pool" in fields):
        options.complain("cidr", "give this or subnet_pool")
    if "prefixlen" in settings and (cidr or "subnet_pool" not in fields):
        options.complain("prefix_length", "needs subnet_pool, and cannot be combined with cidr")
    if cidr:
        _check_addresses(options, cidr, settings)
    elif not options.given("cidr") and (settings.get("gateway_ip") or settings.get("allocation_pools")):
        options.complain("cidr", "is required beside gateway_ip and allocation_pools")
    _check_modes(options, cidr, settings)
    return SubnetSpec(**fields, settings=settings)


def _check_addresses(options: Options, cidr: Prefix, settings: Mapping[str, Any]) -> None:
    def is_usable(written: str) -> bool:
        ends = {cidr.network_address, cidr.broadcast_address} if cidr.version == 4 and cidr.prefixlen < 31 else set()
        return ip_address(written) in cidr and ip_address(written) not in ends

    gateway = settings.get("gateway_ip", str(cidr.network_address + (cidr.version == 4)))
    if settings.get("gateway_ip") and not is_usable(gateway):
        options.complain("gateway_ip", f"{gateway} is outside the usable addresses of {cidr}")
    spans: list[range] = []
    for pool in settings.get("allocation_pools", ()):
        words = f"{pool['start']} to {pool['end']}"
        span = range(int(ip_address(pool["start"])), int(ip_address(pool["end"])) + 1)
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
        if ip_address(route["nexthop"]).version != cidr.version:
            options.complain("host_routes", f"{route['nexthop']} is not IPv{cidr.version}, as the subnet is")
    if settings.get("enable_dhcp", True) and cidr.num_addresses < 4:
        options.complain("cidr", f"{cidr} is too small for DHCP; give enable_dhcp: false")


def _check_modes(options: Options, cidr: Prefix | None, settings: Mapping[str, Any]) -> None:
    modes = {key: settings[key] for key in ("ipv6_address_mode", "ipv6_ra_mode") if key in settings}
    for key, mode in modes.items():
        if cidr and cidr.version == 4:
            options.complain(key, f"needs an IPv6 subnet, and {cidr} is not one")
        elif cidr and mode != "dhcpv6-stateful" and cidr.prefixlen != 64:
            options.complain(key, f"{mode} needs a /64")
        elif len(set(modes.values())) > 1 or settings.get("enable_dhcp") is False:
            options.complain(key, "the two modes have to be the same, and need enable_dhcp")


_OF_NETWORK = IDENTITY | declare(
    Option("mtu", integer(68, 65535), "The MTU."),
    Option("port_security_enabled", boolean, "Whether new ports have port security."),
    Option("dns_domain", or_false(dns_domain), "The DNS domain. V(false) clears it."),
    Option(
        "subnets",
        SectionList(Section(_OF_SUBNET, _subnet), limit=64, named=True),
        "Its subnets. A different network, range, pool or IPv6 mode is drift.",
    ),
)


def _network(options: Options, parsed: Parsed) -> NetworkSpec:
    network = NetworkSpec(**take(parsed, *IDENTITY, "subnets"), settings=parsed)
    ranges = [ip_network(subnet.settings["cidr"]) for subnet in network.subnets or () if "cidr" in subnet.settings]
    for first, second in combinations(ranges, 2):
        if first.overlaps(second):
            options.complain("subnets", f"{first} overlaps {second}")
    if any(cidr.version == 6 for cidr in ranges) and network.settings.get("mtu", _MIN_IPV6_MTU) < _MIN_IPV6_MTU:
        options.complain("mtu", f"IPv6 needs at least {_MIN_IPV6_MTU}")
    return network


class _Networks(SharedOption):
    """A subnet's name is unique among those of all the networks."""

    def conflicts(self, specs: Sequence[NetworkSpec], mark: Mark) -> Iterator[str]:
        yield from super().conflicts(specs, mark)
        yield from namesakes("subnet", [subnet for network in specs for subnet in network.subnets or ()], mark)


MANAGED_NETWORKS = _Networks(
    "managed_networks",
    shared_list(Section(_OF_NETWORK, _network, shorthand="name")),
    """Networks of the deployment. Ports name them, and their subnets, as they name any other. One goes only by
    O(prune), or by the rollback of the run that made it.""",
    noun="network",
    returns=("subnets", "subnets[].cidr", "subnets[].gateway_ip"),
    since="1.1.0",
)
