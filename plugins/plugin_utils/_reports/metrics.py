"""A cleanup in Prometheus' text format. Series grow with projects, kinds and reasons, and never with resources."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from ...module_utils._model.resource import timestamp
from .._ansible import Json
from .document import place, project_name

GIB = 2**30
_HELP = {
    "timestamp_seconds": "When the run ended.",
    "success": "0 if a deletion failed, or the plan was refused.",
    "planned": "1 if the run only planned, and deleted nothing.",
    "project_readable": "0 if the project could not be read.",
    "resources": "Resources that were examined or are idle.",
    "next_due_timestamp_seconds": "When the first of a project's notices falls due.",
    "public_addresses": "Public addresses that were won back, or in a plan would be.",
    "quota": "Quota that was won back, or in a plan would be.",
    "idle_bytes": "Storage that idle resources take.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

Sample = tuple[str, Json, int]


def metrics(report: Json) -> str:
    # AWX calls every cloud devstack.
    common = {"cloud": report["cloud"]["name"], **place(report)}
    families = {
        name: [f"# HELP portkeeper_cleanup_{name} {words}\n# TYPE portkeeper_cleanup_{name} gauge\n"]
        for name, words in _HELP.items()
    }
    for name, labels, value in _samples(report):
        families[name].append(f"portkeeper_cleanup_{name}{{{_labels(common | labels)}}} {value}\n")
    return "".join(line for lines in families.values() for line in lines)


def _samples(report: Json) -> Iterator[Sample]:
    yield "timestamp_seconds", {}, int(datetime.fromisoformat(report["written"]).timestamp())
    yield "success", {}, int(not report["error"])
    yield "planned", {}, int(report["planned"])
    for project in report["projects"]:
        owner = {"project": project_name(project), "project_id": project["id"]}
        yield "project_readable", owner | {"state": project["state"]}, int(not project["error"])
        # What could not be read is unknown, which is not zero.
        if not project["error"]:
            yield "public_addresses", owner, project["public_addresses"]
            yield "idle_bytes", owner, project["idle_gigabytes"] * GIB
            yield from (("quota", owner | {"resource": name}, count) for name, count in project["quota"].items())
    # The earliest comes last.
    by_time = sorted(report.get("noticed", ()), key=lambda item: item["notice"]["due"], reverse=True)
    for item in {item["project_id"]: item for item in by_time}.values():
        owner = {key: item[key] for key in ("project", "project_id")}
        yield "next_due_timestamp_seconds", owner, int(timestamp(item["notice"]["due"]))
    gone = "would_delete" if report["planned"] else "deleted"
    keys = ("project", "project_id", "kind", "reason")
    for verdict, listed in (
        (gone, "deleted"),
        ("failed", "errors"),
        *((key, key) for key in ("noticed", "kept", "idle")),
    ):
        for values, count in Counter(tuple(item[key] for key in keys) for item in report.get(listed, ())).items():
            yield "resources", dict(zip(keys, values, strict=True), verdict=verdict), count


def _labels(labels: Mapping[str, str | None]) -> str:
    return ",".join(f'{name}="{(value or "").translate(_ESCAPES)}"' for name, value in labels.items())
