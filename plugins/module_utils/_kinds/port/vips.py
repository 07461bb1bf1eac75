"""The one rule for what a VIP is: an address that another port of its network lists as an allowed pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from ..._model.state import CloudState
from .record import Port


class Pairing(NamedTuple):
    """An allowed pair that covers a port's address, with all that list it. The port itself may be among those."""

    address: str
    allowed: IPv4Network | IPv6Network
    listers: Sequence[Port]

    @property
    def is_exact(self) -> bool:
        return self.allowed.num_addresses == 1


def allowed_by(port: Port) -> list[IPv4Network | IPv6Network]:
    """/0 only turns off the address check, and says nothing of a VIP."""
    return [allowed for pair in port.address_pairs if (allowed := ip_network(pair.ip_address, strict=False)).prefixlen]


class Vips:
    """An index of these ports' allowed pairs. A lookup takes no longer for many ports than for few."""

    def __init__(self, ports: Iterable[Port]) -> None:
        self._listers: dict[tuple[str, IPv4Network | IPv6Network], list[Port]] = defaultdict(list)
        self._sizes: dict[tuple[str, int], set[int]] = defaultdict(set)
        for port in ports:
            for allowed in allowed_by(port):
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
