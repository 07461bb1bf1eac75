"""Gives notice to orphans, and takes it back from what is one no longer."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from math import ceil

from .._base.errors import NotFound, PortkeeperError
from .._base.parallel import each
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._engine.kind import registered_kinds
from .._model.deletion import UNPROVEN, Blocker
from .._model.notice import Notice
from .._model.resource import Resource
from .._orphans.evidence import Evidence
from .._orphans.notices import notice_of, notices_on
from .._orphans.swept_kind import SweptKind, swept_kind_of
from .keeping.rules import EXCLUDED, TAGGED_KEEP
from .request import CleanupRequest, to_examine
from .verdicts import Verdicts, judge_in_stages

_CHANGED = Blocker("changed", "has been changed since the notice")
# A router's interface is infrastructure to a cleanup that does not name routers.
_NO_VERDICTS = {UNPROVEN, "server_unproven", "unknown_notice", "infrastructure"}


@dataclass
class Notices:
    """What one project's run does about them, or would do."""

    # By ID, for each that waits.
    standing: dict[str, Notice] = field(default_factory=dict)
    new: list[Resource] = field(default_factory=list)
    withdrawn: list[tuple[Resource, Blocker]] = field(default_factory=list)
    failed: list[tuple[Resource, str]] = field(default_factory=list)


def plan_notices(request: CleanupRequest, plan: Verdicts, *, refused: bool) -> Notices:
    """Pure. A plan that is refused announces nothing, but what is in use still loses its notice."""
    evidence, notices = plan.evidence, Notices()
    for resource in plan.waiting:
        if notice := notice_of(resource, evidence):
            notices.standing[resource.id] = notice
        elif request.grace and not refused:
            notices.standing[resource.id] = _given(resource, evidence, evidence.now, ceil(request.grace))
            notices.new.append(resource)
    notices.withdrawn = _no_longer_orphans(request, plan) if request.grace else []
    return notices


def _given(resource: Resource, evidence: Evidence, now: float, grace: int) -> Notice:
    return Notice(int(now) + grace, grace, min(int(max(0, evidence.age(resource) + now - evidence.now)), 2**32 - 1))


def _no_longer_orphans(request: CleanupRequest, plan: Verdicts) -> list[tuple[Resource, Blocker]]:
    """Judged without this run's own limits, so that cleanups with other selectors leave each other's notices alone."""
    evidence, orphans = plan.evidence, {resource.id for resource in (*plan.going, *plan.waiting)}
    examined = to_examine(request, evidence)
    noticed = {r.id: r for r in examined if r.project_id == evidence.project_id and notices_on(r, evidence)}
    if not noticed.keys() - orphans:
        return []
    lookups = (*evidence.needs.values(), *evidence.uses.values())
    is_in_doubt = evidence.cell_down or evidence.failures() or any(one and one.reason == UNPROVEN for one in lookups)

    def is_sure(blocker: Blocker) -> bool:
        # What holds it may be going by the notice of a cleanup that names more kinds.
        is_going = blocker.holders and all(one.notices and one.id not in evidence.candidates for one in blocker.holders)
        return blocker.reason == TAGGED_KEEP or not (is_in_doubt or is_going or blocker.reason in _NO_VERDICTS)

    kept = judge_in_stages(replace(request.at_any_age, exclude=()), evidence, examined, {}).kept
    causes = {key: _CHANGED for key, resource in noticed.items() if not notice_of(resource, evidence)}
    causes |= {resource.id: blocker for resource, blocker in kept if is_sure(blocker)}
    causes |= {resource.id: blocker for resource, blocker in plan.kept if blocker.reason == EXCLUDED.reason}
    return [(resource, causes[key]) for key, resource in noticed.items() if key in causes and key not in orphans]


def clear_stray_notices(cloud: Cloud, evidence: Evidence, gone: Collection[str], notices: Notices) -> None:
    kinds = (k for k in registered_kinds() if isinstance(k, SweptKind) and k.record.kind in evidence.named_kinds)
    for place, texts in (stray for kind in kinds for stray in kind.stray_notices(evidence, gone)):
        try:
            swept_kind_of(place).put_notice(cloud, place, texts, None)
        except PortkeeperError as error:
            notices.failed.append((place, str(error)))


def write_notices(
    cloud: Cloud, evidence: Evidence, notices: Notices, clock: Callable[[], float], progress: Progress
) -> None:
    """Afterwards `notices` says what came of it."""
    new_ids = {resource.id for resource in notices.new}
    resources, unwritten = [*(resource for resource, _ in notices.withdrawn), *notices.new], set()

    def write(resource: Resource) -> None:
        old, new = notices_on(resource, evidence), None
        if resource.id in new_ids:
            # The listing may be many minutes old, and a notice that is older than its own writing is void.
            notice = _given(resource, evidence, clock(), notices.standing[resource.id].grace)
            notices.standing[resource.id], new = notice, notice.text(resource.id)
        try:
            for place in swept_kind_of(resource).notice_places(resource, evidence):
                if new or place.id in old:
                    swept_kind_of(place).put_notice(cloud, place, old.get(place.id, ()), new)
                new = None
        except PortkeeperError as error:
            unwritten.add(resource.id)
            notices.failed.extend([] if isinstance(error, NotFound) else [(resource, str(error))])
        progress.advance(done=1)

    progress.start(len(resources), "notices")
    each(write, resources, cloud.concurrency)
    notices.standing = {key: notice for key, notice in notices.standing.items() if key not in unwritten}
    notices.new = [resource for resource in notices.new if resource.id not in unwritten]
    notices.withdrawn = [pair for pair in notices.withdrawn if pair[0].id not in unwritten]
