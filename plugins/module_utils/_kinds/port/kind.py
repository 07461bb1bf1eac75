"""How ports are listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._base.errors import Conflict
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence, held_by_server
from ..._orphans.swept_kind import SweptKind
from ..floating_ip.record import FloatingIp
from ..server.record import Server
from ..trunk.record import Trunk
from .record import BY_NEUTRON, ROUTER_OWNERS, SUBPORT_OWNER, Port
from .restoring import PortRestorer
from .uses import Vips, forwarded_to, servers_of, uses_at_stake, vips_of

# By the beginning of the device owner. These only word the reason: an owner that is not listed is kept as well.
_OWNERS = {
    "network:dhcp": "DHCP",
    "network:distributed": "the metadata service",
    "network:floatingip": "a floating IP",
    "network:": "a router",
    "Octavia": "a load balancer",
    "ovn-lb": "a load balancer",
    "manila": "a share",
    "baremetal": "a bare metal node",
    "compute:": "a container",
}


class Ports(NeutronKind[Port], SweptKind[Port]):
    record = Port
    table_name = "ports"
    restorer = PortRestorer()

    def read_users(self, reader: Reader, resources: Sequence[Port], reasons: Reasons) -> Users:
        users = [*reader.cloud.neutron.trunks.owned(), *servers_of(reader, resources)]
        return Users(users, uses_at_stake(reader, resources, reasons, resources))

    def blockers(self, resources: Sequence[Port], reasons: Reasons, state: CloudState) -> Blockers:
        trunks = {port_id: trunk for trunk in state.staying(Trunk) for port_id in trunk.port_ids}
        for port in resources:
            yield port.id, device_blocker(port, state)
            if trunk := trunks.get(port.id):
                yield port.id, Blocker("in_trunk", f"belongs to {trunk}, which stays", (trunk,))

    def is_selectable(self, resource: Port, keys: Collection[str], *, server_gone: bool) -> bool:
        if "project_gone" in keys or "blocking" in keys:
            return resource.device_owner not in BY_NEUTRON
        return bool(keys) or resource.device_owner not in ROUTER_OWNERS

    def orphan_blockers(self, resources: Sequence[Port], evidence: Evidence) -> Blockers:
        everyones, staying = evidence.derived(vips_of), Vips(evidence.staying(Port))
        for port in resources:
            yield port.id, _own_device_blocker(port, evidence)
            # Only an admin sees the host. Without it, a port of ours is judged by its instance.
            yield port.id, None if port.mark else _bare_metal_blocker(port)
            if port.status == "ACTIVE" and port.device_owner != SUBPORT_OWNER:
                yield port.id, Blocker("in_use", "is ACTIVE, so something is plugged in")
            # A range counts only while the port that lists it stays.
            exact = (pairing for pairing in everyones.pairings(port) if pairing.is_exact)
            for address, allowed, listers in (*exact, *staying.pairings(port)):
                if other := next((lister for lister in listers if lister.id != port.id), None):
                    what = f"the address {address}" if allowed.num_addresses == 1 else f"an address in {allowed}"
                    yield port.id, Blocker("vip", f"has {what}, an allowed pair of {other}", (other,))
            addresses = () if port.mark else evidence.on(FloatingIp, port.id)
            yield from ((port.id, pointed_at_by(one)) for one in addresses if one.id not in evidence.leaving)

    def why_unused(self, resource: Port, port: Port | None) -> tuple[str, str]:
        return "unattached", "has no device, and nothing refers to it"

    def particulars(self, resource: Port, evidence: Evidence) -> str:
        network = evidence.network_label(resource.network_id)
        return f"{', '.join(resource.addresses) or 'no address'} on {network}"

    def delete(self, cloud: Cloud, resource: Port) -> None:
        # Its server is proven gone, but a member may not delete a port that still names one.
        port = cloud.neutron.unbind(resource) if resource.bound_by_nova else resource
        try:
            super().delete(cloud, port)
        except Conflict as error:
            if error.status != 412 or not _is_refused_for_a_forwarding(cloud, port):
                raise
            cloud.neutron.ports.delete(port.id)


def _is_refused_for_a_forwarding(cloud: Cloud, port: Port) -> bool:
    """An instance takes its forwardings along. Neutron deletes them first, and trips over its own new revision."""
    if not (port.mark and port.mark.instance) or all(key != port.id for key, _ in forwarded_to(cloud, [port])):
        return False
    return all(now.revision == port.revision for now in cloud.neutron.ports.visible(id=[port.id]))


def device_blocker(port: Port, state: CloudState) -> Blocker | None:
    return _own_device_blocker(port, state) or state.uses.get(port.id)


def _own_device_blocker(port: Port, state: CloudState) -> Blocker | None:
    if port.id in state.deleted:
        return None
    if port.host and (blocker := _bare_metal_blocker(port)):
        return blocker
    if not port.server_id:
        device = f"{port.device_owner} {port.device_id}".strip()
        is_used = device and not (port.bound_by_nova or port.device_owner == SUBPORT_OWNER)
        user = next((user for key, user in _OWNERS.items() if port.device_owner.startswith(key)), "an unknown device")
        return Blocker("infrastructure", f"is used by {user} ({device})") if is_used else None
    if port.server_id in state.deleted:
        return None
    if port.server_id in state.gone:
        # Nova answers 404 for a server that the token may not see, too.
        cause = f"is ACTIVE, so server {port.server_id} may be in another project or region"
        return Blocker("server_unproven", cause) if port.status == "ACTIVE" else None
    server = state.get(Server, port.server_id) or Server(id=port.server_id, status="UNKNOWN")
    if server.status == "UNKNOWN":
        cause = server.fault or "its cell is down"
        return Blocker("server_unproven", f"names server {server.id}, which may still exist: {cause}")
    return held_by_server("is attached to", server)


def _bare_metal_blocker(port: Port) -> Blocker | None:
    """Ironic without Nova binds a port to its node, and names no device."""
    if port.vnic_type != "baremetal" or port.device_id or port.host == "":
        return None
    node = f"is bound to the bare metal node {port.host}" if port.host else "may be bound to a bare metal node"
    return Blocker("in_use", node)


def pointed_at_by(address: FloatingIp) -> Blocker:
    return Blocker("vip", f"is the target of {address}, which stays", (address,))
