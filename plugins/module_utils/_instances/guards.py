"""The guards that refuse a whole run before its first write: protect, max_deletions and limit. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

from .._cloud.records import Resource, Server, Volume
from .._inputs import did_you_mean, glob
from .._removal.doomed import Doomed
from .._removal.holds import PROTECTED
from .problems import MAX_NAMED, Problems, some
from .spec import Guards


def unmatched_patterns(guards: Guards, names: Collection[str]) -> list[str]:
    unmatched = (p for p in guards.limit or () if p not in names and not any(map(glob(p).match, names)))
    return [f"limit: {p!r} matches no instance{did_you_mean(p, names)}" for p in islice(unmatched, MAX_NAMED)]


def protected(guards: Guards, doomed: Iterable[Doomed]) -> dict[str, str]:
    """The instances that are protected from losing these, each with the words for it."""
    found: dict[str, str] = {}
    for item in doomed:
        resource, name = item.resource, _instance(item.resource)
        if item.why.unprotected or not name:
            continue
        if isinstance(resource, Server) and resource.protected:
            found[name] = f"protect: {resource} {PROTECTED.detail}"
        elif guards.declared(name).protect:
            found.setdefault(name, "protect: it is declared with protect: true; name it in unprotect to remove it")
    return found


def _excess(guards: Guards, doomed: Iterable[Doomed]) -> str | None:
    """An instance counts once, whether it loses its server, its volumes or both."""
    losses: dict[str, Resource] = {}
    for item in doomed:
        lost = item.resource
        if isinstance(lost, Server) and not lost.stillborn:
            losses[_instance(lost)] = lost
        elif isinstance(lost, Volume) and lost.served:
            losses.setdefault(_instance(lost), lost)
    if guards.max_deletions is None or len(losses) <= guards.max_deletions:
        return None
    return (
        f"max_deletions: the plan destroys the disks of {len(losses)} instance{'s' * (len(losses) > 1)}, and the limit "
        f"is {guards.max_deletions}, so nothing was done: {some([*map(str, losses.values())])}"
    )


def trip(guards: Guards, doomed: Collection[Doomed], problems: Problems) -> bool:
    """Add what the guards have against these deletions, and return whether they have anything."""
    objections: list[tuple[str | None, str]] = [*protected(guards, doomed).items()]
    if message := _excess(guards, doomed):
        objections.append((None, message))
    for name, message in objections:
        problems.add(name, message)
    return bool(objections)


def _instance(resource: Resource) -> str:
    return (resource.mark and resource.mark.instance) or ""
