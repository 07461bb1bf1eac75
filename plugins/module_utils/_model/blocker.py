"""Why a resource is not deleted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .resource import Resource


@dataclass(frozen=True)
class Blocker:
    """Why a resource stays: a stable code, a clause that can follow its name, and what holds it."""

    reason: str
    detail: str
    holders: tuple[Resource, ...] = ()


PROTECTED = Blocker("protected", "is protected; provision it with protect: false, or name it in unprotect")
CHANGED = Blocker("changed", "changed hands while it was being examined")
UNPROVEN = "unproven"
MAX_HOLDERS_NAMED = 5


def held_by_all(named: Sequence[str], count: int) -> str:
    """The clause for so many holders, of which the first few are named."""
    return "is held by " + ", ".join([*named, *[f"{count - len(named)} more"] * (count > len(named))])
