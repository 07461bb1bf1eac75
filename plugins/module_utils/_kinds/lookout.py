"""The reads that several kinds need before a deletion. One that fails raises, or holds."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._base.errors import CloudError
from .._base.parallel import Once, each
from .._model.records import FloatingIp, Port, Resource, Server, Trunk

if TYPE_CHECKING:
    from .._cloud.client import Cloud


@dataclass
class Lookout:
    cloud: Cloud
    leaving: set[str]
    seen_going: set[str]
    unknown_to_nova: set[str]
    # The soft-deleted servers that we have asked Nova to delete for good.
    reclaimed: set[str] = field(default_factory=set)
    # For check mode: records as the run would have changed them by now.
    foreseen: Mapping[str, Resource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Once is enough, since Cinder itself refuses a volume that has a newer one.
        self.volume_snapshots = Once(self.cloud.cinder.snapshots)

    def reclaim(self, server_id: str) -> None:
        self.cloud.nova.reclaim(server_id)
        self.reclaimed.add(server_id)

    def ports_beneath(self, resources: Iterable[FloatingIp | Trunk], serving: Collection[str]) -> list[Port]:
        return self.cloud.neutron.ports.visible(id=sorted({r.port_id for r in resources if r.port_id} - set(serving)))

    def servers_of(self, ports: Iterable[Port]) -> list[Server]:
        ids = {port.server_id for port in ports if port.server_id} - self.seen_going - self.unknown_to_nova
        return list(filter(None, each(self._server, sorted(ids), self.cloud.concurrency)))

    def _server(self, server_id: str) -> Server | None:
        try:
            server = self.cloud.nova.server(server_id)
        except CloudError as error:
            return Server(id=server_id, status="UNKNOWN", fault=str(error))
        if server is None:
            self.unknown_to_nova.add(server_id)
        return server
