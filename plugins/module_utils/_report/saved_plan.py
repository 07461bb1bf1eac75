"""Writes a run's result as a plan that can be read, saved and approved."""

from __future__ import annotations

from collections.abc import Sequence

from .._instance.declaration import declaration_of
from .._model.connection import Place
from .._model.marks import Mark
from .._model.resource import Json, Resource
from .._model.result import RunResult
from .._model.saved_plan import VERSION, as_action, checksum
from .._planning.request import Request


def saved_plan(request: Request, run_result: RunResult, place: Place, names: Sequence[str]) -> Json:
    failed = [name for name in names if name in run_result.errors or run_result.refusals.of(name)]
    touched = {*failed, *(name for name, changes in run_result.changes.items() if changes)}
    plan = {
        "version": VERSION,
        **place._asdict(),
        "deployment": request.mark.deployment,
        "state": request.state,
        "declaration": declaration_of(request),
        "actions": [as_action(name, change) for name, changes in run_result.changes.items() for change in changes],
        "kept": [
            {**_entry(name, resource), "reason": _why_kept(request.mark.of(name), resource)}
            for name, resources in run_result.kept.items()
            for resource in resources
        ],
        "drift": [
            {"instance": name, **item, "actual": run_result.names.get(str(item["actual"]), item["actual"])}
            for name, items in run_result.drift.items()
            for item in items
        ],
        "failed": failed,
        "unchanged": sum(name not in touched for name in names),
        "unresolved": list(run_result.unresolved),
        "undeclared": list(run_result.undeclared),
        "quota": {name: {**quota._asdict(), "needed": needed} for name, (quota, needed) in run_result.quotas.items()},
    }
    return {**plan, "checksum": checksum(plan)}


def _entry(instance: str | None, resource: Resource) -> Json:
    return {"instance": instance, "kind": resource.kind, "name": resource.name, "id": resource.id, **resource.contents}


def _why_kept(mark: Mark, resource: Resource) -> str:
    return "borrowed" if resource.mark != mark else "keep" if mark.instance else "shared"
