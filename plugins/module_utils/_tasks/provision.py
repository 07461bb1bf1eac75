"""state: present."""

from __future__ import annotations

import secrets
from dataclasses import replace
from functools import partial

from .._base.parallel import together
from .._engine.facts import Facts
from .._instance.drift.finding import drift_message
from .._instance.fleet import Fleet
from .._instance.guards.limits import cap_prune, check_guards
from .._instance.provision import Proposal, plan_provision
from .._instance.reading.observe import observe
from .._instance.reading.scope import scope_of
from .._instance.removal.plan import undeclared
from .._instance.removal.teardown import Teardown, is_final
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.security_group.record import SecurityGroup
from .._model.deletion import Undeclared
from .._model.marks import Mark
from .._model.plan import Plan
from .._model.resource import Resource
from .._model.result import RunResult
from .._model.state import CloudState
from .._planning.catalog import Catalog
from .._planning.request import Request
from .._report.report import Report
from .instances import carry_out, conclude, gate_of
from .module import Task

# As many as orphan_port_cleanup takes in `exclude`.
MAX_SPARED = 200


class Provision:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._request = task, request
        self._gate = gate_of(request)
        self._leftovers: set[str] = set()

    def run(self) -> Report:
        task, request = self._task, self._request
        facts, scope = Facts.of(task.cloud), scope_of(request)
        first, _ = together(
            partial(observe, task.cloud, replace(scope, names=None) if request.prune else scope),
            Catalog(facts, request).ask_ahead,
        )
        proposal = plan_provision(request, first, facts, secrets.token_hex(4), check_mode=task.check_mode)
        if proposal.problems.messages():
            run_result = self._begin(proposal)
        else:
            begin, work = partial(self._begin, proposal), partial(self._work, proposal)
            removes = any(is_final(deletions) for plan in proposal.plans for _, deletions in plan.removals)
            removes = removes or bool(proposal.pruned or proposal.shared.surplus)
            run_result = carry_out(task, request, self._gate, begin, work, predicts_first=removes)
        extra = {"unresolved": list(run_result.unresolved), **self._gate.deletable(self._leftovers)}
        if run_result.is_refused:
            run_result.state = first
        elif run_result.errors:
            extra["spared"] = _old_addresses(proposal.shared.state, request.mark)
        return conclude(task, request, run_result, request.names, extra)

    def _begin(self, proposal: Proposal) -> RunResult:
        catalog = proposal.catalog
        run_result = RunResult(
            proposal.shared.state,
            names=catalog.names,
            unresolved=list(catalog.unresolved),
            undeclared=undeclared(self._request, proposal.shared.state, proposal.pruned),
            quotas=proposal.quotas,
        )
        for plan in (proposal.shared, *proposal.plans):
            run_result.drift[plan.mark.instance] = plan.drift
            for warning in (*plan.warnings, *([drift_message(plan)] if plan.drift else [])):
                run_result.warnings.add(plan.mark.instance, warning)
        run_result.refusals.extend(proposal.problems)
        if not run_result.is_refused:
            deletions = [item for plan in proposal.plans for item in plan.losses]
            deletions += [item for removal in proposal.pruned for item in removal.deletions]
            shared = proposal.shared
            check_guards(self._request, deletions, [r for r in shared.surplus if not _is_twin(r, shared)], run_result)
            cap_prune(self._request, proposal.pruned, run_result)
        return run_result

    def _work(self, proposal: Proposal, run_result: RunResult, predicts: bool) -> None:
        task, shared = self._task, proposal.shared
        teardown = Teardown(task.cloud, task.progress, self._request, shared.state, run_result, self._gate, predicts)
        if predicts:
            teardown.foresee([shared, *proposal.plans])
        else:
            fleet = Fleet(
                task.cloud,
                task.progress,
                proposal.request,
                run_result,
                self._gate,
                proposal.run_id,
                look=lambda instances: observe(
                    task.cloud, scope_of(replace(proposal.request, instances=tuple(instances)))
                ),
                plan=proposal.replan,
            )
            shared = fleet.apply(shared, proposal.plans)
            self._leftovers = fleet.leftovers
        # Last, and only after success, so that a failed replacement does not cost what it was to replace.
        has_succeeded = not run_result.errors
        if has_succeeded:
            teardown.remove_instances(proposal.pruned)
        if not run_result.errors:
            twins = [r for r in shared.surplus if isinstance(r, SecurityGroup) and _is_twin(r, shared)]
            teardown.remove_shared([resource for resource in shared.surplus if resource not in twins], Undeclared)
            teardown.remove_shared(twins, Undeclared, unless_in_use=True)
        if predicts and has_succeeded:
            # What is known to fail at the end is no reason to boot anything first.
            for name, causes in run_result.errors.items():
                for cause in causes:
                    run_result.refusals.add(name, cause)
        run_result.state = run_result.state.without(r for r in shared.surplus if r in teardown.removed)


def _is_twin(surplus: Resource, shared: Plan) -> bool:
    return surplus.name in shared.labels.values() and not surplus.protected


def _old_addresses(first: CloudState, shared: Mark) -> list[dict[str, str]]:
    marks = first.marks(shared.deployment)
    old = [{"kind": FloatingIp.kind, "name": a.name} for mark in marks for a in first.marked(mark, FloatingIp)]
    return old if len(old) <= MAX_SPARED else [{"kind": FloatingIp.kind}]
