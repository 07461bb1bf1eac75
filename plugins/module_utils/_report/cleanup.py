"""The module's result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .._base.errors import bulleted
from .._kinds.registry import quota_of
from .._model.outcome import Outcome
from .._model.records import FloatingIp, Port, Quota, Resource, SecurityGroup, Trunk
from .._model.snapshot import Hold
from .._sweep.evidence import Evidence, Unknown
from .._sweep.recognisers.registry import maker_of
from .._sweep.request import Request
from .._sweep.verdicts import Plan
from .report import Report

QUOTAS = ("ports", "floating_ips", "security_groups", "security_group_rules", "trunks", "volumes", "gigabytes")
MAX_HOLDERS_RETURNED = 50
MAX_FAILURES_SHOWN = 5

Item = dict[str, Any]


def report(
    request: Request,
    plan: Plan,
    outcome: Outcome,
    quotas: Mapping[str, Quota] | None,
    warnings: Sequence[str],
    *,
    refused: bool,
) -> Report:
    """With `refused`, the outcome is only a plan."""
    evidence = plan.evidence
    removed = {doomed.resource.id for doomed in outcome.removed}
    gone = [resource for resource in plan.going if resource.id in removed]
    deleted = [_item(resource, evidence, *_proof(resource, evidence)) for resource in gone]
    kept = [_kept_item(resource, evidence, hold) for resource, hold in (*plan.kept, *outcome.held)]
    errors = [_item(r, evidence, "delete_failed", f"could not be deleted: {cause}") for r, cause in outcome.failed]
    values: dict[str, Any] = {
        "deleted": deleted,
        "kept": kept,
        "errors": errors,
        "summary": {
            "deleted": len(deleted),
            "kept": len(kept),
            "errors": len(errors),
            "refused": refused,
            "deleted_by_kind": _count(deleted, "kind"),
            "deleted_by_reason": _count(deleted, "reason"),
            "kept_by_reason": _count(kept, "reason"),
        },
    }
    if quotas is not None:
        values["quotas"] = _quota_use(quotas, gone)

    problems = [f"{resource} could not be deleted: {cause}" for resource, cause in outcome.failed]
    if refused:
        problems.append(
            f"max_deletions: the plan holds {plan.unmarked_count} unmarked resources, and the limit is "
            f"{request.max_deletions}, so nothing was deleted. Review it, then narrow select or raise the limit"
        )
    changed = bool(gone) and not refused
    return Report(
        values,
        changed=changed,
        error=bulleted(problems) if problems else None,
        warnings=[*warnings, *_doubts(request, plan)],
        diff={"before": "".join(f"{resource}\n" for resource in gone), "after": ""} if changed else None,
    )


def _item(resource: Resource, evidence: Evidence, reason: str, clause: str) -> Item:
    return {
        "kind": resource.kind,
        "id": resource.id,
        "name": resource.name,
        "reason": reason,
        "detail": f"It {clause.rstrip('.')}.",
        "age": int(evidence.age(resource)),
        "made_by": maker_of(resource, evidence.port_of(resource)),
    }


def _kept_item(resource: Resource, evidence: Evidence, hold: Hold) -> Item:
    item = _item(resource, evidence, hold.reason, hold.detail)
    if isinstance(resource, SecurityGroup):
        holders = hold.holders[:MAX_HOLDERS_RETURNED]
        item["held_by"] = [{"kind": holder.kind, "id": holder.id, "name": holder.name} for holder in holders]
    return item


def _proof(resource: Resource, evidence: Evidence) -> tuple[str, str]:
    port, mark = evidence.port_of(resource), resource.mark
    if port and evidence.server_is_gone(port):
        subject = "names" if port is resource else "is on a port that names"
        return "server_gone", f"{subject} server {port.server_id}, which no longer exists"
    if isinstance(resource, Port) and resource.is_loose_interface:
        return "unattached", "was made for a router, which never got it"
    if mark:
        owner = f"instance {mark.deployment}/{mark.instance}" if mark.instance else f"deployment {mark.deployment}"
        return "no_server", f"was made for {owner}, which has no server"
    if isinstance(resource, SecurityGroup):
        return "unused", "is used by no port and named by no rule that stays"
    if isinstance(resource, (FloatingIp, Trunk)) and port:
        return "unattached", f"is on {port}, which nothing uses"
    if isinstance(resource, Port):
        return "unattached", "has no device, and nothing refers to it"
    return "unattached", "points at no port"


def _count(listed: Sequence[Item], key: str) -> dict[str, int]:
    return dict(Counter(item[key] for item in listed).most_common())


def _quota_use(quotas: Mapping[str, Quota], gone: Sequence[Resource]) -> dict[str, dict[str, int]]:
    freed = quota_of(gone)
    return {
        name: {"limit": quota.limit, "before": quota.used, "after": max(0, quota.used - freed[name])}
        for name in QUOTAS
        if (quota := quotas.get(name))
    }


def _doubts(request: Request, plan: Plan) -> list[str]:
    """What makes a quiet result mean less than it seems to."""
    evidence = plan.evidence
    doubts = []
    if plan.kept or isinstance(evidence.volumes, Unknown):
        doubts += [f"{cause}; what depends on it was kept" for cause in evidence.failures()[:MAX_FAILURES_SHOWN]]
    if plan.kept and evidence.cell_down:
        doubts.append("a cell of Nova is down, so no server is proven absent and everything was kept")
    if not request.kinds:
        doubts.append("resources is empty, so nothing was examined")
    examined = {resource.id for resource in (*plan.going, *(resource for resource, _ in plan.kept))}
    if ignored := ((request.approved or frozenset()) & evidence.resources.keys()) - examined:
        doubts.append(f"approved: {len(ignored)} of these exist but are not selected; give the options of the review")
    return doubts
