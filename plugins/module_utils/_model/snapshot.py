"""What a deletion is judged on, and the verdict that keeps a resource."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .records import Resource, Rule

R = TypeVar("R", bound=Resource)


@dataclass(frozen=True)
class Hold:
    """Why a resource stays: a stable code, a clause that can follow its name, and what holds it."""

    reason: str
    detail: str
    holders: tuple[Resource, ...] = ()


PROTECTED = Hold("protected", "is protected; provision it with protect: false, or name it in unprotect")
KEPT = Hold("kept_volume", "has been set to keep")
CHANGED = Hold("changed", "changed hands while it was being examined")
UNPROVEN = "unproven"
MAX_HOLDERS_NAMED = 5


def reserved_by(claim: Resource) -> Hold:
    return Hold("reserved", f"is reserved by {claim} for a new server; provision it again, or tear it down", (claim,))


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    project_id: str
    # By Nova's clock, which leases go by.
    now: float = 0
    # By ID: the doomed as they are now, and whatever may use them.
    records: Mapping[str, Resource]
    # What is gone or about to go, and so holds nothing.
    leaving: Collection[str] = ()
    # Servers for which Nova answered 404, and those that it showed us before they went.
    unknown_to_nova: Collection[str] = ()
    seen_going: Collection[str] = ()
    # The rules that name a doomed group.
    rules: Sequence[Rule] = ()
    shared_group_ids: Collection[str] = ()
    # By a volume's ID, the name of one of its snapshots.
    volume_snapshots: Mapping[str, str] = field(default_factory=dict)
    # By a port's ID, a use that the port does not show.
    port_uses: Mapping[str, Hold] = field(default_factory=dict)
    # By ID, what a cleanup has against its own earlier verdict.
    retractions: Mapping[str, Hold] = field(default_factory=dict)

    def get(self, kind: type[R], resource_id: str | None) -> R | None:
        found = self.records.get(resource_id or "")
        return found if isinstance(found, kind) else None

    def staying(self, kind: type[R]) -> list[R]:
        return [found for found in self.records.values() if isinstance(found, kind) and found.id not in self.leaving]

    def is_gone(self, server_id: str) -> bool:
        return server_id in self.unknown_to_nova or server_id in self.seen_going
