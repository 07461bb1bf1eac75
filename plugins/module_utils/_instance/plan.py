"""Puts the plan for one instance together, in the order in which its steps are safe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._engine.kind import quota_of
from .._engine.operations import Settle
from .._kinds.floating_ip.plan import FloatingIpPlanner
from .._kinds.port.clashes import addresses_of
from .._kinds.port.finding import find_ports, find_protected_ports
from .._kinds.port.operations import ClaimBeside, DropClaim
from .._kinds.port.plan import (
    GroupContext,
    check_borrowed_port,
    creation_of,
    expected,
    new_port,
    plan_attachment,
    plan_detachment,
    plan_dns_name,
    plan_existing_port,
    plan_unbinding,
)
from .._kinds.port.record import Port
from .._kinds.security_group.plan import find_group, plan_group, plan_group_contents
from .._kinds.security_group.record import OWN_GROUP, GroupSpec, SecurityGroup
from .._kinds.server.actions import plan_power, plan_waking
from .._kinds.server.boot import AwaitBoot, Boot
from .._kinds.server.edits import plan_protection, plan_server_edit
from .._kinds.server.lookups import awaited_ports, live_servers, namesakes_of, port_ids_of
from .._kinds.server.manifests import Confirm, plan_claim
from .._kinds.server.plan import plan_boot, plan_turn
from .._kinds.server.record import REBUILD, REPLACE, RUNNING, Server
from .._kinds.server.saving import plan_binding_again
from .._kinds.trunk.plan import plan_trunk
from .._kinds.trunk.record import Trunk
from .._kinds.volume.growth import plan_end_of_growth
from .._kinds.volume.plan import match_volumes, plan_volume_attachment, plan_volumes
from .._kinds.volume.record import Volume, ref_of
from .._model.deletion import Deletion, Undeclared
from .._model.marks import MARK_KEY, NOTICE_SECONDS, Manifest
from .._model.resource import Resource
from .._planning.adoption import find_adoptable
from .._planning.doubts import doubt_about
from .._planning.draft import Draft
from .._planning.named import plan_tags
from .._planning.request import NO_LEASE, InstanceSpec
from .._planning.reservation import Reservation, reservations
from .drift.disruptions import has_failed_rebuild, plan_disruption, plan_finishing
from .drift.finding import find_drift, fingerprints_at_adoption, instance_without_ignored, with_image_as_declared
from .drift.replacement import (
    find_reserved,
    is_being_replaced,
    plan_end_of_reservations,
    plan_resumption,
    reserved_power,
)
from .guards.safeguards import with_outlasting_protection
from .publishing import plan_outage, plan_publishing
from .removal.plan import CELL_DOWN
from .removal.reasons import Leftover, NeverRan, SoftDeleted


def plan_instance(plan: Draft, spec: InstanceSpec, retired_groups: Mapping[str, str | None], *, wait: bool) -> None:
    dead = _find_server(plan, spec)
    server = plan.server
    if plan.problems.of(spec.name) and not server:
        # Nothing will be applied. This only finds the remaining mistakes, so that all are reported together.
        plan_volumes(plan, spec, [known.id for known in dead])
        plan_boot(plan, spec)
    if plan.error or plan.problems.of(spec.name):
        return
    spec = declared = with_outlasting_protection(plan, spec)
    unprotected = plan.unprotected
    if server:
        server = plan_finishing(plan, spec, plan_binding_again(plan, server))
        server = plan.server = plan_waking(
            plan, None if "power_state" in spec.ignore_changes else spec.power_state, server
        )
        find_ports(plan, spec, server)
    else:
        find_reserved(plan, spec)
        find_protected_ports(plan, spec)
    spec = plan.spec = instance_without_ignored(plan, spec)
    remembered = "" if spec.power_state else reserved_power(plan)
    power = spec.power_state or remembered
    wait = wait or bool(plan.reservation or spec.published or power not in {None, "", RUNNING})
    useless_volumes = match_volumes(plan, spec)
    if server:
        find_drift(plan, spec, server)
        if server.status == "BUILD" and not (wait or _must_see_it_run(plan, spec, server)):
            return
        _wait_until_settled(plan, server)
        plan_protection(plan, spec, server)
    _check_borrowed_ports(plan, spec, dead)
    _plan_clearing(plan, dead, useless_volumes, unprotected=unprotected or bool(plan.reservation))
    if plan.reservation or not server:
        plan_resumption(plan, spec, plan.reservation or Reservation(""))
    # Nova takes no edit to a server in ERROR. The run after its rescue makes them.
    if not (server and server.status == "ERROR" and not server.busy):
        _plan_the_declared(plan, spec, retired_groups, wait=wait)
    if remembered and not (server and server.status == "ERROR"):
        # While the reservation still says so.
        plan.add("server", Settle())
        plan_power(plan, remembered, server or Server(id="", name=spec.name))
    plan_end_of_reservations(plan)
    if not server or plan_disruption(plan, declared, server, unprotected=unprotected):
        plan_power(plan, spec.power_state, server or Server(id="", name=spec.name))
        if server:
            plan_end_of_growth(plan, spec, server)
    if server and server.status == "ERROR" and not (server.busy or plan.disrupts):
        plan.error = _in_error(server)
    plan_outage(plan, power)
    plan.steps[:0] = plan.opening


def _plan_the_declared(
    plan: Draft, spec: InstanceSpec, retired_groups: Mapping[str, str | None], *, wait: bool
) -> None:
    server = plan.server
    groups = _plan_own_group(plan, spec, retired_groups)
    new_volumes = plan_volumes(plan, spec, [known.id for known in plan.marked(Server)])
    ports = (*plan.marked(Port), *(expected(plan, port) for port in spec.ports))
    within = {*plan.manifest.ports, *(port.id for port in ports)}
    adopting = bool(server and spec.adopt)
    if server and not server.mark:
        within.update(port.id for port in _attached(plan))
    floating_ips = FloatingIpPlanner(plan, spec.ports, within, adopting)
    floating_ips.plan_unlinking()
    if not server:
        plan_turn(plan, spec)
    readdressed = _plan_ports(plan, spec, groups)

    attaching = [port for port in spec.ports if not server or not _is_attached(server, expected(plan, port))]
    if server:
        for port in attaching:
            plan_attachment(plan, port)
        for volume in new_volumes:
            plan_volume_attachment(plan, volume)
        if server.mark:
            manifest = with_image_as_declared(plan, spec, server)
        else:
            manifest = Manifest(boot=fingerprints_at_adoption(plan, spec, server))
    else:
        manifest = _plan_new_server(plan, spec, wait=wait)
    for port in spec.all_ports if server or wait else ():
        if plan.id_of(port.ref) not in plan.disowned:
            plan_dns_name(plan, port, attaching=port in attaching)
    _plan_floating_ips(plan, floating_ips)
    plan.surplus += floating_ips.surplus
    if server:
        _plan_ending(plan, spec, server, manifest, readdressed=readdressed)
    plan_publishing(plan, spec)
    why = Undeclared(serving=within, unprotected=plan.unprotected, drain_time=plan.drain_time if server else 0)
    surplus = [Deletion(resource, why) for resource in plan.surplus]
    plan.add_removal("removing what is no longer declared", surplus)
    if plan_claim(plan, server) if server else wait:
        plan.add("server", Confirm(spec, manifest, plan.disowned))


def _plan_floating_ips(plan: Draft, floating_ips: FloatingIpPlanner) -> None:
    """Where they can, they come before the wait for a boot."""
    if not (plan.steps and isinstance(plan.steps[-1].operation, AwaitBoot) and floating_ips.can_precede_boot):
        floating_ips.plan_linking()
        return
    waiting, request = plan.steps.pop(), len(plan.steps) - 1
    floating_ips.plan_linking()
    if isinstance(plan.steps[request].operation, Boot) and plan.is_first_boot:
        plan.addressing = plan.steps[request + 1 :]
    plan.steps.append(waiting)


def _must_see_it_run(plan: Draft, spec: InstanceSpec, server: Server) -> bool:
    """Even without `wait`: to store a safeguard, or to apply drift."""
    if server.rolling_back or (plan.drift and plan.ladder) or plan.asked_steps:
        return True
    volumes = (plan.existing.get(ref_of(volume)) for volume in spec.all_volumes if volume.keep)
    unkept = any(isinstance(volume, Volume) and not volume.keep for volume in volumes)
    lifts_lease = spec.expires_in == NO_LEASE and server.manifest.expires > 0
    return unkept or lifts_lease or bool(spec.protect and not server.protected)


def _wait_until_settled(plan: Draft, server: Server) -> None:
    if server.rolling_back and plan.state.now - server.updated < NOTICE_SECONDS:
        plan.waits_for = f"another run to finish its rollback of {server}"
        plan.warnings.append(f"an earlier run was still rolling back its work on {server}, so this one waits for it")
    elif server.busy:
        plan.waits_for = f"{server}, which is {server.task_state or server.status}"


def _find_server(plan: Draft, spec: InstanceSpec) -> list[Server]:
    """Put the instance's server in the plan, and return those that have to make way for a new one."""
    seen = plan.state
    dead = [server for server in plan.marked(Server) if server.dead]
    live = live_servers(seen, plan.mark)
    doubts = seen.doubts(plan.mark)
    # An adopted server that has been replaced or deleted since has left something with the mark.
    if not live and spec.id and (seen.called(Server, spec.id) or not seen.everything(plan.mark)):
        found = find_adoptable(plan, "id", seen.called(Server, spec.id), wanted_id=spec.id, cloud_name=None, default="")
        live = [found] if found else []
    if not live and (namesakes := namesakes_of(seen, plan.mark)):
        ids = ", ".join(server.id for server in namesakes)
        if spec.id:
            plan.complain("id", f"the server of this name has another ID ({ids})")
        elif not spec.adopt:
            plan.complain("name", f"a server of this name that is not ours exists ({ids}); adopt: true takes it over")
        elif len(namesakes) > 1:
            plan.complain("adopt", f"{len(namesakes)} servers have this name, so it is not clear which to take: {ids}")
        live = namesakes[:1]
    plan.warnings += [doubt_about(resource) for resource in doubts if resource.id not in {s.id for s in live}]
    for other in seen.called(Server, spec.name) if spec.adopt and not (live or seen.everything(plan.mark)) else ():
        if other.mark != plan.mark:
            theirs = other.metadata.get(MARK_KEY)
            advice = "moved_from takes it from another deployment, and adopt: false makes a second one"
            plan.complain("adopt", f"{other} is marked {theirs!r}, and is never adopted; {advice}")
    plan.server = next(iter(live), None)
    if len(live) > 1:
        plan.error = f"{len(live)} servers carry its mark; delete all but one: {', '.join(s.id for s in live)}"
    elif plan.server and plan.server.status == "UNKNOWN":
        plan.error = f"the state of {plan.server} cannot be read: {plan.server.fault or CELL_DOWN}"
    elif (
        plan.server and plan.server.status == "ERROR" and not (plan.server.busy or _is_to_be_retried(plan, plan.server))
    ):
        plan.error = _in_error(plan.server)
    elif not live and plan.state.cell_down and (plan.marked(Port) or all(port.existing for port in spec.ports)):
        plan.error = CELL_DOWN
    return dead


def _is_to_be_retried(plan: Draft, server: Server) -> bool:
    """Only if it is named for that, or a rebuild or a replacement of ours has put it in ERROR."""
    return (
        bool(plan.asked_steps)
        or (REBUILD in plan.ladder and has_failed_rebuild(server))
        or (REPLACE in plan.ladder and is_being_replaced(plan, server))
    )


def _in_error(server: Server) -> str:
    advice = "; a rebuild failed, which on_drift: rebuild tries again" if has_failed_rebuild(server) else ""
    return f"{server} is in ERROR, and is not replaced since it may hold data: {server.fault}{advice}"


def _attached(plan: Draft) -> list[Port]:
    return plan.state.on(Port, plan.server.id) if plan.server else []


def _is_attached(server: Server, port: Port) -> bool:
    return port.device_id == server.id or (server.status == "BUILD" and port.id in server.manifest.ports)


def _check_borrowed_ports(plan: Draft, spec: InstanceSpec, dead: Sequence[Server]) -> None:
    server = plan.server
    own_server_ids = {known.id for known in (*dead, *([server] if server else []))}
    for declared in spec.ports:
        port = plan.find(Port, declared.existing)
        if not port:
            continue
        awaiting = plan.state.derived(awaited_ports).get(port.id)
        user_id = port.device_id or (awaiting.id if awaiting else "")
        if not (user_id or port.mark):
            check_borrowed_port(plan, f"{declared.ref}.existing", port, spec.name)
        if port.mark == plan.mark.shared and port.server_id in plan.state.gone:
            plan_unbinding(plan, port)
        elif user_id and user_id not in own_server_ids:
            user = plan.find(Server, user_id) or f"{port.device_owner} {user_id}"
            plan.complain(f"{declared.ref}.existing", f"{port} is in use by {user}")


def _plan_clearing(plan: Draft, dead: Sequence[Server], volumes: Sequence[Resource], *, unprotected: bool) -> None:
    """Remove what an earlier attempt left. A port that is neither recorded nor made by this run is never used."""
    server = plan.server
    kept = {resource.id for resource in plan.existing.values()}
    claims = {claim.id for claim, _ in reservations(plan.marked(Port))}
    kept |= claims
    used = port_ids_of(plan.state, [server] if server else [], plan.mark) | kept
    trunks = [trunk for trunk in plan.marked(Trunk) if trunk.port_id in used]
    in_use = (*trunks, *(port for port in plan.marked(Port) if port.id in used))
    plan.surplus += [resource for resource in in_use if resource.id not in kept]

    strays: list[Resource] = [trunk for trunk in plan.marked(Trunk) if trunk not in trunks]
    explained = port_ids_of(plan.state, dead, plan.mark)
    dead_ids = {*(known.id for known in dead), *plan.state.gone}
    for port in plan.marked(Port):
        if port.id in used:
            continue
        strays.append(port)
        plan.freed |= addresses_of(port)
        if port.server_id and port.server_id not in dead_ids:
            plan.error = f"{port} is attached to {plan.find(Server, port.server_id)}, which is not this instance's"
        elif port.id not in explained and not port.server_id:
            plan.wait_for_rivals([port])
    plan.needs.subtract(quota_of([*strays, *(known for known in dead if known.never_ran)]))
    deletions = [
        Deletion(s, NeverRan(unprotected=True) if s.never_ran else SoftDeleted(unprotected=unprotected)) for s in dead
    ]
    deletions += [Deletion(stray, Leftover(reservations=claims, unprotected=plan.unprotected)) for stray in strays] + [
        Deletion(volume, NeverRan()) for volume in volumes
    ]
    plan.add_removal("removing an earlier attempt", deletions, clearing=True)


def _plan_own_group(plan: Draft, spec: InstanceSpec, retired: Mapping[str, str | None]) -> GroupContext:
    wanted = spec.security_group_rules is not None
    if spec.security_group_rules and all(port.existing for port in spec.ports):
        advice = "give a managed port its groups in managed_ports, and give this instance security_group_rules: []"
        plan.complain("security_group_rules", f"they would filter nothing, since no existing port is edited; {advice}")
    surplus = plan.marked(SecurityGroup)
    if wanted:
        ignored = frozenset(["rules"] if "security_group_rules" in spec.ignore_changes else [])
        group = GroupSpec(spec.name, spec.security_group_rules, ignore_changes=ignored)
        surplus = find_group(plan, OWN_GROUP, group)
        plan_group(plan, OWN_GROUP, group)
        plan_group_contents(plan, OWN_GROUP, group)
    plan.surplus += surplus
    retired = {**retired, **dict.fromkeys((group.id for group in surplus), None)}
    return GroupContext(spec.security_groups, (OWN_GROUP,) if wanted else (), retired)


def _plan_ports(plan: Draft, spec: InstanceSpec, groups: GroupContext) -> bool:
    """Return whether the addresses of an existing port change."""
    own = [port for port in spec.all_ports if not port.existing]
    editable = [port for port in own if plan.id_of(port.ref) not in plan.disowned]
    readdressed = []
    for declared in (port for port in own if port.ref in plan.existing):
        with plan.editing(plan.existing[declared.ref]) as draft:
            readdressed.append(plan_existing_port(draft, declared, groups) and draft is plan)
    new = {port.ref: new_port(plan, port, groups) for port in own if port.ref not in plan.existing}
    if new:
        changes = [change for _, change in new.values()]
        creation = creation_of(plan, {ref: attributes for ref, (attributes, _) in new.items()})
        plan.add(f"port {', '.join(change.name for change in changes)}", creation, *changes)
    elif not plan.server:
        plan.needs["ports"] += 1
        plan.add("claiming the instance", ClaimBeside(spec.ports[0].existing or spec.ports[0].ref))
    recorded_tags = plan.server.manifest.port_tags if plan.server else {}
    for declared in editable:
        port = expected(plan, declared)
        plan_tags(plan, declared.ref, port, declared.tags, recorded_tags.get(port.id, ()))
    for declared in own:
        plan_trunk(plan, declared)
    return any(readdressed) or spec.primary.existing in plan.readdressed


def _plan_new_server(plan: Draft, spec: InstanceSpec, *, wait: bool) -> Manifest:
    manifest = plan_boot(plan, spec, wait=wait)
    if any(isinstance(step.operation, ClaimBeside) for step in plan.steps):
        plan.add("claiming the instance", DropClaim())
    if wait:
        plan.add("server", AwaitBoot(spec))
    if plan.reservation:
        plan.add("server", Settle())
    return manifest


def _plan_ending(plan: Draft, spec: InstanceSpec, server: Server, manifest: Manifest, *, readdressed: bool) -> None:
    declared = {*plan.disowned, *(expected(plan, port).id for port in spec.ports)}
    for port in _attached(plan):
        if port.id in declared or not (port.mark == plan.mark or port.id in server.manifest.ports):
            continue
        if port.mark != plan.mark and server.seems_to_have_made(port):
            why = "it looks like one that Nova made, and would delete on detaching; detach it by hand if it may go"
            plan.report_drift(f"port {port.id}", "absent", "attached", why=why)
        else:
            plan_detachment(plan, port)
    if server.mark and not manifest.ports:
        plan.warnings.append(f"the manifest of {server} was missing or damaged, and is written anew")
    plan_server_edit(plan, spec, server, manifest, readdressed=readdressed)
    refused = [step.subject for step in plan.steps if step.touches_server]
    plugs = [step.subject for step in plan.steps if any(c.action in {"attach", "detach"} for c in step.changes)]
    if refused and server.frozen:
        plan.error = f"{refused[0]}: cannot be changed while {server} is {server.frozen}"
    elif plugs and server.status == "SUSPENDED":
        plan.error = f"{plugs[0]}: cannot be changed while {server} is {server.status}"
    elif plugs and server.task_state:
        plan.waits_for = plan.waits_for or f"{server}, which is {server.task_state}"
