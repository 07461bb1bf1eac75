"""What a deployment shares beside its ports and groups, as results give it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._kinds.registry import shared_kinds
from .._model.marks import Mark
from .._model.plan import Change
from .._model.resource import Json
from .._model.state import CloudState


def shared_results(seen: CloudState, marks: Iterable[Mark], planned: Sequence[Change] = ()) -> dict[str, list[Json]]:
    """By option. `planned` adds what is yet to be made, of which only the name is known."""
    ours = [resource for mark in marks for resource in seen.everything(mark)]
    results = {}
    for kind, option in ((kind, kind.option) for kind in shared_kinds() if kind.option):
        found = sorted((one for one in ours if isinstance(one, kind.record)), key=lambda one: (one.name, one.id))
        coming = (c for c in planned if c.kind == kind.record.kind and c.action in {"create", "adopt"})
        results[option.name] = [
            {
                "cloud_name": one.name,
                "id": one.id or None,
                "deployment": one.mark and one.mark.deployment,
                **kind.describe(one, seen),
            }
            for one in (*found, *(kind.record(id=change.id or "", name=change.name) for change in coming))
        ]
    return results
