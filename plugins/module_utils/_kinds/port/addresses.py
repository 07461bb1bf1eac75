"""Which of a port's addresses answers which declaration, and which is the primary one. Never by a reply's order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from ipaddress import ip_address

from .record import FixedIp, FixedIpSpec, Port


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
