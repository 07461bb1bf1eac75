"""Plans what a deployment's instances share: managed groups and managed ports."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial

from .._model.records import FloatingIp, Port, SecurityGroup, Server
from .._model.spec import GroupSpec, PortSpec, Request, managed_group_ref, managed_port_ref
from .._model.witnesses import doubt_about
from .adoption import find_adoptable
from .draft import Draft
from .floating_ips import FloatingIps
from .groups import find_group, plan_group, plan_group_contents
from .ignoring import port_without_ignored
from .infrastructure import bound, plan_infrastructure
from .named import declared_name, is_renamed
from .ports import GroupContext, creation_of, expected, new_port, plan_dns_name, plan_existing_port
from .tags import plan_shared_tags


def plan_shared(plan: Draft, request: Request) -> dict[str, str | None]:
    """Return the IDs of the groups that are to go, each with the symbol of the twin that takes its place.

    The plan's surplus is not among its steps: it can go only after the instances have let go of it.
    """
    plan.warnings += map(doubt_about, plan.observation.doubts(plan.mark))
    plan_infrastructure(plan, request)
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


def _plan_groups(plan: Draft, request: Request) -> dict[str, str | None]:
    declared = {group.name: group for group in request.managed_groups or ()}
    retired: dict[str, str | None] = {}

    def find(spec: GroupSpec) -> None:
        twins = find_group(plan, managed_group_ref(spec.name), spec, declared.values())
        retired.update({twin.id: managed_group_ref(spec.name) for twin in twins})

    for spec in declared.values():
        find(spec)
    taken = {*retired, *(group.id for group in plan.existing.values())}
    undeclared = [group for group in plan.marked(SecurityGroup) if group.id not in taken]
    if request.prunes_shared and request.managed_groups is not None:
        retired |= dict.fromkeys((group.id for group in undeclared), None)
    else:
        for name, cloud_name in {declared_name(plan.mark, group, ()): group.name for group in undeclared}.items():
            if name not in declared:
                find(GroupSpec(name, cloud_name=cloud_name))
    plan.surplus += [group for group in plan.marked(SecurityGroup) if group.id in retired]
    for name, group in declared.items():
        plan_group(plan, managed_group_ref(name), group)
    for name, group in declared.items():
        plan_group_contents(plan, managed_group_ref(name), group)
    return retired


def _plan_ports(plan: Draft, request: Request, groups: GroupContext) -> None:
    declared = [
        replace(bound(plan, spec), ref=managed_port_ref(spec.name or "")) for spec in request.managed_ports or ()
    ]
    prunes = request.prunes_shared and request.managed_ports is not None
    names = {plan.mark.name_tag(spec.name or ""): spec.name or "" for spec in declared}
    by_name: dict[str, list[Port]] = defaultdict(list)
    for port in plan.marked(Port):
        by_name[next(filter(None, map(names.get, port.name_tags)), port.name)].append(port)
    for name, namesakes in list(by_name.items()):
        # One that has another's tag was renamed by hand, and is no twin.
        twins = [port for port in namesakes if not is_renamed(plan.mark, port, name)] or namesakes[:1]
        by_name |= {name: twins, **{port.id: [port] for port in namesakes if port not in twins}}
    for tag, name in names.items():
        if name in by_name:
            continue
        if plan.adopts_all:
            named = plan.observation.called(Port, name)
            if found := find_adoptable(plan, "managed_ports", named, wanted_id=None, cloud_name=None, default=name):
                plan.existing[managed_port_ref(name)] = found
        elif unmarked := _unmarked_port(plan, name, tag):
            plan.existing[managed_port_ref(name)] = unmarked
            plan.disown(unmarked, name)
    for name, twins in by_name.items():
        if prunes and plan.mark.name_tag(name) not in names:
            plan.surplus += twins
            continue
        chosen, others = plan.settle(twins, partial(_is_in_use, plan))
        plan.existing[managed_port_ref(name)] = chosen or twins[0]
        plan.surplus += [other for other in others if not _is_in_use(plan, other)]

    declared = [port_without_ignored(plan, spec) for spec in declared]
    within = {*(plan.id_of(spec.ref) for spec in declared), *(resource.id for resource in plan.surplus)}
    floating_ips = FloatingIps(plan, declared, within, plan.adopts_all)
    floating_ips.plan_unlinking()
    for spec in declared:
        with plan.editing(expected(plan, spec)) as draft:
            _plan_port(draft, spec, groups)
    floating_ips.plan_linking()
    # One that points nowhere may be waiting for a managed port that this task does not declare.
    plan.surplus += [address for address in floating_ips.spare if address.port_id or prunes]


def _is_in_use(plan: Draft, port: Port) -> bool:
    seen, addresses = plan.observation, {fixed.ip_address for fixed in port.fixed_ips}
    listers = (other for other in seen.all(Port) if other.network_id == port.network_id)
    is_vip = any(pair.ip_address in addresses for other in listers for pair in other.address_pairs)
    return bool(port.device_id or seen.on(FloatingIp, port.id) or is_vip)


def _unmarked_port(plan: Draft, name: str, tag: str) -> Port | None:
    """The managed port of this name, if its tag or its floating IP says that it is that."""
    seen = plan.observation
    for port in seen.called(Port, name):
        if tag in port.tags or any(address.mark == plan.mark for address in seen.on(FloatingIp, port.id)):
            return port
    return None


def _plan_port(plan: Draft, spec: PortSpec, groups: GroupContext) -> None:
    name = plan.labels[spec.ref] = spec.name or ""
    port = expected(plan, spec)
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
            if spec.floating_ip:
                plan.complain("managed_ports", cause)
            plan.warnings.append(cause)
        if plan.catalog.has_tags and plan.catalog.supports("tag-ports-during-bulk-creation"):
            port = replace(port, tags=(plan.mark.name_tag(name),))
            attributes["tags"] = list(port.tags)
        plan.add(f"port {name}", creation_of(plan, {spec.ref: attributes}), change)
    plan_shared_tags(plan, spec.ref, port, name, spec.tags)
    plan_dns_name(plan, spec, attaching=False)
