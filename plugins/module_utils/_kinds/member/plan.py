"""Plans an instance's members: which pools it is in, and that it is out of them while its server is down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._base.errors import CloudError, Conflict, Unusable
from ..._engine.run import Run
from ..._model.marks import VALUE_LENGTH
from ..._model.plan import RIVAL_SECONDS, Change, Step
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from ..._planning.publishing_kind import Outage
from ..._planning.questions import HAS_OCTAVIA
from ..._planning.request import InstanceSpec
from ..load_balancer.record import DELETING, ERROR, OVN, Listener, LoadBalancer, Pool, listener_tag
from ..port.plan import expected
from ..port.targets import Target, fixed_target
from ..server.record import RUNNING
from .draining import DrainMembers, ReturnMembers, drained, refuse_errors
from .record import Member, MemberSpec

OPTION = "member_of"


def plan_members(plan: Draft, spec: InstanceSpec, entries: Sequence[MemberSpec]) -> None:
    if entries and not plan.catalog.facts[HAS_OCTAVIA]:
        plan.complain(OPTION, "the cloud has no Octavia")
        return
    joining: dict[str, tuple[Member, Target]] = {}
    changes = []
    for entry in entries:
        with plan.problems.blaming(spec.name, OPTION):
            wanted, balancer = _wanted(plan, entry)
            ref, target = f"member of {wanted.pool_id} on {wanted.port}", _target(plan, spec, balancer)
            if ref in joining or ref in plan.existing:
                raise Unusable(f"two entries mean port {wanted.port} in {entry.listener or entry.pool}")
            found = _find(plan, ref, replace(wanted, address=target.address))
            if found and found.status != ERROR:
                continue
            # The plan for what is shared tells of ours.
            if balancer.status == ERROR and balancer.mark != plan.mark.shared:
                raise Unusable(f"{balancer} is in ERROR, and takes no member")
            plan.needs["members"] += not found
            joining[ref] = found or wanted, target
            shown = {"pool": plan.label(wanted.pool_id), "port": wanted.port}
            changes.append(Change.finishing(found) if found else Change.creation(Member, wanted.name, shown))
    if joining:
        runs = not plan.server or plan.server.status == "ACTIVE"
        plan.add(OPTION, Join(joining, runs and spec.power_state in {None, RUNNING}, plan.run_id), *changes)


def _wanted(plan: Draft, entry: MemberSpec) -> tuple[Member, LoadBalancer]:
    """But for its address."""
    catalog, port = plan.catalog, entry.port
    if entry.listener:
        listener = catalog.provided(Listener, listener_tag(plan.mark, entry.listener))
        names = [one.name.removeprefix(plan.mark.group_name("")) for one in catalog.all_provided(Listener)]
        known = (Listener(id=name, name=name) for name in names if name != entry.listener)
        listener = listener or catalog.find(
            "listener", entry.listener, [], partial(Listener, pool_id="?"), lambda: [*known]
        )
        if not listener.pool_id:
            raise Unusable(f"{listener} has no pool; declare its load balancer too")
        pool_id, balancer_id, port = listener.pool_id, listener.balancer_id, port or listener.port
    else:
        pool = catalog.find("pool", entry.pool or "", plan.state.all(Pool), Pool)
        pool_id, balancer_id = pool.id, pool.balancer_id
    balancer = catalog.provided(LoadBalancer, balancer_id) or plan.state.get(LoadBalancer, balancer_id)
    name = f"{plan.mark.instance}-{entry.listener or plan.label(pool_id)}"[:VALUE_LENGTH]
    member = Member(
        id="", name=name, description=str(plan.mark), pool_id=pool_id, balancer_id=balancer_id, port=port or 0
    )
    return member, balancer or LoadBalancer(id=balancer_id)


def _target(plan: Draft, spec: InstanceSpec, balancer: LoadBalancer) -> Target:
    near = (port for port in (spec.primary, *spec.all_ports) if expected(plan, port).network_id == balancer.network_id)
    port = next(near, spec.primary)
    target = fixed_target(plan, port, balancer.ip_version)
    if not target and balancer.provider == OVN:
        raise Unusable(f"the provider ovn needs an IPv{balancer.ip_version} address, which {port.ref} lacks")
    if not (target := target or fixed_target(plan, port)):
        raise Unusable(f"{port.ref} has no address")
    return target


def _find(plan: Draft, ref: str, wanted: Member) -> Member | None:
    in_pool = plan.remaining(plan.state.on(Member, wanted.pool_id))
    found = next((one for one in in_pool if (one.address, one.port) == (wanted.address, wanted.port)), None)
    if not found:
        return None
    if found.status == DELETING:
        plan.waits_for = f"{found}, which is being deleted"
    if found.mark != plan.mark and not (plan.adopts_all and found.is_unclaimed):
        advice = "adopt: all takes it over" if found.is_unclaimed else "tear its instance down, or run a cleanup"
        raise Unusable(f"{found} has this address and port, and is not this instance's; {advice}")
    plan.existing[ref] = found
    return found if found.mark else plan_adoption(plan, ref, found)


class Join(NamedTuple):
    """All of an instance's at once, so that they share Octavia's lock with those of other instances."""

    # By symbol.
    wanted: Mapping[str, tuple[Member, Target]]
    # If not, they are made drained.
    serves: bool
    run_id: str

    def apply(self, run: Run) -> None:
        def edit(wanted: Member, now: Member | None, balancer: LoadBalancer) -> Member | None:
            if now:
                return now if now.mark == run.mark and now.status == ERROR else None
            return wanted if self.serves else drained(wanted, balancer, 0, self.run_id)

        addresses = [(member, target.resolved(run)) for member, target in self.wanted.values()]
        members = [replace(member, subnet_id=fixed.subnet_id, address=fixed.ip_address) for member, fixed in addresses]
        with run.creating(Member), run.idle():
            found = run.cloud.octavia.edit_members([(member, partial(edit, member)) for member in members])
        ours = {ref: now for ref, now in zip(self.wanted, found, strict=True) if now and now.mark == run.mark}
        for ref, member in ours.items():
            if not run.state.get(Member, member.id):
                run.record(ref, member)
        for wanted, now in zip(members, found, strict=True):
            if not now:
                raise Conflict(f"someone has deleted member {wanted.name}")
            if now.mark != run.mark:
                raise CloudError(
                    f"{now} has the address {now.address} and the port {now.port}, and is not this instance's"
                )
        refuse_errors(ours.values())


def plan_draining(plan: Draft, outage: Outage) -> None:
    adopted = (found for found in plan.existing.values() if isinstance(found, Member) and not found.mark)
    members = plan.remaining([*plan.marked(Member), *adopted])
    joins = [step.operation for step in plan.steps if isinstance(step.operation, Join)]
    away = [member for member in members if member.is_away]
    if outage.begins is not None and (members or joins):
        changes = [Change.update(one, {"drained": False}, {"drained": True}) for one in members if one.serves]
        plan.steps.insert(outage.begins, Step("draining", DrainMembers(plan.drain_time, plan.run_id), changes))
    elif not (away or any(not join.serves for join in joins)):
        return
    if not outage.is_over:
        return
    others = [member for member in away if not member.drain or member.drain.run_id != plan.run_id]
    is_all_there_is = bool(others) and outage.begins is None and not outage.starts
    if is_all_there_is and not plan.unfinished:
        for member in (one for one in others if one.drain and plan.state.now < one.drain.ends + RIVAL_SECONDS):
            plan.waits_for = plan.waits_for or f"another run, which has drained {member}"
    if away and plan.server and plan.server.status == "ACTIVE":
        plan.disrupts = plan.unfinished = True
    plan.add(
        "returning its members",
        ReturnMembers(plan.health_timeout, plan.run_id),
        *map(Change.finishing, others * is_all_there_is),
    )
