"""How a declaration names a resource, and which one a name or ID means."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import KW_ONLY, field
from typing import TypeVar

from .._base.errors import Unusable
from .._base.frozen import Frozen
from .resource import Named, R, Resource, noun_of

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


def the_one_in_use(reference: str, meanings: Iterable[R], in_use: Collection[str]) -> R:
    """Of something that the deployment shares and its namesakes: the one that the name has meant so far."""
    distinct = list({meaning.id: meaning for meaning in meanings}.values())
    used = [meaning for meaning in distinct if meaning.id in in_use]
    if len(used or distinct) > 1:
        raise Unusable(f"{reference!r} may mean {' or '.join(map(str, distinct))}; give the ID of one")
    return (used or distinct)[0]


class SharedSpec(Frozen):
    """Something in Neutron that the deployment shares, and that is told from its like by name."""

    name: str
    _: KW_ONLY
    cloud_name: str | None = None
    # Of the one to adopt.
    id: str | None = None
    tags: tuple[str, ...] | None = None
    protect: bool | None = None
    # A limited run makes it if it is missing, and does not change it.
    only_referred_to: bool = field(default=False, compare=False)

    @property
    def part_names(self) -> Sequence[str]:
        """Those of its parts by which an instance uses it."""
        return ()


def managed_ref(kind: type[Resource], name: str | None) -> str:
    """The symbol of something that the deployment shares."""
    return f"managed {noun_of(kind.kind)} {name}"
