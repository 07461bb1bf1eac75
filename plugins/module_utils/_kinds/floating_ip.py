"""Floating IPs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING

from .._model.marks import PORT_TAG
from .._model.records import FloatingIp, Json, Port
from .._model.snapshot import Hold, Snapshot
from .base import Grounds, Holds, NeutronKind, Surroundings
from .lookout import Lookout
from .port import device_hold

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table


class Addresses(NeutronKind[FloatingIp]):
    record = FloatingIp

    def table(self, cloud: Cloud) -> Table[FloatingIp]:
        return cloud.neutron.floating_ips

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[FloatingIp]:
        """All, since anyone's may be on a port of ours."""
        return self.table(cloud).owned()

    def surroundings(self, look: Lookout, doomed: Sequence[FloatingIp], serving: Collection[str]) -> Surroundings:
        ports = look.ports_beneath(doomed, serving)
        networks = [port.network_id for port in ports if port.id not in look.leaving]
        return Surroundings([*look.cloud.neutron.ports.visible(network_id=networks), *ports, *look.servers_of(ports)])

    def holds(self, doomed: Sequence[FloatingIp], grounds: Grounds, snapshot: Snapshot) -> Holds:
        listers = [port for port in snapshot.staying(Port) if port.address_pairs]
        for address in doomed:
            if address.forwards_ports:
                yield address.id, Hold("in_use", "forwards ports")
            if not address.port_id or address.port_id in grounds[address.id].serving:
                continue
            port = snapshot.get(Port, address.port_id)
            if port is None:
                yield address.id, Hold("in_use", f"points at port {address.port_id}, which cannot be seen")
            elif device := device_hold(port, snapshot):
                yield address.id, Hold("in_use", f"points at {port}, which {device.detail}", (port,))
            elif port.id not in snapshot.leaving:
                yield address.id, misplaced(address, port)
                if any(_is_vip_of(port, lister) for lister in listers):
                    yield address.id, Hold("in_use", f"points at {port}, which stays", (port,))

    def _update(self, cloud: Cloud, resource: FloatingIp, fields: Json) -> FloatingIp:
        """Older clouds take an update without the port as the wish to leave it."""
        now = next(iter(self.table(cloud).owned(id=[resource.id])), resource)
        link = {"port_id": now.port_id, "fixed_ip_address": now.fixed_address} if now.port_id else {}
        return super()._update(cloud, resource, {**link, **fields})


def misplaced(address: FloatingIp, port: Port) -> Hold | None:
    """For a port that stays: the address stays too, unless we put it there."""
    if not address.mark:
        return Hold("in_use", f"points at {port}, which stays", (port,))
    if port.mark == address.mark or PORT_TAG + port.id in address.tags:
        return None
    advice = "disassociate it to have it released, or clear its description to make it yours"
    return Hold("in_use", f"points at {port}, where nothing says that we put it; {advice}", (port,))


def _is_vip_of(port: Port, lister: Port) -> bool:
    """A range says nothing of a port of ours, and /0 only turns off the address check."""
    allowed = (ip_network(pair.ip_address, strict=False) for pair in lister.address_pairs)
    telling = [prefix for prefix in allowed if prefix.num_addresses == 1 or (prefix.prefixlen and not port.mark)]
    is_neighbour = lister.id != port.id and lister.network_id == port.network_id
    return is_neighbour and any(ip_address(fixed.ip_address) in p for p in telling for fixed in port.fixed_ips)
