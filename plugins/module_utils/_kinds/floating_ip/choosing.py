"""Which of the floating IPs that exist serves each declared one, so that an address stays where people know it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._model.marks import KEPT_FOR_TAG, Mark
from ..._planning.draft import Draft
from ..network.record import Subnet
from ..port.matching import leading_address
from ..port.plan import expected, readdressed
from ..port.record import Port, PortSpec
from .operations import WantedAddress
from .record import FloatingIp, floating_ip_ref


class AddressChoice:
    """`within` has the IDs of the ports that we may rearrange."""

    def __init__(self, plan: Draft, ports: Sequence[PortSpec], within: Collection[str]) -> None:
        self._plan, self._within = plan, within
        self.wanted = [
            WantedAddress(port, spec, floating_ip_ref(port.ref, index))
            for port in ports
            for index, spec in enumerate(port.floating_ips)
        ]
        # The borrowed addresses that an earlier run put in place.
        self.recorded = plan.manifest.floating_ips if plan.server else []
        named = {wanted.spec.address for wanted in self.wanted}
        ours = [address for address in plan.marked(FloatingIp) if address.id not in named]
        # One of ours that someone pointed at their own port is theirs to use, and is left there.
        self.spare = [address for address in ours if not address.port_id or address.port_id in within]
        own_ports = {port.id for port in plan.marked(Port)}
        self.moved = [address for address in ours if address.port_id not in own_ports and address not in self.spare]
        self.chosen: dict[str, FloatingIp] = {}
        # Those that name their fixed address choose first.
        waiting = sorted(self.wanted, key=lambda wanted: not wanted.spec.fixed_ip_address)
        for choose in (self._borrowed, self._in_place, self._on_its_port, self._kept_for_it, self._any_spare):
            for wanted in waiting:
                if wanted.ref not in self.chosen and (address := choose(wanted)):
                    self.chosen[wanted.ref] = plan.existing[wanted.ref] = address
                    self.spare = [other for other in self.spare if other.id != address.id]

    def _borrowed(self, wanted: WantedAddress) -> FloatingIp | None:
        if not wanted.spec.address:
            return None
        address = self._plan.find(FloatingIp, wanted.spec.address) or FloatingIp(id="", name=wanted.spec.address)
        if address.port_id and address.port_id not in self._within:
            advice = "free it in an earlier task"
            self._plan.complain(wanted.ref, f"{address.name} is in use on port {address.port_id}; {advice}")
        return address

    def _in_place(self, wanted: WantedAddress) -> FloatingIp | None:
        """Even someone else's, since Neutron allows no second one from the same network."""
        taken = {*(address.id for address in self.chosen.values()), *self.recorded}
        on_port = self._plan.state.on(FloatingIp, expected(self._plan, wanted.port).id)
        fitting = (address for address in on_port if address.id not in taken and leads_as_declared(address, wanted))
        target = self.fixed_address(wanted)
        return self.first(wanted, sorted(fitting, key=lambda address: address.fixed_address != target))

    def _on_its_port(self, wanted: WantedAddress) -> FloatingIp | None:
        """Or on the port of the same name that its port succeeds."""
        name = expected(self._plan, wanted.port).name
        return self.first(
            wanted, [a for a in self.spare if (old := self._plan.find(Port, a.port_id)) and old.name == name]
        )

    def _kept_for_it(self, wanted: WantedAddress) -> FloatingIp | None:
        return self.first(wanted, [address for address in self.spare if kept_for_tag(wanted) in address.tags])

    def _any_spare(self, wanted: WantedAddress) -> FloatingIp | None:
        """What is kept for one managed port goes to no other."""
        return self.first(wanted, [a for a in self.spare if self._plan.mark.instance or a.port_id or not a.keep])

    def first(self, wanted: WantedAddress, addresses: Sequence[FloatingIp]) -> FloatingIp | None:
        fitting = (address for address in addresses if address.network_id == wanted.spec.network)
        return min(fitting, key=lambda address: bool(self.subnet_missed(wanted, address)), default=None)

    def subnet_missed(self, wanted: WantedAddress, address: FloatingIp) -> Subnet | None:
        """The declared subnet, if the address is known to be outside it."""
        if not (wanted.spec.subnet and wanted.spec.network):
            return None
        catalog = self._plan.catalog
        subnet = catalog.pool_subnet(wanted.spec.subnet, catalog.network(wanted.spec.network))
        return subnet if subnet.cidr and not subnet.covers(address.name) else None

    def fixed_address(self, wanted: WantedAddress) -> str | None:
        """The one that a new floating IP would lead to, if that is known yet."""
        port = readdressed(expected(self._plan, wanted.port), wanted.port, self._plan.manifest.address)
        return wanted.spec.fixed_ip_address or leading_address(port, wanted.port.fixed_ips, self._plan.manifest.address)


def leads_as_declared(address: FloatingIp, wanted: WantedAddress) -> bool:
    """Without a fixed_ip_address any will do, but for those that the port's other floating IPs name."""
    if wanted.spec.fixed_ip_address:
        return address.fixed_address == wanted.spec.fixed_ip_address
    others = (other for other in wanted.port.floating_ips if other.network in {None, address.network_id})
    return all(other.fixed_ip_address != address.fixed_address for other in others)


def kept_for_tag(wanted: WantedAddress) -> str:
    """Without the mark in it, since a move changes that."""
    return KEPT_FOR_TAG + Mark("").fingerprint(wanted.ref)
