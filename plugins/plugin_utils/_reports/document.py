"""One cleanup as plain data. It is the JSON report, and all that the other reports are made from."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from .._ansible import Json
from .options import spans_projects

FORMAT = 1
_OF_THE_RESULT = (
    "cloud",
    "summary",
    "quotas",
    "projects",
    "deleted",
    "noticed",
    "withdrawn",
    "kept",
    "errors",
    "idle",
    "undo",
)


def document(
    result: Mapping[str, Any], options: Json, warnings: Sequence[str], now: datetime, *, check_mode: bool
) -> Json:
    return {
        "format": FORMAT,
        "written": now.isoformat(timespec="seconds"),
        "planned": check_mode or result["summary"]["refused"],
        "error": result.get("msg") if result.get("failed") else None,
        "warnings": list(warnings),
        "options": options,
        **{key: result[key] for key in _OF_THE_RESULT if key in result},
    }


def as_json(value: Any) -> str:
    # YAML may have read an option as a date.
    return json.dumps(value, separators=(",", ":"), default=str) + "\n"


def place(report: Json) -> dict[str, str]:
    """Return what identifies the report's cloud, and its project if only the token's was examined."""
    found = {key: report["cloud"][key] for key in ("keystone", "region")}
    return found if spans_projects(report["options"]) else found | {"project_id": report["projects"][0]["id"]}


def project_name(project: Json) -> str:
    return str(project["name"] or project["id"])
