"""Makes floating IPs, and moves them."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.errors import CloudError
from ..._engine.run import Run
from ..port.matching import leading_address
from ..port.record import PortSpec
from ..server.boot import addressed_port
from ..server.record import Server
from ..server.run import ServerRun
from .record import FloatingIp, FloatingIpSpec


class WantedAddress(NamedTuple):
    """One of the floating IPs that a port declares."""

    port: PortSpec
    spec: FloatingIpSpec
    ref: str


class CreateAddress(NamedTuple):
    wanted: WantedAddress
    network_id: str
    subnet_id: str | None

    def apply(self, run: ServerRun) -> None:
        body = {"floating_network_id": self.network_id, "description": str(run.mark), **_target(self.wanted, run)}
        body |= {"subnet_id": self.subnet_id} if self.subnet_id else {}
        with run.creating(FloatingIp):
            run.record(self.wanted.ref, run.cloud.neutron.floating_ips.create(body))


class LinkAddress(NamedTuple):
    wanted: WantedAddress
    address: FloatingIp

    def apply(self, run: ServerRun) -> None:
        table, target = run.cloud.neutron.floating_ips, _target(self.wanted, run)

        def undo() -> None:
            if table.owned(id=[self.address.id], port_id=target["port_id"]):
                table.update(self.address.id, {"port_id": None})

        # Neutron would silently take it from a port that someone gave it to since we looked.
        for now in table.owned(id=[self.address.id]):
            if now.port_id not in {None, target["port_id"]}:
                raise CloudError(f"{self.address.name} is in use on port {now.port_id}")
        run.undo.append(undo)
        table.update(self.address.id, target)


class UnlinkAddress(NamedTuple):
    address: FloatingIp

    def apply(self, run: Run) -> None:
        table = run.cloud.neutron.floating_ips

        def undo() -> None:
            if any(not now.port_id for now in table.owned(id=[self.address.id])):
                table.update(
                    self.address.id, {"port_id": self.address.port_id, "fixed_ip_address": self.address.fixed_address}
                )

        if table.owned(id=[self.address.id], port_id=self.address.port_id):
            run.undo.append(undo)
            table.update(self.address.id, {"port_id": None})


def _target(wanted: WantedAddress, run: ServerRun) -> dict[str, str]:
    port = addressed_port(wanted.port, run)
    server = run.state.get(Server, run.server_id)
    recorded = server.manifest.address if server else ""
    address = wanted.spec.fixed_ip_address or leading_address(port, wanted.port.fixed_ips, recorded)
    if not address or ":" in address:
        raise CloudError("the port has no IPv4 address")
    return {"port_id": port.id, "fixed_ip_address": address}
