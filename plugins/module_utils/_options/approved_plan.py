"""Reads approved_plan. Only null means that there is none: whatever else is empty approves nothing."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .._model.approval import Approval
from .._model.connection import Place
from .._model.saved_plan import VERSION, checksum
from .reading import Options

_PLAN_AGAIN = "plan again, and give that plan unchanged"


def read_approval(options: Options) -> Approval | None:
    approval = options.get("approved_plan", _approval, Approval())
    return None if options.values.get("approved_plan") is None else approval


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
