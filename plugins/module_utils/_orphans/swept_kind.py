"""What a kind adds to `Kind` if a cleanup may take it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, cast

from .._engine.kind import Blockers, Kind, kind_of
from .._kinds.port.record import Port
from .._model.deletion import Blocker
from .._model.resource import R, Resource
from .evidence import Evidence


class SweptKind(Kind[R]):
    """In each method, `port` is the resource itself, a trunk's parent, or what a floating IP points at."""

    # Whether the result lists what holds one that stays.
    lists_holders = False

    def is_selectable(self, resource: R, keys: Collection[str], *, server_gone: bool) -> bool:
        """Whether an entry of `select` with these keys may nominate it. Without `select` there are none."""
        return True

    def is_in(self, resource: R, port: Port | None, place_id: str, cidr: str | None = None) -> bool:
        """Whether it is in this network, subnet or group. A subnet comes with its range."""
        return place_id in {resource.id, *(port.place_ids if port else ())}

    def holds(self, resource: R, blocked_id: str) -> bool:
        """Whether it stands in the way of deleting that by itself, and not by its port."""
        return False

    def orphan_blockers(self, resources: Sequence[R], evidence: Evidence) -> Blockers:
        """What keeps each beside `blockers`, since no owner has asked for its deletion. Pure."""
        return iter(())

    def held_by(self, resource: R, evidence: Evidence) -> Blocker | None:
        """All that stays, and stands in the way of deleting it."""
        return None

    def explained(self, resource: R, blocker: Blocker, evidence: Evidence) -> Blocker:
        """The words for why it stays, once all is judged."""
        return blocker

    def why_unused(self, resource: R, port: Port | None) -> tuple[str, str]:
        """For one of someone else's that goes: a stable code, and a clause that can follow its name."""
        return "unattached", f"is on {port}, which nothing uses" if port else "points at no port"


def swept_kind_of(resource: Resource) -> SweptKind[Any]:
    return cast(SweptKind[Any], kind_of(type(resource)))
