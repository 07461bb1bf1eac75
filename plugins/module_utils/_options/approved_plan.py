"""The option approved_plan. Only null means that there is none: whatever else is empty approves nothing."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .._model.approval import Approval
from .._model.connection import Place
from .._model.saved_plan import VERSION, checksum
from .._schema.option import Option
from .._schema.values import Value

_PLAN_AGAIN = "plan again, and give that plan unchanged"


def _approval(value: Any) -> Approval:
    try:
        plan = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError(f"is damaged: it is not JSON; {_PLAN_AGAIN}") from None
    if plan in ({}, []):
        return Approval()
    if not isinstance(plan, Mapping) or "version" not in plan:
        raise ValueError("is damaged, or not a plan: it has no version; give the value that a run returned as plan")
    if str(plan["version"]) != str(VERSION):
        version = str(plan["version"])[:20]
        raise ValueError(f"has the unknown version {version}, and this release reads {VERSION}; {_PLAN_AGAIN}")
    if plan.get("checksum") != checksum(plan):
        raise ValueError(f"is damaged: it does not match its checksum; {_PLAN_AGAIN}")
    return Approval(plan["actions"], Place(plan["project_id"], plan["project"], plan["region"]), plan["declaration"])


APPROVED_PLAN = Option(
    "approved_plan",
    Value(_approval, name="dict"),
    """The RV(plan) of an earlier run, as a value or as JSON. This run then does nothing that the plan does not hold.
    Empty text, like an empty mapping, approves nothing.

    A plan that is damaged, of an unknown version, or for another project, region or declaration is refused before any
    write, and so is a run that needs more or other work. Less work is fine.""",
    blank_means={},
    since="1.1.0",
)
