"""The plans of several calls as one value. That of a single call is the module's own."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from .host import Json


def bundled(plans: Sequence[tuple[Collection[str], Json]]) -> Json:
    """Each plan comes with its hosts."""
    if len(plans) == 1:
        return plans[0][1]
    return {"plans": [{"hosts": sorted(hosts), "plan": plan} for hosts, plan in plans]}


def plan_for(approved: Any, hosts: Collection[str]) -> Any:
    """The hosts only find the plan: the module holds the call to it. What is no bundle is the module's to judge."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        bundle = json.loads(approved) if isinstance(approved, str) else approved
        own = (part["plan"] for part in bundle["plans"] if any(host in hosts for host in part["hosts"]))
        # To the module, null means that no approval is needed.
        return next(own, None) or {}
    return approved
