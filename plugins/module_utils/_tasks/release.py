"""state: released."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from .._base.errors import PortkeeperError, Problems
from .._base.parallel import each
from .._base.polling import despite_lag
from .._engine.run import Run
from .._instance.reading.observe import Scope, observe
from .._instance.removal.release import plan_release
from .._kinds.registry import optional_records
from .._model.plan import Plan
from .._model.resource import Resource
from .._model.result import Report, RunResult
from .._planning.request import Request
from .instances import InstancesTask
from .module import Task


class Release(InstancesTask):
    def __init__(self, task: Task, request: Request) -> None:
        super().__init__(task, request)
        # The whole project, since what a killed run has left half released has no mark to be listed by.
        self._look = partial(
            observe, task.cloud, Scope(request.mark.deployment, extra=optional_records(), everything=True)
        )
        self._seen, self._warnings = self._look(), Problems()
        self._shared, *self._plans = plan_release(request, self._seen, self._warnings)

    def run(self) -> Report:
        return self.conclude(self.carry_out(), (plan.mark for plan in self._plans))

    def begin(self) -> RunResult:
        run_result = RunResult(self._seen)
        run_result.warnings.extend(self._warnings)
        for plan in (self._shared, *self._plans):
            run_result.warnings.add(plan.mark.instance, *plan.warnings)
        return run_result

    def work(self, run_result: RunResult, predicts: bool) -> None:
        self._take_off(run_result, predicts, self._shared)
        if not run_result.errors:
            each(partial(self._take_off, run_result, predicts), self._plans, self.cloud.concurrency)
        released = {change.id or "": name for name, changes in run_result.changes.items() for change in changes}
        if released and not (predicts or run_result.errors):
            try:
                for resource in despite_lag(lambda: self._still_marked(released), bool):
                    run_result.errors[released[resource.id]].append(f"{resource} has been marked again by another run")
            except PortkeeperError as error:
                run_result.errors[None].append(f"the release could not be verified: {error}")

    def _take_off(self, run_result: RunResult, predicts: bool, plan: Plan) -> None:
        run = Run(self.cloud, plan.mark)
        if predicts and not plan.error:
            run.changes = plan.changes
        else:
            try:
                run.converge(plan, partial(self._replan, run), self.gate)
            except PortkeeperError as error:
                run_result.errors[plan.mark.instance].append(str(error))
        run_result.changes[plan.mark.instance] += run.changes

    def _replan(self, run: Run) -> Plan:
        fresh = (plan for plan in plan_release(self.request, self._look(), Problems()) if plan.mark == run.mark)
        return next(fresh, Plan(mark=run.mark, state=self._seen))

    def _still_marked(self, ids: Collection[str]) -> list[Resource]:
        return [resource for resource in self._look().resources if resource.mark and resource.id in ids]
