"""How trunks are listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._base.budget import pause
from ..._base.errors import CloudError
from ..._base.polling import POLL_SECONDS
from ..._cloud.client import Cloud
from ..._cloud.neutron import Table
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.state import CloudState
from ..port.kind import device_blocker
from ..port.record import Port
from ..port.uses import ports_beneath, servers_of, uses_at_stake
from ..server.kind import reclaim
from .record import Trunk


class Trunks(NeutronKind[Trunk]):
    record = Trunk

    def table(self, cloud: Cloud) -> Table[Trunk]:
        return cloud.neutron.trunks

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Trunk]:
        """All, since anyone's may hold a port of ours."""
        return self.table(cloud).owned()

    def read_users(self, reader: Reader, resources: Sequence[Trunk], reasons: Reasons) -> Users:
        ports = ports_beneath(reader, resources, reasons)
        return Users([*ports, *servers_of(reader, ports)], uses_at_stake(reader, resources, reasons, ports))

    def blockers(self, resources: Sequence[Trunk], reasons: Reasons, state: CloudState) -> Blockers:
        for trunk in resources:
            parent = state.get(Port, trunk.port_id)
            if parent and parent.id not in reasons[trunk.id].serving and (blocker := device_blocker(parent, state)):
                yield trunk.id, replace(blocker, detail=f"has a parent port that {blocker.detail}")

    def loosen(self, reader: Reader, resource: Trunk) -> None:
        """Open vSwitch lets no trunk go while its parent is bound to a host, which can outlast the server."""
        neutron, nova = reader.cloud.neutron, reader.cloud.nova
        for parent in neutron.ports.owned(id=[resource.port_id]):
            server_id = parent.server_id or ""
            if server_id in reader.deleted and (server := nova.server(server_id)):
                if server.status == "SOFT_DELETED":
                    reclaim(reader, server_id)
                    while (server := nova.server(server_id)) and server.status != "ERROR":
                        pause(POLL_SECONDS, f"waiting for {server} to go")
            elif not server_id or server_id in reader.deleted | reader.gone:
                if parent.host is None and server_id:
                    raise CloudError(f"its parent {parent} is still bound to a host, which only an admin can undo")
                if parent.host and parent.status != "ACTIVE":
                    neutron.ports.update(parent.id, {"binding:host_id": None}, parent.revision)
