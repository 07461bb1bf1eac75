"""Makes and edits trunks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._engine.run import Run
from ..port.record import PortSpec
from .record import Subport, Trunk, trunk_ref


class CreateTrunk(NamedTuple):
    spec: PortSpec
    name: str

    def apply(self, run: Run) -> None:
        subports = [subport._asdict() for subport in _subports(self.spec.subports or (), run)]
        body = {
            "name": self.name,
            "description": str(run.mark),
            "port_id": run.id_of(self.spec.ref),
            "sub_ports": subports,
        }
        with run.creating(Trunk):
            run.record(trunk_ref(self.spec.ref), run.cloud.neutron.trunks.create(body))


class EditTrunk(NamedTuple):
    trunk: Trunk
    add: Sequence[PortSpec]
    remove: Sequence[Subport]

    def apply(self, run: Run) -> None:
        neutron, added = run.cloud.neutron, _subports(self.add, run)

        def undo() -> None:
            for now in neutron.trunks.owned(id=[self.trunk.id]):
                back = [item for item in self.remove if item not in now.subports]
                neutron.edit_subports(self.trunk.id, back, [item.port_id for item in added if item in now.subports])

        run.undo.append(undo)
        neutron.edit_subports(self.trunk.id, added, [item.port_id for item in self.remove])


def _subports(specs: Sequence[PortSpec], run: Run) -> list[Subport]:
    return [Subport(run.id_of(spec.ref), spec.segmentation_type, spec.segmentation_id or 0) for spec in specs]
