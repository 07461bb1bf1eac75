"""From evidence to a plan. Pure: the plan, its second look and check mode all come from `judge`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from math import ceil

from .._base.frozen import Frozen
from .._engine.kind import by_kind, kind_of
from .._model.deletion import Blocker
from .._model.resource import Resource
from .._orphans.evidence import Evidence, Unknown
from .._orphans.notices import notice_of
from .._orphans.swept_kind import swept_kind_of
from .keeping.rules import KeepRules, because_of, blockers_by_kind
from .request import CleanupRequest, nominate

_NOT_APPROVED = Blocker("not_approved", "is not in approved")
_NOT_DUE = Blocker("noticed", "is not due yet")
_FREE = Blocker("asked_about", "is what blocking asks about, and nothing that stays holds it")


class Verdicts(Frozen):
    """Every nominated resource is in one of the three lists."""

    evidence: Evidence
    going: list[Resource]
    kept: list[tuple[Resource, Blocker]]
    # The orphans whose notice is yet to be given or to fall due, and those that wait for such a one.
    waiting: Sequence[Resource] = ()
    # The IDs of those that the cloud deletes with another.
    parts: Collection[str] = ()

    @property
    def unmarked_count(self) -> int:
        return sum(not resource.mark for resource in self.going)


def judge(request: CleanupRequest, evidence: Evidence, nominated: Sequence[Resource] | None = None) -> Verdicts:
    nominated = nominate(request, evidence) if nominated is None else nominated
    vetoes = {resource.id: veto for resource in nominated if (veto := _veto(resource, request, evidence))}
    orphans = judge_in_stages(request, evidence, nominated, vetoes)
    if not (early := {r.id: _NOT_DUE for r in orphans.going if _awaits_notice(r, request, evidence)}):
        return orphans
    due = judge_in_stages(request, evidence, nominated, vetoes | early)
    going = {resource.id for resource in due.going}
    return replace(orphans, going=due.going, waiting=[r for r in orphans.going if r.id not in going])


def _veto(resource: Resource, request: CleanupRequest, evidence: Evidence) -> Blocker | None:
    if request.approved is not None and resource.id not in request.approved:
        return _NOT_APPROVED
    if request.grace and not notice_of(resource, evidence):
        cause = swept_kind_of(resource).notice_obstacle(resource, evidence)
        return Blocker("needs_approval", f"{cause}; approve it in a run without grace") if cause else None
    return None


def _awaits_notice(resource: Resource, request: CleanupRequest, evidence: Evidence) -> bool:
    """Even without `grace`, only an approval cuts short the time that an owner was given."""
    if not request.grace and (resource.mark or request.approved is not None):
        return False
    notice = notice_of(resource, evidence)
    return notice.due > evidence.now if notice else bool(request.grace)


def judge_in_stages(
    request: CleanupRequest, evidence: Evidence, nominated: Sequence[Resource], vetoes: Mapping[str, Blocker]
) -> Verdicts:
    """What takes its time to go is judged first, a kind at a time, and the rest as it will be once that has gone."""
    slow = [some for some in by_kind(nominated) if kind_of(type(some[0])).slow_deletion]
    seen, parts, kept = evidence, set[str](), dict[str, Blocker]()
    for stage in (*slow, [r for r in nominated if not kind_of(type(r)).slow_deletion]):
        records = [seen.candidates[r.id] for r in stage if r.id in seen.candidates and r.id not in parts]
        kept |= _blockers(request, seen, records, vetoes) if records else {}
        if stage in slow:
            gone = [resource for resource in records if resource.id not in kept]
            parts.update(part.id for resource in gone for part in swept_kind_of(resource).parts(resource, seen))
            seen = once_gone(seen, gone)
    going = [resource for resource in nominated if resource.id not in kept]
    return Verdicts(evidence, going, [(r, kept[r.id]) for r in nominated if r.id in kept], parts=parts)


def once_gone(evidence: Evidence, gone: Iterable[Resource]) -> Evidence:
    """In a living project, what a server or the like has held stays for a later run, and for a notice of its own."""
    for some in by_kind(gone) if evidence.project_gone else ():
        kind = swept_kind_of(some[0])
        parts = [part.id for resource in some for part in kind.parts(resource, evidence)]
        ids = {*(resource.id for resource in some), *parts, *kind.taken_along(some, evidence.resources)}
        evidence = evidence.after(ids, kind.freed(some, evidence))
    return evidence


def _blockers(
    request: CleanupRequest, evidence: Evidence, nominated: Sequence[Resource], vetoes: Mapping[str, Blocker]
) -> dict[str, Blocker]:
    """Start from all that must stay, and follow what that holds. What is left goes, even if it holds itself."""
    going = {resource.id for resource in nominated}
    examined = {r.id: r for r in (*nominated, *filter(None, map(evidence.port_of, nominated)))}
    # What keeps a resource counts as a use of it, and so keeps what is on it.
    blockers: dict[str, Blocker] = {}
    all_leaving = evidence.for_deletion(evidence.candidates, evidence.uses)
    rules, state = KeepRules(request, evidence, going, all_leaving), replace(all_leaving, leaving=going, uses=blockers)

    def keep(found: Mapping[str, Blocker | None]) -> bool:
        new = {key: blocker for key, blocker in found.items() if blocker and key in examined and key not in blockers}
        blockers.update(new)
        going.difference_update(new)
        return bool(new)

    def spread() -> None:
        # A kind is asked only once those before it have no more to keep.
        while any(
            keep(blockers_by_kind(some, state))
            for some in by_kind(r for r in examined.values() if r.id not in blockers)
        ) or keep(rules.ours.needed_by_members(going)):
            pass

    def veto(resource: Resource) -> Blocker | None:
        parts = swept_kind_of(resource).parts(resource, evidence)
        of_parts = (because_of(part, vetoes.get(part.id), "would take with it") for part in parts)
        return vetoes.get(resource.id) or next(filter(None, of_parts), None)

    keep({key: rules.excluded(resource) or rules.blocker(resource) for key, resource in examined.items()})
    spread()
    # Last, so that `not_approved` is said only of what could otherwise go.
    if vetoes and keep({key: veto(examined[key]) for key in going}):
        spread()
    return {r.id: swept_kind_of(r).explained(r, blockers[r.id], state) for r in nominated if r.id in blockers}


def answer(blocked: Resource, seen: Sequence[Evidence], gone: set[str]) -> Blocker:
    """For `blocking`: what will still stand in the way once the plans for these projects are carried out."""
    rules = [rule for one in seen if not isinstance(one.naming_rules, Unknown) for rule in one.naming_rules]
    servers = {key: answer for one in seen for key, answer in one.unlisted_servers.items()}
    whole = seen[0].having(resource for one in seen for resource in one.resources)
    state = replace(whole, unlisted_servers=servers, naming_rules=rules).for_deletion(gone, {})
    users = swept_kind_of(blocked).held_by(blocked, state)
    return replace(users, reason="in_use") if users else _FREE


def worthwhile_wait(request: CleanupRequest, plan: Verdicts, longest: float) -> tuple[int, Verdicts]:
    """The shortest wait that frees all that `longest` would, in seconds, and the plan as it will be then."""

    def after(seconds: int) -> Verdicts:
        seen = plan.evidence
        return judge(request, replace(seen, now=seen.now + seconds, cinder_now=seen.cinder_now + seconds))

    limit = min(int(longest), ceil(max(request.own_min_age, request.others_min_age, request.data_min_age)) + 1)
    most = len(after(limit).going)
    if most == len(plan.going):
        return 0, plan
    wait = bisect_left(range(limit + 1), most, key=lambda seconds: len(after(seconds).going))
    return wait, after(wait)
