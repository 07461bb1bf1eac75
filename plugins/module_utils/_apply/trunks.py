"""Makes and edits trunks."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.records import Subport, Trunk
from .._model.spec import PortSpec, trunk_ref
from .run import Run


def create_trunk(spec: PortSpec, name: str, run: Run) -> None:
    subports = [subport._asdict() for subport in _subports(spec.subports or (), run)]
    body = {"name": name, "description": str(run.mark), "port_id": run.id_of(spec.ref), "sub_ports": subports}
    with run.creating(Trunk):
        run.record(trunk_ref(spec.ref), run.cloud.neutron.trunks.create(body))


def edit_trunk(trunk: Trunk, add: Sequence[PortSpec], remove: Sequence[Subport], run: Run) -> None:
    neutron, added = run.cloud.neutron, _subports(add, run)

    def undo() -> None:
        for now in neutron.trunks.owned(id=[trunk.id]):
            back = [item for item in remove if item not in now.subports]
            neutron.edit_subports(trunk.id, back, [item.port_id for item in added if item in now.subports])

    run.undo.append(undo)
    neutron.edit_subports(trunk.id, added, [item.port_id for item in remove])


def _subports(specs: Sequence[PortSpec], run: Run) -> list[Subport]:
    return [Subport(run.id_of(spec.ref), spec.segmentation_type, spec.segmentation_id or 0) for spec in specs]
