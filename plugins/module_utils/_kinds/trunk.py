"""Trunks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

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
