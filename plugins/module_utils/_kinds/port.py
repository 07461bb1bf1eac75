"""Ports."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from .._base.errors import Conflict
from .._model.records import SUBPORT_OWNER, Port, Server, Trunk
from .._model.snapshot import Hold, Snapshot
from .base import Grounds, Holds, NeutronKind, Surroundings
from .lookout import Lookout
from .port_uses import forwarded_to

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table


class Ports(NeutronKind[Port]):
    record = Port

    def table(self, cloud: Cloud) -> Table[Port]:
        return cloud.neutron.ports

    def surroundings(self, look: Lookout, doomed: Sequence[Port], serving: Collection[str]) -> Surroundings:
        return Surroundings([*look.cloud.neutron.trunks.owned(), *look.servers_of(doomed)])

    def holds(self, doomed: Sequence[Port], grounds: Grounds, snapshot: Snapshot) -> Holds:
        trunks = {port_id: trunk for trunk in snapshot.staying(Trunk) for port_id in trunk.port_ids}
        for port in doomed:
            yield port.id, device_hold(port, snapshot)
            if trunk := trunks.get(port.id):
                yield port.id, Hold("in_trunk", f"belongs to {trunk}", (trunk,))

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


def device_hold(port: Port, snapshot: Snapshot) -> Hold | None:
    return _own_device_hold(port, snapshot) or snapshot.port_uses.get(port.id)


def _own_device_hold(port: Port, snapshot: Snapshot) -> Hold | None:
    if port.host and (hold := bare_metal_hold(port)):
        return hold
    if not port.server_id:
        device = f"{port.device_owner} {port.device_id}".strip()
        is_used = device and not (port.bound_by_nova or port.device_owner == SUBPORT_OWNER)
        return Hold("infrastructure", f"is used by the device {device}") if is_used else None
    if port.server_id in snapshot.seen_going:
        return None
    if port.server_id in snapshot.unknown_to_nova:
        return plugged_in(port)
    server = snapshot.get(Server, port.server_id) or Server(id=port.server_id, status="UNKNOWN")
    if server.status == "UNKNOWN":
        return Hold("server_unproven", f"names server {server.id}, which may still exist: {server.fault}")
    return Hold("server_exists", f"is attached to {server}, which is {server.status}", (server,))


def bare_metal_hold(port: Port) -> Hold | None:
    """Ironic without Nova binds a port to its node, and names no device."""
    if port.vnic_type != "baremetal" or port.device_id or port.host == "":
        return None
    node = f"is bound to the bare metal node {port.host}" if port.host else "may be bound to a bare metal node"
    return Hold("in_use", node)


def plugged_in(port: Port) -> Hold | None:
    """Nova answers 404 for a server that the token may not see, too."""
    cause = f"is ACTIVE, so server {port.server_id} may be in another project or region"
    return Hold("server_unproven", cause) if port.status == "ACTIVE" else None
