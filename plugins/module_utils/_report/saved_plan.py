"""Writes a run's result as a plan that can be read, saved and approved. Its digest hashes the names of fields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from .._model.approval import VERSION, as_action, checksum, digest
from .._model.connection import Place
from .._model.marks import Mark
from .._model.resource import Json, Resource
from .._model.result import RunResult
from .._planning.request import InstanceSpec, Request

# The fields of a Request that only say how to go about it. A plan is bound to all others.
_HOW = {
    "single",
    "wait",
    "on_failure",
    "on_drift",
    "plan_unresolved",
    "rollback_timeout",
    "guards",
    "batch_size",
    "rebuild",
    "replace",
    "limit_shared",
    "drain_time",
    "health_timeout",
}


def saved_plan(request: Request, run_result: RunResult, place: Place, names: Sequence[str]) -> Json:
    failed = [name for name in names if name in run_result.errors or run_result.refusals.of(name)]
    touched = {*failed, *(name for name, changes in run_result.changes.items() if changes)}
    touched.update(name for name, drift in run_result.drift.items() if drift)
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
    return "borrowed" if resource.mark != mark else "keep" if mark.instance or resource.keep else "shared"


def declaration_of(request: Request) -> str:
    """The same however the options were typed, and in every release that reads this version."""
    request = request.whole or request
    guards = request.guards
    vetoes = {name or "": spec for name, spec in guards.vetoes.items() if spec != InstanceSpec("")}
    declared = {key: value for key, value in _plain(request).items() if key not in _HOW}
    declared |= declared.pop("shared")
    return digest([declared, guards.limit and sorted(guards.limit), vetoes], _plain, levels=3)


def _plain(value: Any) -> Any:
    """Without the fields that have their default, so that a later release may add some, or that no comparison sees."""
    if isinstance(value, frozenset):
        return sorted(value)
    given = {f.name: getattr(value, f.name) for f in fields(value) if f.compare and getattr(value, f.name) != f.default}
    # Jinja's set filters give these in another order in each run.
    unordered = given.keys() & {"instances", "tags", "groups", "security_groups"}
    return given | {key: sorted(given[key], key=lambda item: getattr(item, "name", item)) for key in unordered}
