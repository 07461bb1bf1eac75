"""Plans a port's trunk, and makes and edits it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._engine.run import Run
from ..._model.plan import Change
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from ..._planning.named import plan_naming
from ..port.plan import default_name, expected
from ..port.record import Port, PortSpec
from .record import Subport, Trunk, trunk_ref


def match_trunk(plan: Draft, spec: PortSpec, parent: Port) -> None:
    """Put the trunk of a matched port in the plan, with the subports that are as declared."""
    trunk = next(iter(plan.state.on(Trunk, parent.id)), None)
    if trunk is None or spec.subports is None:
        return
    if trunk.mark != plan.mark and not (plan.adopts_all and trunk.is_unclaimed):
        advice = f"; adopt: all takes it over, as does setting its description to {str(plan.mark)!r}"
        plan.complain(trunk_ref(spec.ref), f"{parent} is the parent of {trunk}, which is not ours to edit{advice}")
    plan.existing[trunk_ref(spec.ref)] = trunk
    ports = {subport.segmentation_id: plan.find(Port, subport.port_id) for subport in trunk.subports}
    in_our_trunks = {key for own in plan.marked(Trunk) for key in own.port_ids}
    for subport in spec.subports:
        name = subport.name or default_name(plan, subport)
        # One that someone took out of the trunk goes back in.
        named = (p for p in plan.marked(Port) if plan.manifest.own.get(p.id) == name and not p.device_owner)
        loose = (p for p in named if p.id not in in_our_trunks and p not in plan.existing.values())
        port = ports.get(subport.segmentation_id or 0) or next(loose, None)
        if port and port.id not in trunk.port_ids:
            for other in (other for other in plan.state.all(Trunk) if port.id in other.port_ids):
                plan.error = f"{port} was moved to {other}; take it out of that, or drop it from {trunk_ref(spec.ref)}"
        if port and port.network_id == subport.network:
            plan.existing[subport.ref] = port
            if port.mark != plan.mark and not (plan.adopts_all and port.is_unclaimed):
                plan.disown(port, name)


def plan_trunk(plan: Draft, spec: PortSpec) -> None:
    if spec.subports is None:
        return
    name = spec.trunk_name or expected(plan, spec).name
    trunk = plan.find(Trunk, trunk_ref(spec.ref))
    declared = {"subports": {subport.segmentation_id: expected(plan, subport).name for subport in spec.subports}}
    if trunk is None:
        plan.needs["trunks"] += 1
        plan.add(f"trunk {name}", CreateTrunk(spec, name), Change.creation(Trunk, name, declared))
        return
    if not trunk.mark:
        plan_adoption(plan, trunk_ref(spec.ref), trunk)
    plan_naming(plan, trunk_ref(spec.ref), trunk, spec.trunk_name)
    staying = {plan.id_of(subport.ref) for subport in spec.subports}
    ours = [item for item in trunk.subports if (port := plan.find(Port, item.port_id)) and port.mark == plan.mark]
    add = [subport for subport in spec.subports if plan.id_of(subport.ref) not in trunk.port_ids]
    remove = [item for item in ours if item.port_id not in staying]
    if add or remove:
        before = {"subports": {item.segmentation_id: plan.label(item.port_id) for item in ours}}
        plan.foresee(trunk, subports=tuple(item for item in trunk.subports if item not in remove))
        plan.add(f"trunk {name}", EditTrunk(trunk, add, remove), Change.update(trunk, before, declared))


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
