"""Puts the plan for one instance together, in the order in which its steps are safe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from .._cloud.records import Port, Resource, SecurityGroup, Server, Trunk
from .._marks import is_other_version
from .attachments import claim_beside, claim_with, drop_claim, plan_attachment, plan_detachment, plan_unbinding
from .drift import find_drift
from .floating_ips import FloatingIps
from .groups import find_group, plan_group, plan_group_contents
from .matching import match_ports
from .plan import Change, Plan
from .ports import GroupContext, default_name, expected, new_port, plan_dns_name, plan_marking, plan_port_edit
from .run import Run
from .server import await_boot, plan_boot, plan_server_edit
from .spec import OWN_GROUP, GroupSpec, InstanceSpec, PortSpec
from .tags import plan_tags
from .trunks import match_trunk, plan_trunk
from .volumes import match_volumes, plan_volume_attachment, plan_volumes

CELL_DOWN = "a cell of Nova is down, so it cannot be told whether the server exists"


def plan_instance(plan: Plan, spec: InstanceSpec, retired_groups: Mapping[str, str | None], *, wait: bool) -> None:
    dead = _find_server(plan, spec)
    server = plan.server
    if plan.problems.of(spec.name) and not server:
        # Nothing will be applied. This only finds the remaining mistakes, so that all are reported together.
        plan_volumes(plan, spec, [known.id for known in dead])
        plan_boot(plan, spec)
    if plan.error or plan.problems.of(spec.name):
        return
    _match_ports(plan, spec)
    useless_volumes = match_volumes(plan, spec)
    if server:
        find_drift(plan, spec, server)
        if server.busy:
            if not wait and server.status == "BUILD":
                return
            plan.waits_for = f"{server}, which is {server.task_state or server.status}"
    _check_borrowed_ports(plan, spec, dead)
    _plan_clearing(plan, dead, useless_volumes)

    groups = _plan_own_group(plan, spec, retired_groups)
    new_volumes = plan_volumes(plan, spec, [known.id for known in plan.marked(Server)])
    within = {port.id for port in (*plan.marked(Port), *_attached(plan), *(expected(plan, p) for p in spec.ports))}
    floating_ips = FloatingIps(plan, spec.ports, within, adopting=bool(server and not server.mark))
    floating_ips.plan_unlinking()
    readdressed = _plan_ports(plan, spec, groups)

    attaching = [port for port in spec.ports if not server or not _is_attached(server, expected(plan, port))]
    if server:
        for port in attaching:
            plan_attachment(plan, port)
        for volume in new_volumes:
            plan_volume_attachment(plan, volume)
    else:
        _plan_new_server(plan, spec, wait=wait)
    for port in spec.all_ports if server or wait else ():
        plan_dns_name(plan, port, attaching=port in attaching)
    floating_ips.plan_linking()
    plan.surplus += floating_ips.spare
    if server:
        _plan_ending(plan, spec, server, readdressed=readdressed)
    if plan.surplus:
        plan.add(
            "removing what is no longer declared",
            partial(_remove_surplus, plan.surplus),
            *map(Change.deletion, plan.surplus),
        )


def _find_server(plan: Plan, spec: InstanceSpec) -> list[Server]:
    """Put the instance's server in the plan, and return those that have to make way for a new one."""
    servers = plan.marked(Server)
    dead = [server for server in servers if server.stillborn or server.status == "SOFT_DELETED"]
    live = [server for server in servers if server not in dead]
    if not live and (namesakes := plan.observation.namesakes(spec.name)):
        ids = ", ".join(server.id for server in namesakes)
        if not spec.adopt:
            plan.complain("name", f"a server of this name that is not ours exists ({ids}); adopt: true takes it over")
        elif len(namesakes) > 1:
            plan.complain("adopt", f"{len(namesakes)} servers have this name, so it is not clear which to take: {ids}")
        live = namesakes[:1]
    plan.server = next(iter(live), None)
    if len(live) > 1:
        plan.error = f"{len(live)} servers carry its mark; delete all but one: {', '.join(s.id for s in live)}"
    elif plan.server and plan.server.status == "UNKNOWN":
        plan.error = f"the state of {plan.server} cannot be read: {plan.server.fault or CELL_DOWN}"
    elif plan.server and plan.server.status == "ERROR" and not plan.server.busy:
        plan.error = f"{plan.server} is in ERROR, and is not replaced since it may hold data: {plan.server.fault}"
    elif not live and plan.observation.cell_down and (plan.marked(Port) or all(port.existing for port in spec.ports)):
        plan.error = CELL_DOWN
    return dead


def _attached(plan: Plan) -> list[Port]:
    return plan.observation.on(Port, plan.server.id) if plan.server else []


def _is_attached(server: Server, port: Port) -> bool:
    return port.device_id == server.id or (server.status == "BUILD" and port.id in server.manifest.ports)


def _match_ports(plan: Plan, spec: InstanceSpec) -> None:
    server = plan.server
    if not server:
        return
    order = {port_id: index for index, port_id in enumerate(server.manifest.ports)}
    candidates = [port for port in plan.marked(Port) if port.id in order or port.device_id == server.id]
    own = [port for port in spec.ports if not port.existing]
    unnamed = {port.id for port in candidates if port.name in {default_name(plan, declared) for declared in own}}
    if not server.mark:
        borrowed = {port.existing for port in spec.ports}
        foreign = [p for p in _attached(plan) if not (p.mark or is_other_version(p.description) or p.id in borrowed)]
        candidates += foreign
        unnamed = {port.id for port in candidates}
    candidates.sort(key=lambda port: (order.get(port.id, len(order)), port.created, port.id))
    plan.existing |= match_ports(own, candidates, unnamed, (spec.primary.ref, server.manifest.primary))
    for declared in own:
        if port := plan.find(Port, declared.ref):
            match_trunk(plan, declared, port)
            if port.device_id not in {"", server.id}:
                plan.error = f"{port} is attached to {port.device_id}, which is not this instance's server"


def _check_borrowed_ports(plan: Plan, spec: InstanceSpec, dead: Sequence[Server]) -> None:
    server = plan.server
    own_server_ids = {known.id for known in (*dead, *([server] if server else []))}
    for declared in spec.ports:
        port = plan.find(Port, declared.existing)
        if not port:
            continue
        awaiting = plan.observation.awaited_ports.get(port.id)
        user_id = port.device_id or (awaiting.id if awaiting else "")
        if port.mark == plan.mark.shared and port.server_id in plan.observation.gone_servers:
            plan_unbinding(plan, port)
        elif user_id and user_id not in own_server_ids:
            user = plan.find(Server, user_id) or f"{port.device_owner} {user_id}"
            plan.complain(f"{declared.ref}.existing", f"{port} is in use by {user}")
        elif server and port.device_id and _looks_made_by_nova(port, server):
            plan.warnings.append(f"{port} looks like one that Nova made, and Nova deletes those with the server")


def _looks_made_by_nova(port: Port, server: Server) -> bool:
    """The API does not say who made a port. Nova's have no name, and are no older than their server."""
    return not port.name and port.created >= server.created


def _plan_clearing(plan: Plan, dead: Sequence[Server], volumes: Sequence[Resource]) -> None:
    """Remove what an earlier attempt left. A port that is neither recorded nor made by this run is never used."""
    server = plan.server
    kept = {resource.id for resource in plan.existing.values()}
    used = plan.observation.port_ids_of([server] if server else [], plan.mark)
    trunks = [trunk for trunk in plan.marked(Trunk) if trunk.port_id in used]
    in_use = (*trunks, *(port for port in plan.marked(Port) if port.id in used))
    plan.surplus += [resource for resource in in_use if resource.id not in kept]

    strays: list[Resource] = [trunk for trunk in plan.marked(Trunk) if trunk not in trunks]
    explained = plan.observation.port_ids_of(dead, plan.mark)
    dead_ids = {*(known.id for known in dead), *plan.observation.gone_servers}
    for port in plan.marked(Port):
        if port.id in used:
            continue
        strays.append(port)
        plan.needs["ports"] -= 1
        if port.server_id and port.server_id not in dead_ids:
            plan.error = f"{port} is attached to {plan.find(Server, port.server_id)}, which is not this instance's"
        elif port.id not in explained and not port.server_id:
            plan.wait_for_rivals([port])
    for known in dead:
        if known.stillborn:
            plan.needs.subtract({"instances": 1, "cores": known.vcpus, "ram": known.ram})
    plan.needs["trunks"] -= len(plan.marked(Trunk)) - len(trunks)
    if leftovers := [*dead, *strays, *volumes]:
        plan.add("removing an earlier attempt", lambda run: run.remove(leftovers), *map(Change.deletion, leftovers))


def _plan_own_group(plan: Plan, spec: InstanceSpec, retired: Mapping[str, str | None]) -> GroupContext:
    wanted = spec.security_group_rules is not None
    surplus = plan.marked(SecurityGroup)
    if wanted:
        surplus = find_group(plan, OWN_GROUP, plan.mark.group_name(spec.name))
        plan_group(plan, OWN_GROUP)
        plan_group_contents(plan, OWN_GROUP, GroupSpec(spec.name, spec.security_group_rules))
    plan.surplus += surplus
    retired = {**retired, **dict.fromkeys((group.id for group in surplus), None)}
    return GroupContext(spec.security_groups, (OWN_GROUP,) if wanted else (), retired)


def _plan_ports(plan: Plan, spec: InstanceSpec, groups: GroupContext) -> bool:
    """Return whether the addresses of an existing port change."""
    own = [port for port in spec.all_ports if not port.existing]
    readdressed = [_plan_existing_port(plan, port, groups) for port in own if port.ref in plan.existing]
    new = [new_port(plan, port, groups) for port in own if port.ref not in plan.existing]
    if new:
        names = ", ".join(change.name for _, change in new)
        plan.add(f"port {names}", partial(claim_with, [port for port, _ in new]), *(change for _, change in new))
    elif not plan.server:
        plan.needs["ports"] += 1
        plan.add("claiming the instance", partial(claim_beside, spec.ports[0].existing or ""))
    recorded_tags = plan.server.manifest.port_tags if plan.server else {}
    for declared in own:
        port = expected(plan, declared)
        plan_tags(plan, declared.ref, port, declared.tags, recorded_tags.get(port.id, ()))
    for declared in own:
        plan_trunk(plan, declared)
    return any(readdressed)


def _plan_existing_port(plan: Plan, declared: PortSpec, groups: GroupContext) -> bool:
    port = expected(plan, declared)
    if not port.mark:
        plan_marking(plan, declared.ref, port)
    readdressed = "fixed_ips" in plan_port_edit(plan, declared, port, groups)
    if readdressed and not port.mark:
        addresses = ", ".join(fixed.ip_address for fixed in port.fixed_ips)
        plan.complain(f"{declared.ref}.fixed_ips", f"adoption changes no address, and {port} has {addresses}")
    return readdressed


def _plan_new_server(plan: Plan, spec: InstanceSpec, *, wait: bool) -> None:
    plan_boot(plan, spec)
    if all(port.existing for port in spec.ports):
        plan.add("claiming the instance", drop_claim)
    if wait:
        plan.add("server", partial(await_boot, spec))


def _plan_ending(plan: Plan, spec: InstanceSpec, server: Server, *, readdressed: bool) -> None:
    declared = {expected(plan, port).id for port in spec.ports}
    for port in _attached(plan):
        if port.id in declared or not (port.mark == plan.mark or port.id in server.manifest.ports):
            continue
        if port.mark != plan.mark and _looks_made_by_nova(port, server):
            plan.warnings.append(
                f"{port} stays attached: it looks like one that Nova made, and would delete on detaching"
            )
        else:
            plan_detachment(plan, port)
    plan_server_edit(plan, spec, server, readdressed=readdressed)
    refused = [step.subject for step in plan.steps if step.touches_server]
    if refused and server.frozen:
        plan.error = f"{refused[0]}: cannot be changed while {server} is {server.frozen}"


def _remove_surplus(resources: Sequence[Resource], run: Run) -> None:
    run.commit()
    run.remove(resources)
