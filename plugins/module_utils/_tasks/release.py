"""state: released."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from .._apply.gate import Gate
from .._apply.perform import perform
from .._apply.run import Run
from .._base.errors import PortkeeperError
from .._base.parallel import each
from .._base.polling import despite_lag
from .._base.problems import Problems
from .._model.infrastructure import INFRASTRUCTURE
from .._model.ledger import Ledger
from .._model.plan import Plan
from .._model.records import Resource
from .._model.spec import Request
from .._observing.instances import observe
from .._observing.scope import Scope
from .._planning.release import plan_release
from .._report.report import Report
from .instances import carry_out, conclude
from .module import Task


class Release:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._request, self._gate = task, request, Gate(request)
        # The whole project, since what a killed run has left half released has no mark to be listed by.
        self._look = partial(observe, task.cloud, Scope(request.mark.deployment, extra=INFRASTRUCTURE))
        self._seen, self._warnings = self._look(), Problems()
        self._shared, *self._plans = plan_release(request, self._seen, self._warnings)

    def run(self) -> Report:
        ledger = carry_out(self._task, self._request, self._gate, self._begin, self._work)
        return conclude(self._task, self._request, ledger, [plan.mark.instance or "" for plan in self._plans], {})

    def _begin(self) -> Ledger:
        ledger = Ledger(self._seen)
        ledger.warnings.extend(self._warnings)
        for plan in (self._shared, *self._plans):
            for warning in plan.warnings:
                ledger.warnings.add(plan.mark.instance, warning)
        return ledger

    def _work(self, ledger: Ledger, predicts: bool) -> None:
        self._take_off(ledger, predicts, self._shared)
        if not ledger.errors:
            each(partial(self._take_off, ledger, predicts), self._plans, self._task.cloud.concurrency)
        released = {change.id or "": name for name, changes in ledger.changes.items() for change in changes}
        if released and not (predicts or ledger.errors):
            try:
                for resource in despite_lag(lambda: self._still_marked(released), bool):
                    ledger.errors[released[resource.id]].append(f"{resource} has been marked again by another run")
            except PortkeeperError as error:
                ledger.errors[None].append(f"the release could not be verified: {error}")

    def _take_off(self, ledger: Ledger, predicts: bool, plan: Plan) -> None:
        run = Run(self._task.cloud, plan.mark)
        if predicts and not plan.error:
            run.changes = plan.changes
        else:
            try:
                run.converge(plan, self._replan, perform, self._gate)
            except PortkeeperError as error:
                ledger.errors[plan.mark.instance].append(str(error))
        ledger.changes[plan.mark.instance] += run.changes

    def _replan(self, run: Run) -> Plan:
        fresh = (plan for plan in plan_release(self._request, self._look(), Problems()) if plan.mark == run.mark)
        return next(fresh, Plan(mark=run.mark, observation=self._seen))

    def _still_marked(self, ids: Collection[str]) -> list[Resource]:
        return [resource for resource in self._look().resources if resource.mark and resource.id in ids]
