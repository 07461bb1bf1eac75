"""The guards that refuse a whole run before its first write: protect and max_deletions."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .._base.words import some
from .._model.doomed import Doomed
from .._model.ledger import Ledger
from .._model.records import Resource, Server, Volume
from .._model.snapshot import PROTECTED
from .._model.spec import Guards


def protected(guards: Guards, doomed: Iterable[Doomed]) -> dict[str, str]:
    """The instances that are protected from losing these, each with the words for it."""
    found: dict[str, str] = {}
    for item in doomed:
        resource, name = item.resource, item.instance
        if item.why.unprotected or not name:
            continue
        if isinstance(resource, Server) and resource.protected:
            found[name] = f"protect: {resource} {PROTECTED.detail}"
        elif guards.declared(name).protect:
            found.setdefault(name, "protect: it is declared with protect: true; name it in unprotect to remove it")
    return found


def _losses(doomed: Iterable[Doomed]) -> list[Resource]:
    """An instance counts once, whether it loses its server, its volumes or both."""
    losses: dict[str | None, Resource] = {}
    for item in doomed:
        lost = item.resource
        if isinstance(lost, Server) and not lost.stillborn:
            losses[item.instance] = lost
        elif isinstance(lost, Volume) and lost.served:
            losses.setdefault(item.instance, lost)
    return list(losses.values())


def trip(guards: Guards, doomed: Collection[Doomed], ledger: Ledger) -> None:
    """Enter what the guards have against these deletions."""
    for name, message in protected(guards, doomed).items():
        ledger.refusals.add(name, message)
    losses = _losses(doomed)
    ledger.deletions = count = len(losses)
    if guards.max_deletions is not None and count > guards.max_deletions:
        ledger.refusals.add(
            None,
            f"max_deletions: the plan destroys the disks of {count} instance{'s' * (count > 1)}, and the limit "
            f"is {guards.max_deletions}, so nothing was done: {some([*map(str, losses)])}",
        )
