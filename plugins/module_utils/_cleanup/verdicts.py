"""From evidence to a plan. Pure: the plan, its second look and check mode all come from `judge`."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from .._model.blocker import Blocker
from .._model.resource import Resource
from .evidence import Evidence
from .keeping.networking import networking_blockers
from .keeping.rules import KeepRules
from .keeping.ties import Ties
from .nomination import is_excluded, nominate
from .request import CleanupRequest

_EXCLUDED = Blocker("excluded", "matches an entry of exclude")
_NOT_APPROVED = Blocker("not_approved", "is not in approved")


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
    nominated_ids = {resource.id for resource in nominated}
    rules, ties = KeepRules(request, evidence, nominated_ids), Ties(evidence)
    beneath = filter(None, map(evidence.port_of, nominated))

    blockers: dict[str, Blocker] = {}
    for resource in {resource.id: resource for resource in (*nominated, *beneath)}.values():
        if blocker := _EXCLUDED if is_excluded(resource, request, evidence) else rules.blocker(resource):
            blockers[resource.id] = blocker
    for resource, blocker in ties.of_other_projects():
        blockers.setdefault(resource.id, blocker)
    unexamined = [resource for resource in evidence.candidates.values() if resource.id not in nominated_ids]
    _spread(ties, blockers, [*(resource for resource in nominated if resource.id in blockers), *unexamined])

    # Last, so that `not_approved` is said only of what could otherwise go.
    if request.approved is not None:
        unapproved = [r for r in nominated if r.id not in blockers and r.id not in request.approved]
        blockers |= {resource.id: _NOT_APPROVED for resource in unapproved}
        _spread(ties, blockers, unapproved)

    blockers |= networking_blockers(evidence, nominated, blockers)
    going = nominated_ids - blockers.keys()
    kept = [(r, ties.explain(r, blockers[r.id], going)) for r in nominated if r.id in blockers]
    return Verdicts(evidence, [resource for resource in nominated if resource.id in going], kept)


def _spread(ties: Ties, blockers: dict[str, Blocker], staying: list[Resource]) -> None:
    queue = deque(staying)
    while queue:
        resource = queue.popleft()
        needed = ties.of_needed(resource, blockers[resource.id]) if resource.id in blockers else ()
        for other, blocker in (*needed, *ties.of_staying(resource)):
            if other.id not in blockers:
                blockers[other.id] = blocker
                queue.append(other)
