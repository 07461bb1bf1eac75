"""How floating IPs are listed, and what blocks their deletion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network

from ..._base.errors import tolerating
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.marks import PORT_TAG
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence
from ..._orphans.swept_kind import SweptKind
from ..dns_record.record import DnsRecord
from ..port.kind import device_blocker
from ..port.record import Port
from ..port.uses import Vips, ports_beneath, servers_of, uses_at_stake
from .record import FloatingIp
from .restoring import AddressRestorer

KEPT_ADDRESS = Blocker("kept_address", "has been set to keep")


class FloatingIps(NeutronKind[FloatingIp], SweptKind[FloatingIp]):
    record = FloatingIp
    table_name = "floating_ips"
    restorer = AddressRestorer()
    # Since anyone's may be on a port of ours.
    lists_all = True

    def read_users(self, reader: Reader, resources: Sequence[FloatingIp], reasons: Reasons) -> Users:
        ports = ports_beneath(reader, resources, reasons)
        networks = [port.network_id for port in ports if port.id not in reader.leaving]
        users = [*reader.cloud.neutron.ports.visible(network_id=networks), *ports, *servers_of(reader, ports)]
        return Users(users, uses_at_stake(reader, resources, reasons, ports))

    def blocker_since(self, seen: FloatingIp, now: FloatingIp) -> Blocker | None:
        if now.keep and not seen.keep:
            return KEPT_ADDRESS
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
                reason = device.reason if device.reason == "too_young" else "in_use"
                yield address.id, Blocker(reason, f"points at {port}, which {device.detail}", (port,))
            elif port.id not in state.leaving:
                yield address.id, _misplaced(address, port)
                if vips.has(port):
                    yield address.id, Blocker("in_use", f"points at {port}, which stays", (port,))

    def is_selectable(self, resource: FloatingIp, keys: Collection[str], *, server_gone: bool) -> bool:
        """A released address does not come back, so someone else's must be asked for in so many words."""
        is_named = not {"kind", "made_by", "project_gone"}.isdisjoint(keys)
        return bool(resource.mark) or is_named or ("blocking" in keys and server_gone)

    def read_needs(self, cloud: Cloud, resources: Sequence[FloatingIp]) -> dict[str, Blocker | None]:
        """A name that outlives its address leads to a stranger."""
        records: dict[str, list[DnsRecord]] = defaultdict(list)
        with tolerating(403):
            for record in cloud.designate.records():
                for value in record.values:
                    records[value].append(record)

        def need(address: FloatingIp) -> Blocker | None:
            # Neutron deletes the record that it keeps for the address's own dns_name.
            own = ".".join(address.settings.get(key, "") for key in ("dns_name", "dns_domain")).lower().rstrip(".")
            naming = tuple(record for record in records[address.name] if record.name != own)
            return Blocker("in_dns", f"is the address of {naming[0]}", naming) if naming else None

        return {address.id: need(address) for address in resources}

    def orphan_blockers(self, resources: Sequence[FloatingIp], evidence: Evidence) -> Blockers:
        for address in resources:
            if address.mark and address.keep and not evidence.project_gone:
                yield address.id, replace(KEPT_ADDRESS, detail="was declared with keep")
            need = evidence.needs.get(address.id)
            if need and not (need.holders and all(record.id in evidence.leaving for record in need.holders)):
                yield address.id, need

    def particulars(self, resource: FloatingIp, evidence: Evidence) -> str:
        port = evidence.port_of(resource) or resource.port_id
        return f"on {port}, at {resource.fixed_address}" if port else "on no port"

    def is_in(self, resource: FloatingIp, port: Port | None, place_id: str, cidr: str | None = None) -> bool:
        """By its own address, and not by its port's."""
        if cidr:
            return ip_address(resource.name) in ip_network(cidr)
        return place_id in {resource.network_id, *(port.security_groups if port else ())}

    def holds(self, resource: FloatingIp, blocked_id: str) -> bool:
        return resource.router_id == blocked_id

    def _update(self, cloud: Cloud, resource: FloatingIp, fields: Json) -> FloatingIp:
        """Older clouds take an update without the port as the wish to leave it."""
        now = next(iter(self.table(cloud).owned(id=[resource.id])), resource)
        link = {"port_id": now.port_id, "fixed_ip_address": now.fixed_address} if now.port_id else {}
        return super()._update(cloud, resource, {**link, **fields})


def _misplaced(address: FloatingIp, port: Port) -> Blocker | None:
    """For a port that stays: the address stays too, unless we put it there."""
    if not address.mark:
        return Blocker("in_use", f"points at {port}, which stays", (port,))
    if port.mark == address.mark or PORT_TAG + port.id in address.tags:
        return None
    advice = "disassociate it to have it released, or clear its description to make it yours"
    return Blocker("in_use", f"points at {port}, where nothing says that we put it; {advice}", (port,))
