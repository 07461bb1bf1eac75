"""state: present."""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import partial

from .._apply.fleet import Fleet
from .._apply.gate import Gate
from .._apply.teardown import Teardown, is_final
from .._base.parallel import together
from .._model.doomed import Undeclared
from .._model.ledger import Ledger
from .._model.marks import Mark
from .._model.observation import Observation
from .._model.plan import Plan
from .._model.records import FloatingIp, Resource, SecurityGroup
from .._model.spec import Request
from .._observing.facts import FactFinder
from .._observing.instances import observe
from .._observing.scope import scope_of
from .._planning.catalog import Catalog
from .._planning.drift import drift_message
from .._planning.guards import cap_prune, trip
from .._planning.provision import Proposal, plan_provision
from .._planning.teardown import undeclared
from .._report.report import Report
from .instances import carry_out, conclude
from .module import Task

# As many as orphan_port_cleanup takes in `exclude`.
MAX_SPARED = 200


class Provision:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._request = task, request
        self._finder, self._gate = FactFinder(task.cloud), Gate(request)
        self._leftovers: set[str] = set()

    def run(self) -> Report:
        task, request, finder = self._task, self._request, self._finder
        scope = scope_of(request)
        first, _ = together(
            partial(observe, task.cloud, replace(scope, names=None) if request.prune else scope),
            partial(finder.answering, Catalog(finder.facts, request).ask_ahead),
        )
        run_id = secrets.token_hex(4)
        proposal = finder.answering(
            lambda: plan_provision(request, first, finder.facts, run_id, check_mode=task.check_mode)
        )
        if proposal.problems.messages():
            ledger = self._begin(proposal)
        else:
            begin, work = partial(self._begin, proposal), partial(self._work, proposal)
            removes = any(is_final(doomed) for plan in proposal.plans for _, doomed in plan.removals)
            removes = removes or bool(proposal.pruned or proposal.shared.surplus)
            ledger = carry_out(task, request, self._gate, begin, work, predicts_first=removes)
        extra = {"unresolved": list(ledger.unresolved), **self._gate.deletable(self._leftovers)}
        if ledger.is_refused:
            ledger.observation = first
        elif ledger.errors:
            extra["spared"] = _old_addresses(proposal.shared.observation, request.mark)
        return conclude(task, request, ledger, request.names, extra)

    def _begin(self, proposal: Proposal) -> Ledger:
        catalog = proposal.catalog
        ledger = Ledger(
            proposal.shared.observation,
            names=catalog.names,
            unresolved=list(catalog.unresolved),
            undeclared=undeclared(self._request, proposal.shared.observation, proposal.pruned),
            quotas=proposal.quotas,
        )
        for plan in (proposal.shared, *proposal.plans):
            ledger.drift[plan.mark.instance] = plan.drift
            for warning in (*plan.warnings, *([drift_message(plan)] if plan.drift else [])):
                ledger.warnings.add(plan.mark.instance, warning)
        ledger.refusals.extend(proposal.problems)
        if not ledger.is_refused:
            doomed = [item for plan in proposal.plans for item in plan.losses]
            doomed += [item for departure in proposal.pruned for item in departure.doomed]
            shared = proposal.shared
            trip(self._request, doomed, [r for r in shared.surplus if not _is_twin(r, shared)], ledger)
            cap_prune(self._request, proposal.pruned, ledger)
        return ledger

    def _work(self, proposal: Proposal, ledger: Ledger, predicts: bool) -> None:
        task, shared = self._task, proposal.shared
        teardown = Teardown(task.cloud, task.progress, self._request, shared.observation, ledger, self._gate, predicts)
        if predicts:
            teardown.foresee([shared, *proposal.plans])
        else:
            fleet = Fleet(
                task.cloud,
                task.progress,
                proposal.request,
                ledger,
                self._gate,
                proposal.run_id,
                look=lambda instances: observe(
                    task.cloud, scope_of(replace(proposal.request, instances=tuple(instances)))
                ),
                plan=lambda *given: self._finder.answering(partial(proposal.replan, *given)),
            )
            shared = fleet.apply(shared, proposal.plans)
            self._leftovers = fleet.leftovers
        # Last, and only after success, so that a failed replacement does not cost what it was to replace.
        has_succeeded = not ledger.errors
        if has_succeeded:
            teardown.remove_instances(proposal.pruned)
        if not ledger.errors:
            twins = [r for r in shared.surplus if isinstance(r, SecurityGroup) and _is_twin(r, shared)]
            teardown.remove_shared([resource for resource in shared.surplus if resource not in twins], Undeclared)
            teardown.remove_shared(twins, Undeclared, unless_in_use=True)
        if predicts and has_succeeded:
            # What is known to fail at the end is no reason to boot anything first.
            for name, causes in ledger.errors.items():
                for cause in causes:
                    ledger.refusals.add(name, cause)
        ledger.observation = ledger.observation.without(r for r in shared.surplus if r in teardown.removed)


def _is_twin(surplus: Resource, shared: Plan) -> bool:
    return surplus.name in shared.labels.values() and not surplus.protected


def _old_addresses(first: Observation, shared: Mark) -> list[dict[str, str]]:
    marks = first.marks(shared.deployment)
    old = [{"kind": FloatingIp.kind, "name": a.name} for mark in marks for a in first.marked(mark, FloatingIp)]
    return old if len(old) <= MAX_SPARED else [{"kind": FloatingIp.kind}]
