"""The module's result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

from .._base.errors import bulleted
from .._base.frozen import Frozen
from .._cleanup.idle import idle
from .._cleanup.notices import Notices
from .._cleanup.recognisers.registry import maker_of
from .._cleanup.request import CleanupRequest
from .._cleanup.verdicts import Verdicts, answer
from .._engine.kind import quota_of
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.record import Port
from .._kinds.router.record import Router
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume, VolumeSnapshot
from .._model.connection import Project
from .._model.deletion import UNPROVEN, Blocker, DeletionResult
from .._model.marks import NOTICE_KEY
from .._model.notice import iso_time
from .._model.resource import Json, Quota, Resource
from .._model.result import Report
from .._orphans.evidence import Evidence, Unknown
from .._orphans.notices import notice_of
from .._orphans.swept_kind import swept_kind_of
from .._planning.reservation import shown_tags

QUOTAS = ("ports", "floating_ips", "security_groups", "security_group_rules", "trunks", "volumes", "gigabytes")
MAX_HOLDERS_RETURNED = 50
MAX_FAILURES_SHOWN = 5
LISTS = ("deleted", "noticed", "withdrawn", "kept", "errors", "idle")
_NOT_COUNTS = {"gigabytes", "security_group_rules"}

Item = dict[str, Any]


class Swept(Frozen):
    """One project's verdicts, and what became of them."""

    project: Project
    plan: Verdicts
    outcome: DeletionResult
    notices: Notices = field(default_factory=Notices)
    # By ID, what the undo file has of each deletion.
    definitions: Mapping[str, Json] = field(default_factory=dict)

    @cached_property
    def gone(self) -> list[Resource]:
        removed = {deletion.resource.id for deletion in self.outcome.removed}
        return [resource for resource in self.plan.going if resource.id in removed]


def report(
    request: CleanupRequest,
    cloud: Mapping[str, str],
    swept: Sequence[Swept],
    *,
    unreadable: Sequence[tuple[Project, Unknown]] = (),
    quotas: Mapping[str, Quota] | None = None,
    warnings: Sequence[str] = (),
    refused: bool,
) -> Report:
    """With `refused`, the outcomes are only plans."""
    parts = [(one, _lists(request, one, answers)) for one, answers in zip(swept, _answers(request, swept), strict=True)]
    entries = {one.project.id: _project(one.project, lists, one.gone, one.plan.evidence) for one, lists in parts}
    parts.sort(key=lambda part: _rank(entries[part[0].project.id]))
    values: dict[str, Any] = {key: [item for _, lists in parts for item in lists[key]] for key in LISTS}
    values["cloud"] = dict(cloud)
    values["projects"] = [
        *(entries[one.project.id] for one, _ in parts),
        *({**_project(project, {}, [], None), "error": why.cause} for project, why in unreadable),
    ]
    values["summary"] = {
        **{key: len(values[key]) for key in LISTS},
        "refused": refused,
        "unreadable_projects": len(unreadable),
        "newly_noticed": sum(len(one.notices.new) for one in swept),
        "deleted_by_kind": _count(values["deleted"], "kind"),
        "deleted_by_reason": _count(values["deleted"], "reason"),
        "kept_by_reason": _count(values["kept"], "reason"),
    }
    gone = [resource for one in swept for resource in one.gone]
    if quotas is not None:
        values["quotas"] = _quota_use(quotas, gone)

    problems = [f"{resource} could not be deleted: {cause}" for one in swept for resource, cause in one.outcome.failed]
    problems += [f"{resource}: its notice failed: {cause}" for one in swept for resource, cause in one.notices.failed]
    if refused:
        problems.append(
            f"max_deletions: the plan holds {sum(one.plan.unmarked_count for one in swept)} unmarked resources, and "
            f"the limit is {request.max_deletions}, so nothing was deleted. Review it, then narrow select or raise the "
            "limit"
        )
    unread = [f"{project} could not be read: {why.cause}" for project, why in unreadable[:MAX_FAILURES_SHOWN]]
    # What was approved or is due in such a project has not been deleted.
    if request.approved or request.grace:
        problems, unread = [*problems, *unread], []
    has_deleted = bool(gone) and not refused
    return Report(
        values,
        changed=has_deleted or any(one.notices.new or one.notices.withdrawn for one in swept),
        error=bulleted(problems) if problems else None,
        warnings=[*warnings, *unread, *_doubts(request, [one.plan for one in swept])],
        diff={"before": "".join(f"{resource}\n" for resource in gone), "after": ""} if has_deleted else None,
    )


def _answers(request: CleanupRequest, swept: Sequence[Swept]) -> list[list[tuple[Resource, Blocker]]]:
    """For each project, what `blocking` asks about. A thing of none of them is answered with the first."""
    answers: list[list[tuple[Resource, Blocker]]] = [[] for _ in swept]
    places = {one.project.id: place for place, one in enumerate(swept)}
    for blocked in request.asked_about if swept else ():
        blocker = answer(blocked, [one.plan.evidence for one in swept], {r.id for one in swept for r in one.gone})
        answers[places.get(blocked.project_id, 0)].append((blocked, blocker))
    return answers


def _lists(request: CleanupRequest, swept: Swept, answers: Sequence[tuple[Resource, Blocker]]) -> dict[str, list[Item]]:
    plan, outcome, notices, evidence = swept.plan, swept.outcome, swept.notices, swept.plan.evidence

    def item(resource: Resource, reason: str, clause: str) -> Item:
        project_id = resource.project_id
        return {
            "kind": resource.kind,
            "id": resource.id,
            "name": resource.name,
            "project": (project_id == swept.project.id and swept.project.name) or project_id,
            "project_id": project_id,
            "description": resource.description,
            "tags": [tag for tag in shown_tags(resource) if not tag.startswith(NOTICE_KEY)],
            "particulars": swept_kind_of(resource).particulars(resource, evidence),
            "reason": reason,
            "detail": f"It {clause.rstrip('.')}.",
            "age": int(evidence.age(resource)),
        }

    def examined(resource: Resource, reason: str, clause: str) -> Item:
        return {**item(resource, reason, clause), "made_by": maker_of(resource, evidence.port_of(resource))}

    orphans, new = {r.id for r in (*plan.going, *plan.waiting)}, {resource.id for resource in notices.new}

    def orphan(resource: Resource) -> Item:
        restorer, notice = swept_kind_of(resource).restorer, notices.standing.get(resource.id)
        notice = notice or notice_of(resource, evidence)
        port = evidence.port_of(resource)
        is_lost = not restorer or evidence.project_gone or resource.id in plan.parts
        times = {"given": iso_time(notice.given), "due": iso_time(notice.due)} if notice else None
        return {
            **examined(resource, *_proof(resource, plan)),
            "port_id": port.id
            if port and port.id in orphans and isinstance(resource, FloatingIp) and not resource.mark
            else None,
            "notice": times and times | {"new": resource.id in new},
            "undo": not is_lost and bool(restorer and restorer.is_possible(resource, evidence, orphans)),
        }

    def kept(resource: Resource, blocker: Blocker) -> Item:
        found = examined(resource, blocker.reason, blocker.detail)
        if swept_kind_of(resource).lists_holders:
            holders = blocker.holders[:MAX_HOLDERS_RETURNED]
            found["held_by"] = [{"kind": holder.kind, "id": holder.id, "name": holder.name} for holder in holders]
        return found

    return {
        "deleted": [orphan(resource) | {"definition": swept.definitions.get(resource.id)} for resource in swept.gone],
        "noticed": [orphan(resource) for resource in plan.waiting if resource.id in notices.standing],
        "withdrawn": [examined(resource, blocker.reason, blocker.detail) for resource, blocker in notices.withdrawn],
        "kept": [kept(resource, blocker) for resource, blocker in (*answers, *plan.kept, *outcome.held)],
        "errors": [
            *(examined(r, "delete_failed", f"could not be deleted: {cause}") for r, cause in outcome.failed),
            *(examined(r, "notice_failed", f"keeps its notice as it was: {cause}") for r, cause in notices.failed),
        ],
        "idle": [
            {**item(resource, reason, clause), **_size(resource)}
            for resource, reason, clause in (idle(plan, request) if request.covers_the_project else ())
        ],
    }


def _size(resource: Server | Volume | VolumeSnapshot) -> Item:
    if isinstance(resource, Server):
        disk = resource.disk + resource.ephemeral if resource.image_id else resource.ephemeral
        return {"status": resource.status, "size": disk, "vcpus": resource.vcpus, "ram": resource.ram}
    return {"status": resource.status, "size": resource.size, "vcpus": 0, "ram": 0}


def _project(project: Project, lists: Mapping[str, list[Item]], gone: list[Resource], seen: Evidence | None) -> Item:
    return {
        "id": project.id,
        "name": project.name or project.id,
        "state": project.state,
        "error": None,
        **{key: len(lists.get(key, ())) for key in LISTS},
        "public_addresses": sum(_public_addresses(resource, seen) for resource in gone) if seen else 0,
        "quota": dict(quota_of(gone)),
        "idle_gigabytes": sum(item["size"] for item in lists.get("idle", ())),
    }


def _public_addresses(resource: Resource, evidence: Evidence) -> int:
    """Of IPv4, which is what runs out."""
    if isinstance(resource, Port) and resource.network_id in evidence.external_network_ids:
        return sum(":" not in fixed.ip_address for fixed in resource.fixed_ips)
    if isinstance(resource, Router):
        return sum(":" not in address for address in resource.external_addresses)
    return int(isinstance(resource, FloatingIp))


def _rank(project: Item) -> tuple[int, int, int, str]:
    won_back = sum(count for name, count in project["quota"].items() if name not in _NOT_COUNTS)
    return -project["public_addresses"], -won_back, -project["idle_gigabytes"], project["name"]


def _proof(resource: Resource, plan: Verdicts) -> tuple[str, str]:
    evidence, mark = plan.evidence, resource.mark
    if evidence.project_gone:
        return "project_gone", "belongs to a project that has been deleted"
    if resource.id in plan.parts:
        return "taken_along", "is deleted by the cloud, with what it is a part of"
    if (port := evidence.port_of(resource)) and evidence.server_is_gone(port):
        subject = "names" if port is resource else "is on a port that names"
        return "server_gone", f"{subject} server {port.server_id}, which no longer exists"
    if mark:
        owner = f"instance {mark.deployment}/{mark.instance}" if mark.instance else f"deployment {mark.deployment}"
        return "no_server", f"was made for {owner}, which has no server"
    return swept_kind_of(resource).why_unused(resource, port)


def _count(listed: Sequence[Item], key: str) -> dict[str, int]:
    return dict(Counter(item[key] for item in listed).most_common())


def _quota_use(quotas: Mapping[str, Quota], gone: Sequence[Resource]) -> dict[str, dict[str, int]]:
    freed = quota_of(gone)
    return {
        name: {"limit": quota.limit, "before": quota.used, "after": max(0, quota.used - freed[name])}
        for name in QUOTAS
        if (quota := quotas.get(name))
    }


def _doubts(request: CleanupRequest, plans: Sequence[Verdicts]) -> list[str]:
    """What makes a quiet result mean less than it seems to."""
    telling = [plan.evidence for plan in plans if plan.kept or Volume in plan.evidence.unread or request.named_kinds]
    causes = list(dict.fromkeys(cause for evidence in telling for cause in evidence.failures()))
    needs = (need for plan in plans for need in plan.evidence.needs.values() if need and need.reason == UNPROVEN)
    causes += dict.fromkeys(f"something {need.detail}" for need in needs)
    unproven = (blocker for plan in plans for blocker in plan.evidence.uses.values() if blocker.reason == UNPROVEN)
    causes += dict.fromkeys(f"a port {blocker.detail}" for blocker in unproven)
    doubts = [f"{cause}; what depends on it was kept" for cause in causes[:MAX_FAILURES_SHOWN]]
    if any(plan.kept and plan.evidence.cell_down for plan in plans):
        doubts.append("a cell of Nova is down, so no server is proven absent and everything was kept")
    if not request.kinds:
        doubts.append("resources is empty, so nothing was examined")
    examined = {resource.id for plan in plans for resource in (*plan.going, *plan.waiting, *(r for r, _ in plan.kept))}
    existing = {key for plan in plans for key in plan.evidence.candidates}
    if ignored := ((request.approved or frozenset()) & existing) - examined:
        doubts.append(f"approved: {len(ignored)} of these exist but are not selected; give the options of the review")
    if request.approved and request.covers_the_project and not (request.approved_for or request.approved & existing):
        doubts.append("approved: none of these exists here; they are deleted already, or of another cloud or project")
    return doubts
