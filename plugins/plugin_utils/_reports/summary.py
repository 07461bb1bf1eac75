"""What the cleanup role prints, as lines of aligned text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._base.words import printable
from ...module_utils._model.resource import noun_of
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


def ranking(report: Json) -> str:
    """For a survey, whose page has the resources."""
    lines = [*_projects(report), f"Would delete: {_counts(report['summary']['deleted_by_kind']) or 'nothing'}"]
    return "\n".join(map(printable, (*lines, *_idle(report))))


def _idle(report: Json) -> Iterator[str]:
    if report["idle"]:
        yield f"Idle, and not deleted: {_counts(Counter(item['kind'] for item in report['idle']))}"


def _projects(report: Json) -> Iterator[str]:
    projects, cloud = report["projects"], report["cloud"]
    subject = f"Project {project_name(projects[0])}" if len(projects) == 1 else f"{len(projects)} projects"
    yield ", ".join([subject, *(f"{word} {cloud[key]}" for word, key in _PLACE if cloud[key])])
    if len(projects) > 1:
        rows = [_project_row(project) for project in projects if any(map(project.get, ("deleted", "noticed", "idle")))]
        yield from _table(rows, ["project", "state", "orphans", "addresses", "idle", "quota"], MAX_PROJECTS)
    if unreadable := [{**project, "project": project_name(project)} for project in projects if project["error"]]:
        yield f"Could not be read: {len(unreadable)}"
        yield from _table(unreadable, ["project", "error"], MAX_PROJECTS)


def _project_row(project: Json) -> Json:
    return {
        **project,
        "project": project_name(project),
        "orphans": project["deleted"] + project.get("noticed", 0),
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
    if lost := Counter(item["kind"] for item in deleted if not item.get("undo", True)):
        yield f"Cannot be restored: {_counts(lost)}"
    yield from _notices(report, columns)
    yield f"Kept: {_counts(counts['kept_by_reason']) or 'nothing'}"
    kept = sorted(report["kept"], key=lambda item: item["reason"] in _ROUTINE)
    yield from _table(kept, [*columns, "reason", "detail"], MAX_KEPT)
    yield from _idle(report)
    if report["errors"]:
        yield f"Failed: {counts['errors']}"
        yield from _table(report["errors"], [*columns, "id", "detail"])


def _notices(report: Json, columns: Sequence[str]) -> Iterator[str]:
    if noticed := [{**item, **item["notice"]} for item in report.get("noticed", ())]:
        new = f"{sum(item['new'] for item in noticed)} {'would be' if report['planned'] else 'are'} new"
        yield f"Noticed: {_counts(Counter(item['kind'] for item in noticed))}; {new}"
        yield from _table(sorted(noticed, key=lambda item: item["due"]), [*columns, "id", "reason", "due"])
    if withdrawn := report.get("withdrawn"):
        yield f"{'Would withdraw' if report['planned'] else 'Withdrawn'}: {len(withdrawn)} of the notices"
        yield from _table(withdrawn, [*columns, "detail"], MAX_KEPT)


def restoration(result: Json, *, check_mode: bool) -> str:
    """What the restore role prints."""
    lines = []
    for key, title, columns in (
        ("restored", "Would restore" if check_mode else "Restored", ["former_id", *["id"] * (not check_mode)]),
        ("present", "There already", ["former_id", "id"]),
        ("not_restored", "Not restored", ["former_id", "detail"]),
    ):
        if result[key] or key == "restored":
            lines.append(f"{title}: {_counts(Counter(item['kind'] for item in result[key])) or 'nothing'}")
            lines += _table(result[key], ["kind", "name", *columns])
    return "\n".join(lines)


def _table(rows: Sequence[Json], columns: Sequence[str], limit: int = 50) -> list[str]:
    return [f"  {line}" for line in table(rows, columns, limit)]


def _counts(by_code: Mapping[str, int]) -> str:
    return ", ".join(f"{n} {noun_of(code)}" for code, n in by_code.items() if n)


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
