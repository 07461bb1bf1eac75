"""state: released."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from .._base.errors import PortkeeperError
from .._base.parallel import each
from .._base.polling import despite_lag
from .._base.problems import Problems
from .._engine.run import Run
from .._instance.reading.observe import observe
from .._instance.reading.scope import Scope
from .._instance.removal.release import plan_release
from .._kinds.registry import optional_records
from .._model.plan import Plan
from .._model.resource import Resource
from .._model.result import RunResult
from .._planning.request import Request
from .._report.report import Report
from .instances import carry_out, conclude, gate_of
from .module import Task


class Release:
    def __init__(self, task: Task, request: Request) -> None:
        self._task, self._request, self._gate = task, request, gate_of(request)
        # The whole project, since what a killed run has left half released has no mark to be listed by.
        self._look = partial(observe, task.cloud, Scope(request.mark.deployment, extra=optional_records()))
        self._seen, self._warnings = self._look(), Problems()
        self._shared, *self._plans = plan_release(request, self._seen, self._warnings)

    def run(self) -> Report:
        run_result = carry_out(self._task, self._request, self._gate, self._begin, self._work)
        return conclude(self._task, self._request, run_result, [plan.mark.instance or "" for plan in self._plans], {})

    def _begin(self) -> RunResult:
        run_result = RunResult(self._seen)
        run_result.warnings.extend(self._warnings)
        for plan in (self._shared, *self._plans):
            for warning in plan.warnings:
                run_result.warnings.add(plan.mark.instance, warning)
        return run_result

    def _work(self, run_result: RunResult, predicts: bool) -> None:
        self._take_off(run_result, predicts, self._shared)
        if not run_result.errors:
            each(partial(self._take_off, run_result, predicts), self._plans, self._task.cloud.concurrency)
        released = {change.id or "": name for name, changes in run_result.changes.items() for change in changes}
        if released and not (predicts or run_result.errors):
            try:
                for resource in despite_lag(lambda: self._still_marked(released), bool):
                    run_result.errors[released[resource.id]].append(f"{resource} has been marked again by another run")
            except PortkeeperError as error:
                run_result.errors[None].append(f"the release could not be verified: {error}")

    def _take_off(self, run_result: RunResult, predicts: bool, plan: Plan) -> None:
        run = Run(self._task.cloud, plan.mark)
        if predicts and not plan.error:
            run.changes = plan.changes
        else:
            try:
                run.converge(plan, partial(self._replan, run), self._gate)
            except PortkeeperError as error:
                run_result.errors[plan.mark.instance].append(str(error))
        run_result.changes[plan.mark.instance] += run.changes

    def _replan(self, run: Run) -> Plan:
        fresh = (plan for plan in plan_release(self._request, self._look(), Problems()) if plan.mark == run.mark)
        return next(fresh, Plan(mark=run.mark, state=self._seen))

    def _still_marked(self, ids: Collection[str]) -> list[Resource]:
        return [resource for resource in self._look().resources if resource.mark and resource.id in ids]
