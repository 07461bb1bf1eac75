"""For each project that has a notice, a message in plain text for the user's own mail or chat task."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil

from ...module_utils._base.words import printable
from ...module_utils._model.marks import NOTICE_KEY
from ...module_utils._model.resource import Json, noun_of, timestamp
from .document import project_name

MAX_LINES = 20
_HOW_TO_KEEP = (
    "To keep one, use it, or give it the tag keep. For a volume or snapshot, that is a metadata key. For a DNS record "
    "or a failed server, write [keep] in its description. For a failed load balancer, tag the port of its address, or "
    "if that is gone, the security group default."
)


def messages(report: Json) -> list[Json]:
    noticed: dict[str, list[Json]] = defaultdict(list)
    for item in report.get("noticed", ()):
        noticed[item["project_id"]].append(item)
    return [
        _message(project, noticed[project["id"]], report) for project in report["projects"] if noticed[project["id"]]
    ]


def _message(project: Json, items: Sequence[Json], report: Json) -> Json:
    items, name = (
        sorted(items, key=lambda item: (item["notice"]["due"], item["kind"], item["name"])),
        project_name(project),
    )
    count, due = f"{len(items)} unused resource{'s' * (len(items) != 1)}", items[0]["notice"]["due"]
    lines = [f"Project {_quoted(name)} in region {report['cloud']['region']} has {count}, which will be deleted:", ""]
    lines += map(_line, items[:MAX_LINES])
    if more := Counter(item["kind"] for item in items[MAX_LINES:]):
        counts = ", ".join(f"{number} {noun_of(kind)}" for kind, number in more.items())
        lines.append(f"- and more, each with {NOTICE_KEY} in its tags, metadata or description: {counts}")
    return {
        "project": name,
        "project_id": project["id"],
        "due": due,
        "days_left": ceil((timestamp(due) - timestamp(report["written"])) / 86400),
        "new": sum(item["notice"]["new"] for item in items),
        "subject": printable(f"{count} of project {_quoted(name)} will be deleted from {due[:10]}"),
        "text": "\n".join(map(printable, (*lines, "", _HOW_TO_KEEP))),
    }


def _line(item: Json) -> str:
    what = " ".join(filter(None, (noun_of(item["kind"]), item["name"] and _quoted(item["name"]), f"({item['id']})")))
    when = item["notice"]["due"][:16].replace("T", " ")
    return f"- {when} UTC: {what}. {item['detail']}" + " It cannot be restored." * (not item["undo"])


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
