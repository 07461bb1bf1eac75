"""Plans a port's trunk, and makes or edits it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._cloud.records import Port, Subport, Trunk
from .plan import Change, Plan
from .ports import default_name, expected
from .run import Run
from .spec import PortSpec


def trunk_ref(port_ref: str) -> str:
    return f"{port_ref}.trunk"


def match_trunk(plan: Plan, spec: PortSpec, parent: Port) -> None:
    """Put the trunk of a matched port in the plan, with the subports that are as declared."""
    trunk = next(iter(plan.observation.on(Trunk, parent.id)), None)
    if trunk is None or spec.subports is None:
        return
    if trunk.mark != plan.mark:
        advice = f"; if it is, set its description to {str(plan.mark)!r}"
        plan.complain(trunk_ref(spec.ref), f"{parent} is the parent of {trunk}, which is not ours to edit{advice}")
    plan.existing[trunk_ref(spec.ref)] = trunk
    ports = {subport.segmentation_id: plan.find(Port, subport.port_id) for subport in trunk.subports}
    for subport in spec.subports:
        name = subport.name or default_name(plan, subport)
        # One that someone took out of the trunk goes back in.
        loose = (p for p in plan.marked(Port) if plan.manifest.own.get(p.id) == name and not p.device_owner)
        port = ports.get(subport.segmentation_id or 0) or next((p for p in loose if p not in ports.values()), None)
        if port and port.network_id == subport.network:
            plan.existing[subport.ref] = port
            if port.mark != plan.mark:
                plan.disown(port, name)


def plan_trunk(plan: Plan, spec: PortSpec) -> None:
    if spec.subports is None:
        return
    name = expected(plan, spec).name
    trunk = plan.find(Trunk, trunk_ref(spec.ref))
    declared = {"subports": {subport.segmentation_id: expected(plan, subport).name for subport in spec.subports}}
    if trunk is None:
        plan.needs["trunks"] += 1
        plan.add(f"trunk {name}", partial(_create, spec, name), Change.creation(Trunk, name, declared))
        return
    staying = {plan.id_of(subport.ref) for subport in spec.subports}
    ours = [item for item in trunk.subports if (port := plan.find(Port, item.port_id)) and port.mark == plan.mark]
    add = [subport for subport in spec.subports if plan.id_of(subport.ref) not in trunk.port_ids]
    remove = [item for item in ours if item.port_id not in staying]
    if add or remove:
        before = {"subports": {item.segmentation_id: plan.label(item.port_id) for item in ours}}
        plan.foresee(trunk, subports=tuple(item for item in trunk.subports if item not in remove))
        plan.add(f"trunk {name}", partial(_edit, trunk, add, remove), Change.update(trunk, before, declared))


def _subports(specs: Sequence[PortSpec], run: Run) -> list[Subport]:
    return [Subport(run.id_of(spec.ref), spec.segmentation_type, spec.segmentation_id or 0) for spec in specs]


def _create(spec: PortSpec, name: str, run: Run) -> None:
    subports = [subport._asdict() for subport in _subports(spec.subports or (), run)]
    body = {"name": name, "description": str(run.mark), "port_id": run.id_of(spec.ref), "sub_ports": subports}
    with run.creating(Trunk):
        run.record(trunk_ref(spec.ref), run.cloud.neutron.trunks.create(body))


def _edit(trunk: Trunk, add: Sequence[PortSpec], remove: Sequence[Subport], run: Run) -> None:
    neutron, added = run.cloud.neutron, _subports(add, run)

    def undo() -> None:
        for now in neutron.trunks.owned(id=[trunk.id]):
            back = [item for item in remove if item not in now.subports]
            neutron.edit_subports(trunk.id, back, [item.port_id for item in added if item in now.subports])

    run.undo.append(undo)
    neutron.edit_subports(trunk.id, added, [item.port_id for item in remove])
