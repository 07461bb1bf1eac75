"""A plan as JSON. This is stored data: see docs/plans.md."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from .plan import Change
from .records import Json
from .spec import InstanceSpec, Request

VERSION = 1
# The fields of a Request that only say how to go about it. A plan is bound to all others.
_HOW = {"single", "wait", "on_failure", "on_drift", "plan_unresolved", "rollback_timeout", "guards", "batch_size"}


def as_action(instance: str | None, change: Change) -> Json:
    action = {"instance": instance, **vars(change), "id": change.id or None}
    return dict(json.loads(json.dumps({key: value for key, value in action.items() if value is not None})))


def checksum(plan: Mapping[str, Any]) -> str:
    return _digest({key: value for key, value in plan.items() if key != "checksum"})


def declaration_of(request: Request) -> str:
    """The same however the options were typed, and in every release that reads this version."""
    request = request.whole or request
    guards = request.guards
    vetoes = {name or "": spec for name, spec in guards.vetoes.items() if spec != InstanceSpec("")}
    declared = {key: value for key, value in _plain(request).items() if key not in _HOW}
    return _digest([declared, guards.limit and sorted(guards.limit), vetoes])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Without the fields that have their default, so that a later release may add some, or that no comparison sees."""
    if isinstance(value, frozenset):
        return sorted(value)
    given = {f.name: getattr(value, f.name) for f in fields(value) if f.compare and getattr(value, f.name) != f.default}
    # Jinja's set filters give these in another order in each run.
    unordered = given.keys() & {"instances", "tags", "groups", "security_groups"}
    return given | {key: sorted(given[key], key=lambda item: getattr(item, "name", item)) for key in unordered}
