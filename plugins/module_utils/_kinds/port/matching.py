"""Decides which of an instance's ports answers which declared port, so that an edit replaces as few as it can."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from .addresses import assign
from .record import Port, PortSpec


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
