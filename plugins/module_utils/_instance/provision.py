"""state: present. From a declaration, what was observed and the facts, to a plan for each instance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from .._base.errors import InputError, Problems
from .._base.frozen import Frozen
from .._base.words import some
from .._cloud.heat import stacks_by_resource
from .._engine.facts import Facts
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.managed import plan_managed_ports, with_network_ids
from .._kinds.port.ovn import check_pairs
from .._kinds.port.plan import GroupContext
from .._kinds.port.record import Port
from .._kinds.registry import shared_kinds
from .._kinds.security_group.plan import plan_managed_groups
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import LADDER, Server
from .._model.deletion import Undeclared
from .._model.naming import managed_ref
from .._model.plan import InstanceRemoval
from .._model.resource import Quota, noun_of
from .._model.state import CloudState
from .._planning.catalog import Catalog
from .._planning.doubts import doubt_about
from .._planning.draft import Draft
from .._planning.questions import STACKS
from .._planning.request import ADOPT_ALL, InstanceSpec, Request
from .drift.disruptions import allow_steps
from .drift.finding import drift_refusal
from .guards.losses import (
    BLANK,
    refuse_blanks,
    refuse_moved_names,
    refuse_protected_losses,
    refuse_protected_shared_losses,
    refuse_releases,
)
from .guards.quotas import check_room
from .guards.safeguards import plan_instance_safeguards, plan_shared_safeguards
from .moves import find_moves, plan_move
from .plan import plan_instance
from .publishing import plan_shared_publishing
from .removal.plan import plan_removal
from .resolve import Resolver


class Proposal(Frozen):
    """The first plans of a provision, with all that speaks against them."""

    # With its names resolved.
    request: Request
    catalog: Catalog
    run_id: str
    shared: Draft
    plans: Sequence[Draft]
    pruned: Sequence[InstanceRemoval]
    quotas: Mapping[str, tuple[Quota, int]]
    # With any of these, the plans are not to be believed.
    problems: Problems

    @cached_property
    def _disturbed(self) -> dict[str | None, Server | None]:
        """By instance, the server that its first plan resizes, rebuilds or replaces."""
        return {plan.mark.instance: plan.server for plan in self.plans if any(c.action in LADDER for c in plan.changes)}

    def replan(
        self, state: CloudState, instances: Sequence[InstanceSpec], own: Collection[str]
    ) -> tuple[Draft, Sequence[Draft]]:
        """Too late to refuse the whole task, so a problem that has arisen since fails the one that it concerns."""
        problems = Problems()
        draft = partial(
            Draft,
            catalog=self.catalog,
            problems=problems,
            own_ids=own,
            run_id=self.run_id,
            first_state=self.shared.state,
        )
        # The guards have judged the first plans, so drift that has arisen since is not applied.
        shared, plans = _drafts(self.request, state, instances, draft, self._disturbed)
        for plan in (shared, *plans):
            plan.error = plan.error or problems.of(plan.mark.instance)
            if plan.drift and plan.on_drift != "warn" and not plan.waits_for:
                plan.error = plan.error or drift_refusal(plan)
        return shared, plans


def plan_provision(request: Request, seen: CloudState, facts: Facts, run_id: str, *, check_mode: bool) -> Proposal:
    catalog, problems = Catalog(facts, request, tolerant=check_mode and request.plan_unresolved), Problems()
    present = seen.instance_names(request.mark.deployment)
    if request.prune and (unmatched := request.guards.unmatched_patterns({*present, *request.declared})):
        raise InputError(unmatched)
    pruned = [plan_removal(request, seen, name, Undeclared) for name in present if request.prunes(name)]
    _refuse_blank_sparing(request, pruned, problems)
    catalog.ask_ahead_of_boot([s for s in request.instances or () if not seen.marked(request.mark.of(s.name), Server)])
    # Only so that the catalog knows of it, since names that are yet to be resolved lead there.
    _plan_shared_kinds(
        Draft(mark=request.mark, state=seen, catalog=catalog, problems=problems, adopts_all=request.adopts_all),
        request,
    )
    # Nothing is pruned until its successors are known to run.
    request = replace(Resolver(request, seen, catalog, problems).resolve(), wait=request.wait or bool(pruned))
    draft = partial(Draft, catalog=catalog, problems=problems, run_id=run_id)
    shared, plans = _drafts(request, seen, request.instances or (), draft, None)
    _refuse_contested_adoption(facts, (shared, *plans))
    check_pairs(request, plans)
    for plan in (shared, *plans):
        is_told = (plan.ladder or plan.on_drift in LADDER) and (plan.error or problems.of(plan.mark.instance))
        if plan.drift and plan.on_drift != "warn" and not is_told:
            problems.add(plan.mark.instance, drift_refusal(plan))
        if plan.error and request.on_failure == "rollback_all":
            problems.add(plan.mark.instance, plan.error)
    quotas = {} if problems.messages() else check_room(facts, [p for p in (shared, *plans) if not p.error], problems)
    return Proposal(request, catalog, run_id, shared, plans, pruned, quotas, problems)


def _drafts(
    request: Request,
    seen: CloudState,
    instances: Sequence[InstanceSpec],
    draft: Callable[..., Draft],
    disturbed: Mapping[str | None, Server | None] | None,
) -> tuple[Draft, list[Draft]]:
    """`disturbed` is None for the first plans."""
    if moves := find_moves(seen, request.mark, instances):
        seen = seen.having(record for move in moves.values() for record in move.records)
    shared = draft(mark=request.mark, state=seen, adopts_all=request.adopts_all, on_drift=request.on_drift)
    retired = {} if shared.problems.of(None) else _plan_shared(shared, request)
    plans = []
    for spec in instances:
        plan = draft(mark=request.mark.of(spec.name), state=seen, adopts_all=spec.adopt == ADOPT_ALL)
        plan.existing, plan.labels, plan.readdressed = dict(shared.existing), dict(shared.labels), shared.readdressed
        plan.on_drift = spec.on_drift or request.on_drift
        plan.drain_time, plan.health_timeout = request.drain_time, request.health_timeout
        if disturbed is None or spec.name in disturbed:
            allow_steps(plan, request.steps_asked_for(spec.name), disturbed[spec.name] if disturbed else None)
        plan.unprotected = spec.name in request.guards.unprotect
        if (move := moves.get(spec.name)) and move.error:
            plan.error = f"moved_from: {move.error}"
        else:
            placed = replace(spec, ports=tuple(with_network_ids(shared, port) for port in spec.ports))
            plan_instance(plan, placed, retired, wait=request.wait)
        if move:
            plan_move(plan, move, request.declared)
        plan_instance_safeguards(plan)
        plans.append(plan)
    has_copies = any(r.protected and r.mark and not isinstance(r, Server) for r in seen.resources)
    # What an earlier release made gets the task's `protect` with its next change, and not before.
    is_due = has_copies or not request.declared or any(plan.changes for plan in (shared, *plans))
    start = len(shared.steps)
    plan_shared_safeguards(shared, request, with_default=is_due)
    # A floating IP needs its router, and so may a safeguard.
    needs_router = any(change.kind == FloatingIp.kind for change in shared.changes)
    shared.alongside = [*shared.alongside, *shared.steps[start:]] if shared.alongside and not needs_router else []
    _refuse_unasked_removals(request, shared, plans)
    return shared, plans


def _refuse_unasked_removals(request: Request, shared: Draft, plans: Sequence[Draft]) -> None:
    prunes, blanks = (request.whole or request).prune, request.guards.blanks
    for plan in (plan for plan in plans if plan.spec and not plan.error):
        spec = plan.spec or InstanceSpec("")
        refuse_blanks(plan, spec.ports, [*spec.blanks, *(path for path in blanks if path == "defaults")])
        refuse_protected_losses(plan, spec)
        refuse_moved_names(plan, spec)
        if not (prunes or plan.problems.of(spec.name)):
            refuse_releases(plan, spec.ports)
    ports = [replace(port, ref=managed_ref(Port, port.name)) for port in request.managed_ports or ()]
    refuse_protected_shared_losses(shared, request)
    refuse_blanks(
        shared,
        ports,
        [
            path
            for path in blanks
            if path.startswith(("managed_ports[", *(port.ref for port in request.managed_ports or ())))
        ],
    )
    if not prunes:
        refuse_releases(shared, ports)


def _refuse_blank_sparing(request: Request, pruned: Sequence[InstanceRemoval], problems: Problems) -> None:
    """Any of these options may have been meant to name one of them."""
    blanks = {*request.guards.blanks, *(path for spec in request.instances or () for path in spec.blanks)}
    if names := [removal.mark.instance or "" for removal in pruned if removal.deletions]:
        for option in sorted(blanks & {"moved_from", "prune_except", "instances", "declared_instances"}):
            cause = f"{BLANK}, and prune would take {some(names)}"
            problems.add(None, f"{option}: {cause}; give the value, or leave the option out")


def _refuse_contested_adoption(facts: Facts, plans: Sequence[Draft]) -> None:
    adoptions = [(plan, change) for plan in plans for change in plan.changes if change.action == "adopt"]
    readable = facts[STACKS] if adoptions else None
    stacks = stacks_by_resource(readable or ())
    takers = Counter(change.id for _, change in adoptions)
    for plan, change in adoptions:
        what = f"{noun_of(change.kind)} {change.name} ({change.id})"
        if takers[change.id] > 1:
            plan.complain("adopt", f"{what} can be only one instance's")
        if stack := stacks.get(change.id or ""):
            advice = "to take it over, give it deletion_policy: Retain there, and then remove it from the stack"
            plan.complain("adopt", f"{what} belongs to Heat stack {stack}; {advice}")


def _plan_shared(plan: Draft, request: Request) -> dict[str, str | None]:
    """Return the IDs of the groups that are to go, each with the symbol of the twin that takes its place.

    The plan's surplus is not among its steps: it can go only after the instances have let go of it.
    """
    plan.warnings += map(doubt_about, plan.state.doubts(plan.mark))
    _plan_shared_kinds(plan, request)
    retired = plan_managed_groups(plan, request)
    kinds = [kind for kind in shared_kinds() if kind.is_needed(request)]
    plan_shared_publishing(plan, request, plan_managed_ports(plan, request, GroupContext(retired=retired), kinds))
    deployment = plan.mark.deployment
    has_server = any(plan.state.marked(mark, Server) for mark in plan.state.marks(deployment))
    has_port = request.managed_ports or any(port not in plan.surplus for port in plan.marked(Port))
    if not (request.instances or has_server or has_port):
        if request.managed_groups:
            plan.complain("managed_security_groups", "need an instance or a managed port, since they go with the last")
        elif plan.surplus:
            plan.surplus += [group for group in plan.marked(SecurityGroup) if group not in plan.surplus]
    return retired


def _plan_shared_kinds(plan: Draft, request: Request) -> None:
    """Plan what lies beneath the ports and servers, and let the catalog answer for it."""
    for kind in shared_kinds():
        if kind.is_needed(request):
            kind.plan(plan, request)
