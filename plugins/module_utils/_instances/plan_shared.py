"""Plans what a deployment's instances share: managed groups and managed ports."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial

from .._cloud.records import FloatingIp, Port, SecurityGroup, Server
from .floating_ips import FloatingIps
from .groups import find_group, plan_group, plan_group_contents
from .plan import Plan
from .ports import GroupContext, NewPort, create_ports, expected, new_port, plan_dns_name, plan_port_edit
from .run import Run
from .spec import Request, managed_group_ref, managed_port_ref
from .tags import plan_tags


def plan_shared(plan: Plan, request: Request) -> dict[str, str | None]:
    """Return the IDs of the groups that are to go, each with the symbol of the twin that takes its place.

    The plan's surplus is not among its steps: it can go only after the instances have let go of it.
    """
    retired = _plan_groups(plan, request)
    _plan_ports(plan, request, GroupContext(retired=retired))
    deployment = plan.mark.deployment
    has_server = any(plan.observation.marked(mark, Server) for mark in plan.observation.marks(deployment))
    has_port = request.managed_ports or any(port not in plan.surplus for port in plan.marked(Port))
    if not (request.instances or has_server or has_port):
        if request.managed_groups:
            plan.complain("managed_security_groups", "need an instance or a managed port, since they go with the last")
        elif plan.surplus:
            plan.surplus += [group for group in plan.marked(SecurityGroup) if group not in plan.surplus]
    return retired


def _plan_groups(plan: Plan, request: Request) -> dict[str, str | None]:
    declared = {group.name: group for group in request.managed_groups or ()}
    present = {group.name.removeprefix(plan.mark.group_name("")) for group in plan.marked(SecurityGroup)}
    prunes = request.prune and request.managed_groups is not None
    retired: dict[str, str | None] = {}
    for name in {*declared} if prunes else {*declared, *present}:
        twins = find_group(plan, managed_group_ref(name), plan.mark.group_name(name))
        retired |= {twin.id: managed_group_ref(name) for twin in twins}
    if prunes:
        names = {plan.mark.group_name(name) for name in declared}
        retired |= {group.id: None for group in plan.marked(SecurityGroup) if group.name not in names}
    plan.surplus += [group for group in plan.marked(SecurityGroup) if group.id in retired]
    for name in declared:
        plan_group(plan, managed_group_ref(name))
    for name, group in declared.items():
        plan_group_contents(plan, managed_group_ref(name), group)
    return retired


def _plan_ports(plan: Plan, request: Request, groups: GroupContext) -> None:
    by_name: dict[str, list[Port]] = defaultdict(list)
    for port in plan.marked(Port):
        by_name[port.name].append(port)
    declared = [replace(spec, ref=managed_port_ref(spec.name or "")) for spec in request.managed_ports or ()]
    prunes = request.prune and request.managed_ports is not None
    names = {spec.name for spec in declared}
    for name, twins in by_name.items():
        if prunes and name not in names:
            plan.surplus += twins
            continue
        chosen, others = plan.settle(twins, lambda twin: twin.device_id or plan.observation.on(FloatingIp, twin.id))
        plan.existing[managed_port_ref(name)] = chosen or twins[0]
        plan.surplus += [other for other in others if not other.device_id]

    within = {*(plan.id_of(spec.ref) for spec in declared), *(resource.id for resource in plan.surplus)}
    floating_ips = FloatingIps(plan, declared, within)
    floating_ips.plan_unlinking()
    for spec in declared:
        plan.labels[spec.ref] = spec.name or ""
        if existing := plan.find(Port, spec.ref):
            if existing.network_id != spec.network:
                plan.complain("managed_ports", f"{existing} is on another network; prune it first, or use another name")
            plan_port_edit(plan, spec, existing, groups)
        else:
            new, change = new_port(plan, spec, groups)
            plan.add(f"port {spec.name}", partial(_create, new), change)
        plan_tags(plan, spec.ref, expected(plan, spec), spec.tags, ours=())
        plan_dns_name(plan, spec, attaching=False)
    floating_ips.plan_linking()
    # One that points nowhere may be waiting for a managed port that this task does not declare.
    plan.surplus += [address for address in floating_ips.spare if address.port_id or prunes]


def _create(new: NewPort, run: Run) -> None:
    [port] = create_ports([new], run)
    run.elect(port, lambda: run.cloud.neutron.ports.owned(description=str(run.mark)))
