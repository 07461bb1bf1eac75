"""state: absent."""

from __future__ import annotations

from .._base.problems import Problems
from .._instance.guards.limits import check_guards
from .._instance.reading.observe import observe
from .._instance.reading.scope import Scope
from .._instance.removal.plan import plan_teardown, shared_belongings, undeclared
from .._instance.removal.teardown import Teardown
from .._kinds.registry import optional_records
from .._kinds.server.lookups import live_servers
from .._kinds.volume.record import Volume
from .._model.result import RunResult
from .._planning.request import Request
from .._report.report import Report
from .instances import carry_out, conclude, gate_of
from .module import Task


def tear_down(task: Task, request: Request) -> Report:
    listed = None if request.instances is None else set(request.names)
    seen = observe(
        task.cloud,
        Scope(
            request.mark.deployment,
            listed,
            thorough=True,
            volumes_optional=True,
            extra=optional_records() if request.prunes_shared else (),
        ),
    )
    warnings, gate = Problems(), gate_of(request)
    removals = plan_teardown(request, seen, task.cloud.nova.now(), warnings)

    staying = set(seen.marks(request.mark.deployment)) - {removal.mark for removal in removals}
    takes_shared = request.prunes_shared and not any(live_servers(seen, mark) for mark in staying)
    shared = shared_belongings(request, seen) if takes_shared else []

    def begin() -> RunResult:
        run_result = RunResult(seen, undeclared=undeclared(request, seen, removals))
        run_result.warnings.extend(warnings)
        check_guards(request, [item for removal in removals for item in removal.deletions], shared, run_result)
        return run_result

    def work(run_result: RunResult, predicts: bool) -> None:
        teardown = Teardown(task.cloud, task.progress, request, seen, run_result, gate, predicts)
        teardown.remove_instances(removals)
        after = teardown.state
        if removals or request.prunes_shared:
            teardown.remove_what_was_shared(managed_ports=request.prunes_shared)
        run_result.state = after.without(teardown.removed)
        if teardown.removed and not run_result.errors:
            run_result.kept[None] = run_result.state.everything(request.mark)
        if cause := seen.unread.get(Volume):
            run_result.errors[None].append(f"volumes could not be looked for, so some may be left: {cause}")
        if request.prune and seen.cell_down:
            run_result.errors[None].append("a cell of Nova is down, so the deployment may have more instances")

    run_result = carry_out(task, request, gate, begin, work)
    if run_result.is_refused:
        run_result.state = seen
    return conclude(task, request, run_result, [removal.mark.instance or "" for removal in removals], gate.deletable())
