"""What the cleanup role prints, as lines of aligned text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._base.words import printable
from .._ansible import Json
from .document import project_name

MAX_PROJECTS = 10
MAX_KEPT = 20
MAX_DESCRIPTION = 60
_PLACE = (("cloud", "name"), ("region", "region"))
# What a live server holds is seldom news, so it comes last.
_ROUTINE = {"server_exists", "infrastructure", "default_group"}


def summary(report: Json) -> str:
    return "\n".join(map(printable, (*_projects(report), *_resources(report))))


def _projects(report: Json) -> Iterator[str]:
    projects, cloud = report["projects"], report["cloud"]
    subject = f"Project {project_name(projects[0])}" if len(projects) == 1 else f"{len(projects)} projects"
    yield ", ".join([subject, *(f"{word} {cloud[key]}" for word, key in _PLACE if cloud[key])])
    if len(projects) > 1:
        rows = [_project_row(project) for project in projects if project["deleted"] or project["idle"]]
        yield from _table(rows, ["project", "state", "orphans", "addresses", "idle", "quota"], MAX_PROJECTS)
    if unreadable := [{**project, "project": project_name(project)} for project in projects if project["error"]]:
        yield f"Could not be read: {len(unreadable)}"
        yield from _table(unreadable, ["project", "error"], MAX_PROJECTS)


def _project_row(project: Json) -> Json:
    return {
        **project,
        "project": project_name(project),
        "orphans": project["deleted"],
        "addresses": project["public_addresses"],
        "quota": _counts(project["quota"]),
    }


def _resources(report: Json) -> Iterator[str]:
    counts = report["summary"]
    columns = ["project", "kind", "name"] if len(report["projects"]) > 1 else ["kind", "name"]
    if counts["refused"]:
        yield "Nothing was deleted: the plan is above max_deletions."
    yield f"{'Would delete' if report['planned'] else 'Deleted'}: {_counts(counts['deleted_by_kind']) or 'nothing'}"
    # In AWX the log is all that an approver reads.
    deleted = [{**item, "description": _shortened(item["description"])} for item in report["deleted"]]
    notes = [key for key in ("description", "tags") if any(item[key] for item in deleted)]
    yield from _table(deleted, [*columns, "id", "reason", *notes])
    yield f"Kept: {_counts(counts['kept_by_reason']) or 'nothing'}"
    kept = sorted(report["kept"], key=lambda item: item["reason"] in _ROUTINE)
    yield from _table(kept, [*columns, "reason", "detail"], MAX_KEPT)
    if report["idle"]:
        yield f"Idle, and never deleted: {_counts(Counter(item['kind'] for item in report['idle']))}"
    if report["errors"]:
        yield f"Failed: {counts['errors']}"
        yield from _table(report["errors"], [*columns, "id", "detail"])


def _table(rows: Sequence[Json], columns: Sequence[str], limit: int = 50) -> list[str]:
    return [f"  {line}" for line in table(rows, columns, limit)]


def _counts(by_code: Mapping[str, int]) -> str:
    return ", ".join(f"{n} {code.replace('_ip', ' IP').replace('_', ' ')}" for code, n in by_code.items() if n)


def _shortened(text: str) -> str:
    return text[: MAX_DESCRIPTION - 3] + "..." if text and len(text) > MAX_DESCRIPTION else text


def table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], limit: int = 50) -> list[str]:
    rows = list(rows)
    if not rows:
        return []
    cells = [[column.upper() for column in columns]]
    cells += [[_cell(row.get(column)) for column in columns] for row in rows[:limit]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    return [*lines, f"and {len(rows) - limit} more"] if len(rows) > limit else lines


def _cell(value: object) -> str:
    shown = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return printable(shown) or "-"
