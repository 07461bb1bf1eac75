"""Finds the one thing that a user's name or ID means."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from .._base.errors import Unusable
from .records import Named, Resource

N = TypeVar("N", bound=Named | Resource)


def one(noun: str, reference: str, candidates: Iterable[N]) -> N | None:
    """The candidate with this ID, or else with exactly this name."""
    distinct = {candidate.id: candidate for candidate in candidates}
    if by_id := distinct.get(reference) or distinct.get(reference.lower()):
        return by_id
    named = [item for item in distinct.values() if item.name == reference and getattr(item, "usable", True)]
    if len(named) > 1:
        ids = ", ".join(sorted(item.id for item in named))
        raise Unusable(f"{len(named)} {noun}s are called {reference!r}; give the ID of one: {ids}")
    return named[0] if named else None
