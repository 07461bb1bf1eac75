"""One cleanup from start to end: observe, plan, wait if asked to, apply, report."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from .._base.budget import pause, seconds_left
from .._base.errors import InputError
from .._cleanup.keeping.rules import TAGGED_KEEP
from .._cleanup.reading.project import EvidenceReader, with_what_names_addresses
from .._cleanup.reading.projects import Surveyor
from .._cleanup.reading.proof import JudgedOrphan, Neighbours
from .._cleanup.request import CleanupRequest, resolve
from .._cleanup.verdicts import Verdicts, judge, worthwhile_wait
from .._cloud.client import Cloud
from .._cloud.keystone import Keystone
from .._engine.deleter import Deleter
from .._kinds.volume.record import Volume
from .._model.connection import Project
from .._model.deletion import Deletion, DeletionResult, Orphan
from .._model.result import Report
from .._orphans.evidence import Unknown
from .._report.cleanup import QUOTAS, Swept, report
from .module import Task

# Blockers that no wider look can overturn.
_SETTLED = {"server_exists", "deployment_in_use", "kept_volume", "kept_address", "excluded", "reserved", TAGGED_KEEP}
# The part of the time left that may go on waiting. The rest is for deleting.
_WAITING_SHARE = 0.8


def sweep(task: Task, request: CleanupRequest) -> Report:
    _refuse_another_places_approval(task.cloud, request)
    return _sweep_projects(task, request) if request.is_across_projects else _sweep_own_project(task, request)


def _refuse_another_places_approval(cloud: Cloud, request: CleanupRequest) -> None:
    here = {**_describe(cloud), "project_id": cloud.project_id}
    if differences := [(key, there) for key, there in request.approved_for.items() if there != here[key]]:
        reviewed = " and ".join(f"{key} {there!r}" for key, there in differences)
        present = " and ".join(f"{key} {here[key]!r}" for key, _ in differences)
        advice = "choose the cloud, region and project of the review; or if this is that place, correct approved_for"
        raise InputError([f"approved: was reviewed for {reviewed}, and this run has {present}; {advice}"])


def _sweep_own_project(task: Task, request: CleanupRequest) -> Report:
    reader = EvidenceReader(task.cloud)
    request = resolve(request, reader.nameable(request))
    plan = _plan(task.cloud, reader, request)
    warnings: list[str] = []
    wait = 0
    if request.wait_for_age and plan.kept:
        wait, ripe = worthwhile_wait(request, plan, seconds_left("planning") * _WAITING_SHARE)
        if len(judge(replace(request, own_min_age=0, others_min_age=0), plan.evidence).going) > len(ripe.going):
            warnings.append("wait_for_age: some resources would not reach min_age within timeout, and were kept")
        plan = ripe
    quotas = task.cloud.quotas(QUOTAS) if request.quotas else None

    if wait and not task.check_mode and plan.unmarked_count <= request.max_deletions:
        task.progress.start(len(plan.going), f"resources that reach min_age within {wait} s")
        # The extra second covers the rounding of the cloud's clock.
        pause(wait + 1, "waiting for resources to reach min_age")
        plan = _plan(task.cloud, reader, request)

    refused = plan.unmarked_count > request.max_deletions
    outcome = _carry_out(task, task.cloud, request, plan, Neighbours(), refused)
    place = task.cloud.transport.login.place()
    swept = Swept(Project(id=place.project_id, name=place.project), plan, outcome)
    return report(request, _describe(task.cloud), [swept], quotas=quotas, warnings=warnings, refused=refused)


def _sweep_projects(task: Task, request: CleanupRequest) -> Report:
    surveyor = Surveyor(task.cloud, request)
    is_outside = request.all_projects or any(project.id != task.cloud.project_id for project in surveyor.projects)
    is_survey = is_outside and request.approved is None
    if is_survey and not task.check_mode:
        advice = "review a run in check mode, and give what it would delete"
        raise InputError([f"approved: is required to delete outside the token's project; {advice}"])
    request, surveyed = surveyor.survey(request, to_delete=not task.check_mode)
    plans = [(found, judge(request, found.evidence)) for found in surveyed if not isinstance(found.evidence, Unknown)]
    refused = not is_survey and sum(plan.unmarked_count for _, plan in plans) > request.max_deletions
    neighbours: dict[object, Neighbours] = defaultdict(Neighbours)
    swept = [
        Swept(one.project, plan, _carry_out(task, one.cloud, request, plan, neighbours[one.cloud.transport], refused))
        for one, plan in plans
    ]
    unreadable = [(found.project, found.evidence) for found in surveyed if isinstance(found.evidence, Unknown)]
    warnings = surveyor.warnings
    return report(request, _describe(task.cloud), swept, unreadable=unreadable, warnings=warnings, refused=refused)


def _carry_out(
    task: Task, cloud: Cloud, request: CleanupRequest, plan: Verdicts, neighbours: Neighbours, refused: bool
) -> DeletionResult:
    why = Orphan() if task.check_mode else JudgedOrphan(cloud, request, plan, neighbours)
    deletions = [Deletion(resource, why) for resource in plan.going]
    if refused or not deletions:
        return DeletionResult(deletions)
    gone = [key for key, server in plan.evidence.unlisted_servers.items() if server is None]
    if not task.check_mode:
        naming = {type(resource) for resource in plan.evidence.owned if resource.targets}
        return Deleter(cloud, [deletions], gone=gone, progress=task.progress, naming=naming).run()
    # The verdicts have asked the same blockers. Another look for each project would cost more than the survey, and
    # only for a volume can it find anything new.
    unsure = {
        one.resource.id: one for one in deletions if isinstance(one.resource, Volume) or not request.is_across_projects
    }
    outcome = Deleter(cloud, [[*unsure.values()]], gone=gone).predict()
    outcome.removed += [one for one in deletions if one.resource.id not in unsure]
    return outcome


def _describe(cloud: Cloud) -> dict[str, str]:
    login = cloud.transport.login
    return {"name": login.cloud_name, "region": login.place().region, "keystone": Keystone(cloud.transport).address()}


def _plan(cloud: Cloud, reader: EvidenceReader, request: CleanupRequest) -> Verdicts:
    if request.deployment and request.instances is not None:
        marked = reader.read_marked(request.deployment, request.instances)
        plan = judge(request, with_what_names_addresses(cloud, request, marked))
        if not plan.going and all(blocker.reason in _SETTLED for _, blocker in plan.kept):
            return plan
    return judge(request, reader.survey(request))
