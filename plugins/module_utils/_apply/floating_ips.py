"""Makes floating IPs, and moves them."""

from __future__ import annotations

from .._base.errors import CloudError
from .._model.addresses import leading_address
from .._model.records import FloatingIp, Server
from .._model.spec import PortSpec, floating_ip_ref
from .boot import addressed_port
from .run import Run


def create_address(spec: PortSpec, network_id: str, subnet_id: str | None, run: Run) -> None:
    body = {"floating_network_id": network_id, "description": str(run.mark), **_target(spec, run)}
    body |= {"subnet_id": subnet_id} if subnet_id else {}
    with run.creating(FloatingIp):
        run.record(floating_ip_ref(spec.ref), run.cloud.neutron.floating_ips.create(body))


def link(spec: PortSpec, address: FloatingIp, run: Run) -> None:
    table, target = run.cloud.neutron.floating_ips, _target(spec, run)

    def undo() -> None:
        if table.owned(id=[address.id], port_id=target["port_id"]):
            table.update(address.id, {"port_id": None})

    # Neutron would silently take it from a port that someone gave it to since we looked.
    for now in table.owned(id=[address.id]):
        if now.port_id not in {None, target["port_id"]}:
            raise CloudError(f"{address.name} is in use on port {now.port_id}")
    run.undo.append(undo)
    table.update(address.id, target)


def unlink(address: FloatingIp, run: Run) -> None:
    table = run.cloud.neutron.floating_ips

    def undo() -> None:
        if any(not now.port_id for now in table.owned(id=[address.id])):
            table.update(address.id, {"port_id": address.port_id, "fixed_ip_address": address.fixed_address})

    if table.owned(id=[address.id], port_id=address.port_id):
        run.undo.append(undo)
        table.update(address.id, {"port_id": None})


def _target(spec: PortSpec, run: Run) -> dict[str, str]:
    port = addressed_port(spec, run)
    server = run.observation.get(Server, run.server_id)
    address = leading_address(port, spec.fixed_ips, server.manifest.address if server else "")
    if not address or ":" in address:
        raise CloudError("the port has no IPv4 address")
    return {"port_id": port.id, "fixed_ip_address": address}
