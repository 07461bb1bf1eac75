"""state: absent."""

from __future__ import annotations

from .._apply.gate import Gate
from .._apply.teardown import Teardown
from .._base.problems import Problems
from .._model.infrastructure import INFRASTRUCTURE
from .._model.ledger import Ledger
from .._model.spec import Request
from .._observing.instances import observe
from .._observing.scope import Scope
from .._planning.guards import trip
from .._planning.teardown import plan_teardown, shared_belongings, undeclared
from .._report.report import Report
from .instances import carry_out, conclude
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
            extra=INFRASTRUCTURE if request.prunes_shared else (),
        ),
    )
    warnings, gate = Problems(), Gate(request)
    departures = plan_teardown(request, seen, task.cloud.nova.now(), warnings)

    staying = set(seen.marks(request.mark.deployment)) - {departure.mark for departure in departures}
    takes_shared = request.prunes_shared and not any(map(seen.live_servers, staying))
    shared = shared_belongings(request, seen) if takes_shared else []

    def begin() -> Ledger:
        ledger = Ledger(seen, undeclared=undeclared(request, seen, departures))
        ledger.warnings.extend(warnings)
        trip(request, [item for departure in departures for item in departure.doomed], shared, ledger)
        return ledger

    def work(ledger: Ledger, predicts: bool) -> None:
        teardown = Teardown(task.cloud, task.progress, request, seen, ledger, gate, predicts)
        teardown.remove_instances(departures)
        after = teardown.observation
        if departures or request.prunes_shared:
            teardown.remove_what_was_shared(managed_ports=request.prunes_shared)
        ledger.observation = after.without(teardown.removed)
        if teardown.removed and not ledger.errors:
            ledger.kept[None] = ledger.observation.everything(request.mark)
        if seen.volumes_unread:
            ledger.errors[None].append(f"volumes could not be looked for, so some may be left: {seen.volumes_unread}")
        if request.prune and seen.cell_down:
            ledger.errors[None].append("a cell of Nova is down, so the deployment may have more instances")

    ledger = carry_out(task, request, gate, begin, work)
    if ledger.is_refused:
        ledger.observation = seen
    return conclude(
        task, request, ledger, [departure.mark.instance or "" for departure in departures], gate.deletable()
    )
