"""From evidence to a plan. Pure: the plan, its second look and check mode all come from `judge`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from .._engine.kind import by_kind
from .._model.deletion import Blocker
from .._model.resource import Resource
from .._orphans.evidence import Evidence, Unknown
from .._orphans.swept_kind import swept_kind_of
from .keeping.rules import KeepRules, blockers_by_kind
from .request import CleanupRequest, is_excluded, nominate

_EXCLUDED = Blocker("excluded", "matches an entry of exclude")
_NOT_APPROVED = Blocker("not_approved", "is not in approved")
_FREE = Blocker("asked_about", "is what blocking asks about, and nothing that stays holds it")


@dataclass(frozen=True)
class Verdicts:
    """Every nominated resource is in one of the two lists."""

    evidence: Evidence
    going: list[Resource]
    kept: list[tuple[Resource, Blocker]]

    @property
    def unmarked_count(self) -> int:
        return sum(not resource.mark for resource in self.going)


def judge(request: CleanupRequest, evidence: Evidence) -> Verdicts:
    """Start from all that must stay, and follow what that holds. What is left goes, even if it holds itself."""
    nominated = nominate(request, evidence)
    if not nominated:
        return Verdicts(evidence, [], [])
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

    keep({key: _EXCLUDED if is_excluded(r, request, evidence) else rules.blocker(r) for key, r in examined.items()})
    spread()
    # Last, so that `not_approved` is said only of what could otherwise go.
    if request.approved is not None and keep(dict.fromkeys(going - request.approved, _NOT_APPROVED)):
        spread()
    kept = [(r, swept_kind_of(r).explained(r, blockers[r.id], state)) for r in nominated if r.id in blockers]
    return Verdicts(evidence, [resource for resource in nominated if resource.id in going], kept)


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

    limit = min(int(longest), ceil(max(request.own_min_age, request.others_min_age)) + 1)
    most = len(after(limit).going)
    if most == len(plan.going):
        return 0, plan
    wait = bisect_left(range(limit + 1), most, key=lambda seconds: len(after(seconds).going))
    return wait, after(wait)
