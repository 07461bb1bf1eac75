"""One cleanup from start to end: observe, plan, wait if asked to, apply, report."""

from __future__ import annotations

from dataclasses import replace

from .._base.budget import pause, seconds_left
from .._model.doomed import Doomed, Orphan
from .._model.outcome import Outcome
from .._observing.evidence import Observer
from .._observing.second_look import SecondLook
from .._removal.removal import Removal
from .._report.cleanup import QUOTAS, report
from .._report.report import Report
from .._sweep.request import Request
from .._sweep.verdicts import Plan, judge
from .._sweep.waiting import worthwhile_wait
from .module import Task

# Grounds that no wider look can overturn.
_SETTLED = {"server_exists", "deployment_in_use", "kept_volume", "excluded", "reserved"}
# The part of the time left that may go on waiting. The rest is for deleting.
_WAITING_SHARE = 0.8


def sweep(task: Task, request: Request) -> Report:
    observer = Observer(task.cloud)
    request = observer.resolve(request)
    plan = _plan(observer, request)
    warnings: list[str] = []
    wait = 0
    if request.wait_for_age and plan.kept:
        wait, ripe = worthwhile_wait(request, plan, seconds_left("planning") * _WAITING_SHARE)
        if len(judge(replace(request, min_age=0), plan.evidence).going) > len(ripe.going):
            warnings.append("wait_for_age: some resources would not reach min_age within timeout, and were kept")
        plan = ripe
    quotas = task.cloud.quotas(QUOTAS) if request.quotas else None

    if wait and not task.check_mode and plan.unmarked_count <= request.max_deletions:
        task.progress.start(len(plan.going), f"resources that reach min_age within {wait} s")
        # The extra second covers the rounding of the cloud's clock.
        pause(wait + 1, "waiting for resources to reach min_age")
        plan = _plan(observer, request)

    refused = plan.unmarked_count > request.max_deletions
    doomed = [Doomed(resource, Orphan()) for resource in plan.going]
    removal = Removal(
        task.cloud,
        [doomed],
        unknown_to_nova=[key for key, server in plan.evidence.unlisted_servers.items() if server is None],
        rejudge=SecondLook(task.cloud, request, plan),
        progress=task.progress,
    )
    outcome = Outcome(doomed) if refused else removal.predict() if task.check_mode else removal.run()
    return report(request, plan, outcome, quotas, warnings, refused=refused)


def _plan(observer: Observer, request: Request) -> Plan:
    if request.deployment and request.instances is not None:
        plan = judge(request, observer.glance_at(request.deployment, request.instances))
        if not plan.going and all(hold.reason in _SETTLED for _, hold in plan.kept):
            return plan
    return judge(request, observer.survey(request))
