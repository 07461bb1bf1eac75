"""Which port and address answer a declaration, so that an edit replaces as few as it can. Never by a reply's order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from ipaddress import ip_address

from .record import FixedIp, FixedIpSpec, Port, PortSpec


def match_ports(
    declared: Sequence[PortSpec],
    ports: Sequence[Port],
    unnamed: Collection[str],
    primary: tuple[str, str] | None = None,
) -> dict[str, Port]:
    """`ports` is in NIC order, and `unnamed` has the IDs of those that nobody gave a name.

    `primary` pairs the symbol of the declared primary port with the ID of the present one. Returns ports by symbol.
    """

    def pinned(spec: PortSpec, port: Port) -> bool:
        given = {fixed.ip_address for fixed in spec.fixed_ips or ()}
        return spec.mac_address == port.mac_address or any(fixed.ip_address in given for fixed in port.fixed_ips)

    def fits(spec: PortSpec, port: Port) -> bool:
        return spec.mac_address in {None, port.mac_address} and all(assign(port, spec.fixed_ips or ()))

    def stays_primary(spec: PortSpec, port: Port) -> bool:
        """An entry that is inserted before the primary one, and that any port would fit, must not take its port."""
        grows = sum(other.network == spec.network for other in declared) > sum(
            p.network_id == spec.network for p in ports
        )
        return (spec.ref, port.id) == primary and grows and not spec.name and bool(spec.fixed_ips) and fits(spec, port)

    tests: list[Callable[[PortSpec, Port], bool]] = [
        lambda spec, port: spec.name == port.name,
        pinned,
        stays_primary,
        lambda spec, port: not spec.name and port.id in unnamed and fits(spec, port),
        lambda spec, port: not spec.name and port.id in unnamed,
        # A port keeps its address when it is first given a name, or loses it.
        lambda spec, port: not spec.name or port.id in unnamed,
        # And when it is renamed, be it in the cloud or in the declaration.
        lambda spec, port: spec.mac_address in {None, port.mac_address},
    ]
    matched: dict[str, Port] = {}
    spare = list(ports)
    for test in tests:
        for spec in declared:
            if spec.ref not in matched:
                found = next((port for port in spare if port.network_id == spec.network and test(spec, port)), None)
                if found:
                    matched[spec.ref] = found
                    spare.remove(found)
    return matched


def in_order(addresses: Iterable[FixedIp]) -> list[FixedIp]:
    """IPv4 first, then lowest first."""
    return sorted(addresses, key=lambda fixed: (":" in fixed.ip_address, int(ip_address(fixed.ip_address))))


def assign(port: Port, declared: Sequence[FixedIpSpec], preferred: str = "") -> list[FixedIp | None]:
    """For each declared entry, the address of the port that satisfies it."""
    spare = sorted(in_order(port.fixed_ips), key=lambda fixed: fixed.ip_address != preferred)
    found: dict[int, FixedIp] = {}
    for index, wanted in sorted(enumerate(declared), key=lambda entry: not entry[1].ip_address):
        for fixed in spare:
            if fixed.ip_address == wanted.ip_address if wanted.ip_address else fixed.subnet_id == wanted.subnet:
                found[index] = fixed
                spare.remove(fixed)
                break
    return [found.get(index) for index in range(len(declared))]


def leading_address(port: Port, declared: Sequence[FixedIpSpec] | None = None, recorded: str = "") -> str | None:
    """The first declared address, else the one that led before, else the lowest. IPv4 comes before IPv6."""
    assigned = [fixed for fixed in assign(port, declared or (), recorded) if fixed]
    ranked = assigned or sorted(in_order(port.fixed_ips), key=lambda fixed: fixed.ip_address != recorded)
    if assigned:
        ranked.sort(key=lambda fixed: ":" in fixed.ip_address)
    return ranked[0].ip_address if ranked else None


def leading_fixed_ip(
    addresses: Iterable[FixedIp], version: int, declared: Sequence[FixedIpSpec] | None = None, recorded: str = ""
) -> FixedIp | None:
    """The same among those of one version of IP."""
    by_address = {fixed.ip_address: fixed for fixed in addresses if ip_address(fixed.ip_address).version == version}
    return by_address.get(leading_address(Port(id="", fixed_ips=(*by_address.values(),)), declared, recorded) or "")
