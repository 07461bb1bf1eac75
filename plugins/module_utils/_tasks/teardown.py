"""state: absent."""

from __future__ import annotations

from .._base.errors import Problems
from .._instance.guards.limits import check_guards
from .._instance.reading.observe import Scope, observe
from .._instance.removal.plan import plan_teardown, shared_belongings, undeclared
from .._kinds.registry import optional_records
from .._kinds.router.record import StaticRoute
from .._kinds.server.lookups import live_servers
from .._kinds.volume.record import Volume
from .._model.result import Report, RunResult
from .._planning.request import Request
from .instances import InstancesTask
from .module import Task


class Teardown(InstancesTask):
    def __init__(self, task: Task, request: Request) -> None:
        super().__init__(task, request)
        listed = None if request.instances is None else set(request.names)
        extra = [StaticRoute, *(optional_records() if request.prunes_shared else ())]
        scope = Scope(
            request.mark.deployment,
            listed,
            thorough=True,
            volumes_optional=True,
            extra=extra,
            everything=request.prunes_shared,
        )
        self._seen, self._warnings = observe(task.cloud, scope), Problems()
        self._removals = plan_teardown(request, self._seen, task.cloud.nova.now(), self._warnings)

    def run(self) -> Report:
        run_result = self.carry_out()
        if run_result.is_refused:
            run_result.state = self._seen
        return self.conclude(run_result, (removal.mark for removal in self._removals), **self.gate.deletable())

    @property
    def _takes_shared(self) -> bool:
        staying = set(self._seen.marks(self.request.mark.deployment)) - {removal.mark for removal in self._removals}
        return self.request.prunes_shared and not any(live_servers(self._seen, mark) for mark in staying)

    def begin(self) -> RunResult:
        request, seen, removals = self.request, self._seen, self._removals
        shared = shared_belongings(request, seen) if self._takes_shared else []
        run_result = RunResult(seen, undeclared=undeclared(request, seen, removals))
        run_result.warnings.extend(self._warnings)
        unread = (cause for record, cause in seen.unread.items() if record is not Volume)
        run_result.warnings.add(None, *(f"nothing says that there is any, but {cause}" for cause in unread))
        check_guards(request, [item for removal in removals for item in removal.deletions], shared, run_result)
        return run_result

    def work(self, run_result: RunResult, predicts: bool) -> None:
        request, remover = self.request, self.remover(self._seen, run_result, predicts)
        if self._takes_shared:
            remover.remove_what_is_in_front(self._removals)
        remover.remove_instances(self._removals)
        after = remover.state
        if self._removals or request.prunes_shared:
            remover.remove_what_was_shared(managed_ports=request.prunes_shared)
        run_result.state = after.without(remover.removed)
        if remover.removed and not run_result.errors:
            run_result.kept[None] = run_result.state.everything(request.mark)
        if cause := self._seen.unread.get(Volume):
            run_result.errors[None].append(f"volumes could not be looked for, so some may be left: {cause}")
        if request.prune and self._seen.cell_down:
            run_result.errors[None].append("a cell of Nova is down, so the deployment may have more instances")
