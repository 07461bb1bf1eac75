"""Trunks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .._base.budget import pause
from .._base.errors import CloudError
from .._base.polling import POLL_SECONDS
from .._model.records import Port, Trunk
from .._model.snapshot import Snapshot
from .base import Grounds, Holds, NeutronKind, Surroundings
from .lookout import Lookout
from .port import device_hold

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table


class Trunks(NeutronKind[Trunk]):
    record = Trunk

    def table(self, cloud: Cloud) -> Table[Trunk]:
        return cloud.neutron.trunks

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Trunk]:
        """All, since anyone's may hold a port of ours."""
        return self.table(cloud).owned()

    def surroundings(self, look: Lookout, doomed: Sequence[Trunk], serving: Collection[str]) -> Surroundings:
        ports = look.ports_beneath(doomed, serving)
        return Surroundings([*ports, *look.servers_of(ports)])

    def holds(self, doomed: Sequence[Trunk], grounds: Grounds, snapshot: Snapshot) -> Holds:
        for trunk in doomed:
            parent = snapshot.get(Port, trunk.port_id)
            if parent and parent.id not in grounds[trunk.id].serving and (hold := device_hold(parent, snapshot)):
                yield trunk.id, replace(hold, detail=f"has a parent port that {hold.detail}")

    def loosen(self, look: Lookout, resource: Trunk) -> None:
        """Open vSwitch lets no trunk go while its parent is bound to a host, which can outlast the server."""
        neutron, nova = look.cloud.neutron, look.cloud.nova
        for parent in neutron.ports.owned(id=[resource.port_id]):
            server_id = parent.server_id or ""
            if server_id in look.seen_going and (server := nova.server(server_id)):
                if server.status == "SOFT_DELETED":
                    look.reclaim(server_id)
                    while (server := nova.server(server_id)) and server.status != "ERROR":
                        pause(POLL_SECONDS, f"waiting for {server} to go")
            elif not server_id or server_id in look.seen_going | look.unknown_to_nova:
                if parent.host is None and server_id:
                    raise CloudError(f"its parent {parent} is still bound to a host, which only an admin can undo")
                if parent.host and parent.status != "ACTIVE":
                    neutron.ports.update(parent.id, {"binding:host_id": None}, parent.revision)
