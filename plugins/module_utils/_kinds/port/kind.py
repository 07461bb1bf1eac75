"""How ports are listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import Conflict
from ..._cloud.client import Cloud
from ..._cloud.neutron import Table
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.blocker import Blocker
from ..._model.state import CloudState
from ..server.record import Server
from ..trunk.record import Trunk
from .record import SUBPORT_OWNER, Port
from .uses import forwarded_to, servers_of, uses_at_stake


class Ports(NeutronKind[Port]):
    record = Port

    def table(self, cloud: Cloud) -> Table[Port]:
        return cloud.neutron.ports

    def read_users(self, reader: Reader, resources: Sequence[Port], reasons: Reasons) -> Users:
        users = [*reader.cloud.neutron.trunks.owned(), *servers_of(reader, resources)]
        return Users(users, uses_at_stake(reader, resources, reasons, resources))

    def blockers(self, resources: Sequence[Port], reasons: Reasons, state: CloudState) -> Blockers:
        trunks = {port_id: trunk for trunk in state.staying(Trunk) for port_id in trunk.port_ids}
        for port in resources:
            yield port.id, device_blocker(port, state)
            if trunk := trunks.get(port.id):
                yield port.id, Blocker("in_trunk", f"belongs to {trunk}", (trunk,))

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
    if port.host and (blocker := bare_metal_blocker(port)):
        return blocker
    if not port.server_id:
        device = f"{port.device_owner} {port.device_id}".strip()
        is_used = device and not (port.bound_by_nova or port.device_owner == SUBPORT_OWNER)
        return Blocker("infrastructure", f"is used by the device {device}") if is_used else None
    if port.server_id in state.deleted:
        return None
    if port.server_id in state.gone:
        return plugged_in(port)
    server = state.get(Server, port.server_id) or Server(id=port.server_id, status="UNKNOWN")
    if server.status == "UNKNOWN":
        return Blocker("server_unproven", f"names server {server.id}, which may still exist: {server.fault}")
    return Blocker("server_exists", f"is attached to {server}, which is {server.status}", (server,))


def bare_metal_blocker(port: Port) -> Blocker | None:
    """Ironic without Nova binds a port to its node, and names no device."""
    if port.vnic_type != "baremetal" or port.device_id or port.host == "":
        return None
    node = f"is bound to the bare metal node {port.host}" if port.host else "may be bound to a bare metal node"
    return Blocker("in_use", node)


def plugged_in(port: Port) -> Blocker | None:
    """Nova answers 404 for a server that the token may not see, too."""
    cause = f"is ACTIVE, so server {port.server_id} may be in another project or region"
    return Blocker("server_unproven", cause) if port.status == "ACTIVE" else None
