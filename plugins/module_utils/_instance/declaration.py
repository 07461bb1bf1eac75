"""The digest that binds a saved plan to its declaration. It hashes the names of fields, which are stored data."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from .._model.saved_plan import digest
from .._planning.request import InstanceSpec, Request

# The fields of a Request that only say how to go about it. A plan is bound to all others.
_HOW = {"single", "wait", "on_failure", "on_drift", "plan_unresolved", "rollback_timeout", "guards", "batch_size"}


def declaration_of(request: Request) -> str:
    """The same however the options were typed, and in every release that reads this version."""
    request = request.whole or request
    guards = request.guards
    vetoes = {name or "": spec for name, spec in guards.vetoes.items() if spec != InstanceSpec("")}
    declared = {key: value for key, value in _plain(request).items() if key not in _HOW}
    declared |= declared.pop("shared")
    return digest([declared, guards.limit and sorted(guards.limit), vetoes], _plain)


def _plain(value: Any) -> Any:
    """Without the fields that have their default, so that a later release may add some, or that no comparison sees."""
    if isinstance(value, frozenset):
        return sorted(value)
    given = {f.name: getattr(value, f.name) for f in fields(value) if f.compare and getattr(value, f.name) != f.default}
    # Jinja's set filters give these in another order in each run.
    unordered = given.keys() & {"instances", "tags", "groups", "security_groups"}
    return given | {key: sorted(given[key], key=lambda item: getattr(item, "name", item)) for key in unordered}
