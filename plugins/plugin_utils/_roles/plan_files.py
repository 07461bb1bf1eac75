"""Saves plans on the controller, and reads approved ones. The plans of several module calls are bundled in one file."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._ansible import Json
from .._variables import PREFIX, HostVariables

PLAN_FILE_NEEDS_CHECK = (
    f"{PREFIX}plan_file: a plan is saved only with --check, and this is a real run; add --check, "
    f"or apply a saved plan with {PREFIX}approved_plan, or run without one with -e {PREFIX}plan_file="
)


def plan_file_of(host: HostVariables) -> str:
    return str(host.get("plan_file") or "").strip()


def owner_only(path: str, flags: int) -> int:
    """Open a file that may hold a secret, as metadata does. A file that exists keeps its mode."""
    return os.open(path, flags, 0o600)


def save_plan(name: str, plan: Mapping[str, Any]) -> None:
    if name:
        path = Path(name).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "w", encoding="utf-8", opener=owner_only) as file:
                file.write(json.dumps(plan, indent=1) + "\n")
        except OSError as error:
            raise ValueError(f"{PREFIX}plan_file: {name} cannot be written: {error.strerror}") from None


def read_approved(given: Any) -> Any:
    """Return the content of the file that portkeeper_approved_plan names, or else the value itself."""
    if not isinstance(given, str) or not given.strip() or given.lstrip().startswith(("{", "[")):
        return given
    try:
        return Path(given.strip()).expanduser().read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise ValueError(f"{PREFIX}approved_plan: the file {given[:200]!r} cannot be read: {error.strerror}") from None


def bundled(plans: Sequence[tuple[Collection[str], Json]]) -> Json:
    """Join plans, each with its hosts, into one value. A single plan stays as the module gave it."""
    if len(plans) == 1:
        return plans[0][1]
    return {"plans": [{"hosts": sorted(hosts), "plan": plan} for hosts, plan in plans]}


def plan_for(approved: Any, hosts: Collection[str]) -> Any:
    """Take the plan of these hosts out of a bundle. What is no bundle is left for the module to judge."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        bundle = json.loads(approved) if isinstance(approved, str) else approved
        own = (part["plan"] for part in bundle["plans"] if any(host in hosts for host in part["hosts"]))
        # To the module, null means that no approval is needed.
        return next(own, None) or {}
    return approved
