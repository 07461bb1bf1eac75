"""A plan as JSON. This is stored data: see docs/plans.md."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from .plan import Change
from .resource import Json

VERSION = 1


def as_action(instance: str | None, change: Change) -> Json:
    action = {"instance": instance, **vars(change), "id": change.id or None}
    return dict(json.loads(json.dumps({key: value for key, value in action.items() if value is not None})))


def checksum(plan: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in plan.items() if key != "checksum"})


def digest(value: object, plain: Callable[[Any], Any] | None = None) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()
