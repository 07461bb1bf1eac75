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
from .._instance.provision import plan_provision
from .._instance.reading.observe import observe, scope_of
from .._instance.removal.plan import undeclared
from .._instance.removal.remover import is_final
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import Server
from .._model.deletion import Undeclared
from .._model.marks import Mark
from .._model.plan import Plan
from .._model.resource import Resource
from .._model.result import Report, RunResult
from .._model.state import CloudState
from .._planning.catalog import Catalog
from .._planning.request import Request
from .instances import InstancesTask
from .module import Task

# As many as orphan_port_cleanup takes in `exclude`.
MAX_SPARED = 200


class Provision(InstancesTask):
    def __init__(self, task: Task, request: Request) -> None:
        super().__init__(task, request)
        facts, scope = Facts.of(task.cloud), replace(scope_of(request), expects_servers=bool(request.names))
        self._first, _ = together(
            partial(observe, task.cloud, replace(scope, names=None) if request.prune else scope),
            Catalog(facts, request).ask_ahead,
        )
        if task.is_followed and not request.prune:
            self._begin_the_cleanups_look()
        self._proposal = plan_provision(request, self._first, facts, secrets.token_hex(4), check_mode=task.check_mode)
        if any(plan.steps or plan.surplus or plan.waits_for for plan in (self._proposal.shared, *self._proposal.plans)):
            task.cloud.ahead.forget()
        self._leftovers: set[str] = set()

    def _begin_the_cleanups_look(self) -> None:
        """The cloud answers while the run plans. That serves only if there turns out to be nothing to do."""
        cloud, mark = self.cloud, self.request.mark
        if all(self._first.marked(mark.of(name), Server) for name in self.request.names):
            cloud.ahead.begin(cloud.nova.names, mark, "ACTIVE")
            cloud.ahead.begin(cloud.cinder.volumes, mark.deployment)

    def run(self) -> Report:
        proposal, mark = self._proposal, self.request.mark
        removes = any(is_final(deletions) for plan in proposal.plans for _, deletions in plan.removals)
        removes = removes or bool(proposal.pruned or proposal.shared.surplus)
        run_result = self.begin() if proposal.problems.messages() else self.carry_out(predicts_first=removes)
        extra = {"unresolved": list(run_result.unresolved), **self.gate.deletable(self._leftovers)}
        if run_result.is_refused:
            run_result.state = self._first
        elif run_result.errors:
            extra["spared"] = _old_addresses(proposal.shared.state, mark)
        return self.conclude(run_result, map(mark.of, self.request.names), **extra)

    def begin(self) -> RunResult:
        proposal, catalog = self._proposal, self._proposal.catalog
        run_result = RunResult(
            proposal.shared.state,
            names=catalog.names,
            unresolved=list(catalog.unresolved),
            undeclared=undeclared(self.request, proposal.shared.state, proposal.pruned),
            quotas=proposal.quotas,
        )
        for plan in (proposal.shared, *proposal.plans):
            run_result.drift[plan.mark.instance] = plan.drift
            run_result.warnings.add(
                plan.mark.instance, *(*plan.warnings, *([drift_message(plan)] if plan.drift else []))
            )
        run_result.refusals.extend(proposal.problems)
        if not run_result.is_refused:
            deletions = [item for plan in proposal.plans for item in plan.losses]
            deletions += [item for removal in proposal.pruned for item in removal.deletions]
            shared = proposal.shared
            check_guards(self.request, deletions, [r for r in shared.surplus if not _is_twin(r, shared)], run_result)
            cap_prune(self.request, proposal.pruned, run_result)
        return run_result

    def work(self, run_result: RunResult, predicts: bool) -> None:
        proposal, shared = self._proposal, self._proposal.shared
        remover = self.remover(shared.state, run_result, predicts)
        if predicts:
            remover.foresee([shared, *proposal.plans])
        else:
            fleet = Fleet(self.cloud, self.task.progress, proposal, run_result, self.gate)
            shared = fleet.apply(shared, proposal.plans)
            self._leftovers = fleet.leftovers
        # Last, and only after success, so that a failed replacement does not cost what it was to replace.
        has_succeeded = not run_result.errors
        if has_succeeded:
            remover.remove_instances(proposal.pruned)
        if not run_result.errors:
            twins = [r for r in shared.surplus if isinstance(r, SecurityGroup) and _is_twin(r, shared)]
            remover.remove_shared([resource for resource in shared.surplus if resource not in twins], Undeclared)
            remover.remove_shared(twins, Undeclared, unless_in_use=True)
        if predicts and has_succeeded:
            # What is known to fail at the end is no reason to boot anything first.
            for name, causes in run_result.errors.items():
                run_result.refusals.add(name, *causes)
        run_result.state = run_result.state.without(r for r in shared.surplus if r in remover.removed)


def _is_twin(surplus: Resource, shared: Plan) -> bool:
    return surplus.name in shared.labels.values() and not surplus.protected


def _old_addresses(first: CloudState, shared: Mark) -> list[dict[str, str]]:
    marks = first.marks(shared.deployment)
    old = [{"kind": FloatingIp.kind, "name": a.name} for mark in marks for a in first.marked(mark, FloatingIp)]
    return old if len(old) <= MAX_SPARED else [{"kind": FloatingIp.kind}]
