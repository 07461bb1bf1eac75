"""One cleanup from start to end: observe, plan, wait if asked to, apply, report."""

from __future__ import annotations

from collections.abc import Mapping

from .._base.budget import pause, seconds_left
from .._base.errors import InputError
from .._cleanup.keeping.rules import TAGGED_KEEP
from .._cleanup.notices import clear_stray_notices, plan_notices, write_notices
from .._cleanup.reading.project import EvidenceReader, with_what_names_addresses
from .._cleanup.reading.projects import Surveyed, Surveyor
from .._cleanup.request import CleanupRequest, resolve
from .._cleanup.sweeper import Sweeper
from .._cleanup.undo import UndoLog
from .._cleanup.verdicts import Verdicts, judge, worthwhile_wait
from .._cloud.client import Cloud
from .._cloud.keystone import where_is
from .._model.connection import Project
from .._model.result import Report
from .._orphans.evidence import Unknown
from .._report.cleanup import QUOTAS, Swept, report
from .module import Task

# Blockers that no wider look can overturn.
_SETTLED = {"server_exists", "deployment_in_use", "kept_volume", "kept_address", "excluded", "reserved", TAGGED_KEEP}
# The part of the time left that may go on waiting. The rest is for deleting.
_WAITING_SHARE = 0.8


def sweep(task: Task, request: CleanupRequest) -> Report:
    place = where_is(task.cloud)
    _refuse_another_places_approval(request, {**place, "project_id": task.cloud.project_id})
    if request.named_kinds and not (task.check_mode or request.grace or request.approved is not None):
        kinds, advice = ", ".join(request.named_kinds), "review a run in check mode first, or give notice"
        raise InputError([f"select: others' resources of kind {kinds} go only with approved or grace; {advice}"])
    if request.grace and not task.cloud.neutron.supports("standard-attr-tag"):
        raise InputError(["grace: a notice is a tag, and this Neutron lacks the extension standard-attr-tag"])
    undo = UndoLog(request.undo, place)
    undo.check(will_write=not task.check_mode)
    result = (_sweep_projects if request.is_across_projects else _sweep_own_project)(task, request, undo, place)
    result.values["undo"] = undo.written
    return result


def _refuse_another_places_approval(request: CleanupRequest, here: Mapping[str, str]) -> None:
    if differences := [(key, there) for key, there in request.approved_for.items() if there != here[key]]:
        reviewed = " and ".join(f"{key} {there!r}" for key, there in differences)
        present = " and ".join(f"{key} {here[key]!r}" for key, _ in differences)
        advice = "choose the cloud, region and project of the review; or if this is that place, correct approved_for"
        raise InputError([f"approved: was reviewed for {reviewed}, and this run has {present}; {advice}"])


def _sweep_own_project(task: Task, request: CleanupRequest, undo: UndoLog, place: Mapping[str, str]) -> Report:
    reader = EvidenceReader(task.cloud)
    request = resolve(request, reader.nameable(request))
    plan = _plan(task.cloud, reader, request)
    warnings: list[str] = []
    wait = 0
    if request.wait_for_age and plan.kept:
        wait, ripe = worthwhile_wait(request, plan, seconds_left("planning") * _WAITING_SHARE)
        if len(judge(request.at_any_age, plan.evidence).going) > len(ripe.going):
            warnings.append("wait_for_age: some resources would not reach min_age within timeout, and were kept")
        plan = ripe
    quotas = task.cloud.quotas(QUOTAS) if request.quotas else None

    if wait and not task.check_mode and plan.unmarked_count <= request.max_deletions:
        task.progress.start(len(plan.going), f"resources that reach min_age within {wait} s")
        # The extra second covers the rounding of the cloud's clock.
        pause(wait + 1, "waiting for resources to reach min_age")
        plan = _plan(task.cloud, reader, request)

    refused = plan.unmarked_count > request.max_deletions
    project = Project(id=task.cloud.project_id, name=task.cloud.transport.login.place().project)
    own = Surveyed(project, task.cloud, plan.evidence)
    swept = _carry_out(task, own, request, plan, Sweeper(undo, refused))
    return report(request, place, [swept], quotas=quotas, warnings=warnings, refused=refused)


def _sweep_projects(task: Task, request: CleanupRequest, undo: UndoLog, place: Mapping[str, str]) -> Report:
    surveyor = Surveyor(task.cloud, request)
    is_outside = request.all_projects or any(project.id != task.cloud.project_id for project in surveyor.projects)
    is_survey = is_outside and request.approved is None and not request.grace
    if is_survey and not task.check_mode:
        advice = "review a run in check mode, and give what it would delete; or give notice first, with grace"
        raise InputError([f"approved: is required to delete outside the token's project; {advice}"])
    request, surveyed = surveyor.survey(request, to_delete=not task.check_mode)
    plans = [
        (found, judge(request, found.evidence, found.nominated))
        for found in surveyed
        if not isinstance(found.evidence, Unknown)
    ]
    refused = not is_survey and sum(plan.unmarked_count for _, plan in plans) > request.max_deletions
    sweeper = Sweeper(undo, refused)
    swept = [_carry_out(task, one, request, plan, sweeper) for one, plan in plans]
    unreadable = [(found.project, found.evidence) for found in surveyed if isinstance(found.evidence, Unknown)]
    warnings = surveyor.warnings
    return report(request, place, swept, unreadable=unreadable, warnings=warnings, refused=refused)


def _carry_out(task: Task, where: Surveyed, request: CleanupRequest, plan: Verdicts, sweeper: Sweeper) -> Swept:
    notices = plan_notices(request, plan, refused=sweeper.is_refused)
    if task.check_mode:
        return Swept(where.project, plan, sweeper.predict(where.cloud, request, plan), notices)
    outcome = sweeper.delete(where.cloud, request, plan, task.progress)
    # Afterwards, since a deletion's second look would take the writing of one for a change.
    write_notices(where.cloud, plan.evidence, notices, task.cloud.neutron.now, task.progress)
    if request.grace and not sweeper.is_refused:
        clear_stray_notices(where.cloud, plan.evidence, {one.resource.id for one in outcome.removed}, notices)
    return Swept(where.project, plan, outcome, notices, sweeper.undo.stored)


def _plan(cloud: Cloud, reader: EvidenceReader, request: CleanupRequest) -> Verdicts:
    if request.deployment and request.instances is not None and not request.grace:
        marked = reader.read_marked(request.deployment, request.instances)
        plan = judge(request, with_what_names_addresses(cloud, request, marked))
        if not plan.going and all(blocker.reason in _SETTLED for _, blocker in plan.kept):
            return plan
    return judge(request, reader.survey(request))
