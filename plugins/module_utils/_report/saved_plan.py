"""Writes a run's ledger as a plan that can be read, saved and approved."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.ledger import Ledger
from .._model.marks import Mark
from .._model.records import Json, Place, Resource
from .._model.saved_plan import VERSION, as_action, checksum, declaration_of
from .._model.spec import Request


def saved_plan(request: Request, ledger: Ledger, place: Place, names: Sequence[str]) -> Json:
    failed = [name for name in names if name in ledger.errors or ledger.refusals.of(name)]
    touched = {*failed, *(name for name, changes in ledger.changes.items() if changes)}
    plan = {
        "version": VERSION,
        **place._asdict(),
        "deployment": request.mark.deployment,
        "state": request.state,
        "declaration": declaration_of(request),
        "actions": [as_action(name, change) for name, changes in ledger.changes.items() for change in changes],
        "kept": [
            {**_entry(name, resource), "reason": _why_kept(request.mark.of(name), resource)}
            for name, resources in ledger.kept.items()
            for resource in resources
        ],
        "drift": [
            {"instance": name, **item, "actual": ledger.names.get(str(item["actual"]), item["actual"])}
            for name, items in ledger.drift.items()
            for item in items
        ],
        "failed": failed,
        "unchanged": sum(name not in touched for name in names),
        "unresolved": list(ledger.unresolved),
        "undeclared": list(ledger.undeclared),
        "quota": {name: {**quota._asdict(), "needed": needed} for name, (quota, needed) in ledger.quotas.items()},
    }
    return {**plan, "checksum": checksum(plan)}


def _entry(instance: str | None, resource: Resource) -> Json:
    return {"instance": instance, "kind": resource.kind, "name": resource.name, "id": resource.id, **resource.contents}


def _why_kept(mark: Mark, resource: Resource) -> str:
    return "borrowed" if resource.mark != mark else "keep" if mark.instance else "shared"
