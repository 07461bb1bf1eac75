"""Plans the ports that a deployment shares, with their floating IPs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._model.marks import HAS_TAG, PART_TAG
from ..._model.naming import managed_ref
from ..._planning.adoption import find_adoptable
from ..._planning.draft import Draft
from ..._planning.named import is_renamed, plan_notes, plan_shared_tags
from ..._planning.request import Request
from ..._planning.shared_kind import SharedKind
from ..floating_ip.plan import FloatingIpPlanner
from ..floating_ip.record import FloatingIp
from ..network.record import Network
from .plan import GroupContext, creation_of, expected, new_port, plan_dns_name, plan_existing_port, port_without_ignored
from .record import Port, PortSpec
from .uses import vips_of


def plan_managed_ports(
    plan: Draft, request: Request, groups: GroupContext, kinds: Sequence[SharedKind[Any]]
) -> list[PortSpec]:
    """`kinds` may have ports of their own among them. Return those that the plan may change, by their symbols."""
    declared = [
        replace(with_network_ids(plan, spec), ref=managed_ref(Port, spec.name)) for spec in request.managed_ports or ()
    ]
    for kind in kinds:
        declared = kind.place(plan, request, declared)
    _find_ports(plan, request, [spec for spec in declared if not spec.made_by_cloud])
    plan.only_referred_to.update(plan.id_of(s.ref) for s in declared if s.only_referred_to and s.ref in plan.existing)
    declared = [port_without_ignored(plan, s) for s in declared if plan.id_of(s.ref) not in plan.only_referred_to]
    going = (*plan.surplus, *(item.resource for item in plan.losses))
    within = {*(plan.id_of(spec.ref) for spec in declared), *(r.own_port_id or r.id for r in going)}
    floating_ips = FloatingIpPlanner(plan, declared, within, plan.adopts_all)
    floating_ips.plan_unlinking()
    for spec in declared:
        plan.labels[spec.ref] = spec.name or ""
        if not spec.made_by_cloud:
            with plan.editing(expected(plan, spec)) as draft:
                _plan_port(draft, spec, groups)
    for kind in kinds:
        kind.plan_on_ports(plan, request, declared)
    floating_ips.plan_linking()
    # One that points nowhere may be waiting for a managed port that this task does not declare.
    plan.surplus += [address for address in floating_ips.surplus if address.port_id or request.prunes_port(Port(id=""))]
    return declared


def _find_ports(plan: Draft, request: Request, declared: Sequence[PortSpec]) -> None:
    names = {plan.mark.name_tag(spec.name or ""): spec.name or "" for spec in declared}
    by_name: dict[str, list[Port]] = defaultdict(list)
    for port in plan.marked(Port):
        by_name[next(filter(None, map(names.get, port.name_tags)), port.name)].append(port)
    for name, namesakes in list(by_name.items()):
        # One that has another's tag was renamed by hand, and is no twin.
        twins = [port for port in namesakes if not is_renamed(plan.mark, port, name)] or namesakes[:1]
        by_name |= {name: twins, **{port.id: [port] for port in namesakes if port not in twins}}
    for (tag, name), spec in zip(names.items(), declared, strict=True):
        if name in by_name:
            continue
        if plan.adopts_all or spec.id:
            named = plan.state.called(Port, spec.id or name)
            if found := find_adoptable(plan, "managed_ports", named, wanted_id=spec.id, cloud_name=None, default=name):
                plan.existing[managed_ref(Port, name)] = found
        elif unmarked := _unmarked_port(plan, name, tag):
            plan.existing[managed_ref(Port, name)] = unmarked
            plan.disown(unmarked, name)
    for name, twins in by_name.items():
        if request.prunes_port(twins[0]) and plan.mark.name_tag(name) not in names:
            plan.surplus += twins
            continue
        chosen, others = plan.settle(twins, partial(_is_in_use, plan))
        plan.existing.setdefault(managed_ref(Port, name), chosen or twins[0])
        plan.surplus += [other for other in others if not _is_in_use(plan, other)]


def _is_in_use(plan: Draft, port: Port) -> bool:
    return bool(port.device_id or plan.state.on(FloatingIp, port.id) or plan.state.derived(vips_of).has(port))


def _unmarked_port(plan: Draft, name: str, tag: str) -> Port | None:
    """The managed port of this name, if its tag or its floating IP says that it is that."""
    seen = plan.state
    for port in seen.called(Port, name):
        if tag in port.tags or any(address.mark == plan.mark for address in seen.on(FloatingIp, port.id)):
            return port
    return None


def _plan_port(plan: Draft, spec: PortSpec, groups: GroupContext) -> None:
    name, port = spec.name or "", expected(plan, spec)
    notes = [*(HAS_TAG + kind for kind in spec.published or ()), *([PART_TAG + spec.part_of] if spec.part_of else [])]
    if port.id:
        if port.network_id != spec.network:
            plan.complain("managed_ports", f"{port} is on another network; prune it first, or use another name")
        if plan_existing_port(plan, spec, groups, [plan.mark.name_tag(name)]):
            plan.readdressed.add(spec.ref)
        port = port if port.mark else replace(port, tags=(*port.tags, plan.mark.name_tag(name)))
    else:
        attributes, change = new_port(plan, spec, groups)
        if spec.fixed_ips is None and plan.catalog.network(spec.network or "").routed:
            cause = f"port {name} is on a routed network, and without a subnet has no address until a server has it"
            if spec.floating_ip or notes:
                plan.complain("managed_ports", cause)
            plan.warnings.append(cause)
        if plan.catalog.has_tags and plan.catalog.supports("tag-ports-during-bulk-creation"):
            port = replace(port, tags=(plan.mark.name_tag(name), *notes))
            attributes["tags"] = list(port.tags)
        plan.add(f"port {name}", creation_of(plan, {spec.ref: attributes}), change)
    plan_shared_tags(plan, spec.ref, port, name, spec.tags)
    plan_notes(plan, spec.ref, port, notes)
    plan_dns_name(plan, spec, attaching=False)


def with_network_ids(plan: Draft, port: PortSpec) -> PortSpec:
    """With the IDs of those of its network and subnets that have been made since its names were resolved."""
    if not any(isinstance(resource, Network) for resource in (*plan.existing.values(), *plan.surplus)):
        return port
    fixed_ips = port.fixed_ips and tuple(replace(f, subnet=f.subnet and plan.id_of(f.subnet)) for f in port.fixed_ips)
    for going in plan.surplus:
        if going.id in {port.network, *(fixed.subnet for fixed in fixed_ips or ())}:
            plan.complain("prune", f"it would take {going}, on which a port is declared")
    subports = port.subports and tuple(with_network_ids(plan, subport) for subport in port.subports)
    return replace(port, network=port.network and plan.id_of(port.network), fixed_ips=fixed_ips, subports=subports)
