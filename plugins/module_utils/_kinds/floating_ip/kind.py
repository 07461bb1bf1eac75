"""How floating IPs are listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Sequence

from ..._cloud.client import Cloud
from ..._cloud.neutron import Table
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.blocker import Blocker
from ..._model.marks import PORT_TAG
from ..._model.resource import Json
from ..._model.state import CloudState
from ..port.kind import device_blocker
from ..port.record import Port
from ..port.uses import ports_beneath, servers_of, uses_at_stake
from ..port.vips import Vips
from .record import FloatingIp


class FloatingIps(NeutronKind[FloatingIp]):
    record = FloatingIp

    def table(self, cloud: Cloud) -> Table[FloatingIp]:
        return cloud.neutron.floating_ips

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[FloatingIp]:
        """All, since anyone's may be on a port of ours."""
        return self.table(cloud).owned()

    def read_users(self, reader: Reader, resources: Sequence[FloatingIp], reasons: Reasons) -> Users:
        ports = ports_beneath(reader, resources, reasons)
        networks = [port.network_id for port in ports if port.id not in reader.leaving]
        users = [*reader.cloud.neutron.ports.visible(network_id=networks), *ports, *servers_of(reader, ports)]
        return Users(users, uses_at_stake(reader, resources, reasons, ports))

    def blocker_since(self, seen: FloatingIp, now: FloatingIp) -> Blocker | None:
        is_moved = now.port_id not in {None, seen.port_id}
        return Blocker("in_use", f"was moved to port {now.port_id} while it was being examined") if is_moved else None

    def blockers(self, resources: Sequence[FloatingIp], reasons: Reasons, state: CloudState) -> Blockers:
        vips = Vips(state.staying(Port))
        for address in resources:
            if address.forwards_ports:
                yield address.id, Blocker("in_use", "forwards ports")
            if not address.port_id or address.port_id in reasons[address.id].serving:
                continue
            port = state.get(Port, address.port_id)
            if port is None:
                yield address.id, Blocker("in_use", f"points at port {address.port_id}, which cannot be seen")
            elif device := device_blocker(port, state):
                yield address.id, Blocker("in_use", f"points at {port}, which {device.detail}", (port,))
            elif port.id not in state.leaving:
                yield address.id, misplaced(address, port)
                if vips.has(port):
                    yield address.id, Blocker("in_use", f"points at {port}, which stays", (port,))

    def _update(self, cloud: Cloud, resource: FloatingIp, fields: Json) -> FloatingIp:
        """Older clouds take an update without the port as the wish to leave it."""
        now = next(iter(self.table(cloud).owned(id=[resource.id])), resource)
        link = {"port_id": now.port_id, "fixed_ip_address": now.fixed_address} if now.port_id else {}
        return super()._update(cloud, resource, {**link, **fields})


def misplaced(address: FloatingIp, port: Port) -> Blocker | None:
    """For a port that stays: the address stays too, unless we put it there."""
    if not address.mark:
        return Blocker("in_use", f"points at {port}, which stays", (port,))
    if port.mark == address.mark or PORT_TAG + port.id in address.tags:
        return None
    advice = "disassociate it to have it released, or clear its description to make it yours"
    return Blocker("in_use", f"points at {port}, where nothing says that we put it; {advice}", (port,))
