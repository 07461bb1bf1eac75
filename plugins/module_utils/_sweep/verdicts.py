"""From evidence to a plan. Pure: the plan, its second look and check mode all come from `judge`."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from .._model.infrastructure import NETWORKING
from .._model.records import FloatingIp, Resource, SecurityGroup, Trunk
from .._model.snapshot import Hold
from .evidence import Evidence
from .grounds import Grounds
from .networking import networking_holds
from .nomination import is_excluded, nominate
from .request import Request
from .ties import Ties

_EXCLUDED = Hold("excluded", "matches an entry of exclude")
_SPARED = Hold("excluded", "is not selected")
_NOT_APPROVED = Hold("not_approved", "is not in approved")


@dataclass(frozen=True)
class Plan:
    """Every nominated resource is in one of the two lists."""

    evidence: Evidence
    going: list[Resource]
    kept: list[tuple[Resource, Hold]]

    @property
    def unmarked_count(self) -> int:
        return sum(not resource.mark for resource in self.going)


def judge(request: Request, evidence: Evidence) -> Plan:
    """Start from all that must stay, and follow what that holds. What is left goes, even if it holds itself."""
    nominated = nominate(request, evidence)
    if not nominated:
        return Plan(evidence, [], [])
    nominated_ids = {resource.id for resource in nominated}
    grounds, ties = Grounds(request, evidence, nominated_ids), Ties(evidence)
    beneath = filter(None, (evidence.port_of(r) for r in nominated if isinstance(r, (FloatingIp, Trunk))))

    holds: dict[str, Hold] = {}
    for resource in (*nominated, *beneath):
        if hold := _EXCLUDED if is_excluded(resource, request, evidence) else grounds.hold(resource):
            holds[resource.id] = hold
    for resource, hold in ties.of_strangers():
        holds.setdefault(resource.id, hold)
    unexamined = [resource for resource in evidence.resources.values() if resource.id not in nominated_ids]
    _spread(ties, holds, [*(resource for resource in nominated if resource.id in holds), *unexamined])

    # Last, so that `not_approved` is said only of what could otherwise go.
    if request.approved is not None:
        unapproved = [r for r in nominated if r.id not in holds and r.id not in request.approved]
        holds |= {resource.id: _NOT_APPROVED for resource in unapproved}
        _spread(ties, holds, unapproved)

    if fabric := {resource.id for resource in nominated if isinstance(resource, NETWORKING)}:
        spared = {r.id: _SPARED for r in evidence.owned if isinstance(r, NETWORKING) and r.id not in fabric}
        known = spared | {key: holds[key] for key in fabric & holds.keys()}
        holds |= networking_holds(evidence, fabric, nominated_ids - holds.keys(), known)

    going = nominated_ids - holds.keys()
    kept = [
        (r, ties.explain_group(r, holds[r.id], going) if isinstance(r, SecurityGroup) else holds[r.id])
        for r in nominated
        if r.id in holds
    ]
    return Plan(evidence, [resource for resource in nominated if resource.id in going], kept)


def _spread(ties: Ties, holds: dict[str, Hold], staying: list[Resource]) -> None:
    queue = deque(staying)
    while queue:
        resource = queue.popleft()
        needed = ties.of_needed(resource, holds[resource.id]) if resource.id in holds else ()
        for other, hold in (*needed, *ties.of_staying(resource)):
            if other.id not in holds:
                holds[other.id] = hold
                queue.append(other)
