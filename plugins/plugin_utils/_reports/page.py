"""The HTML report: a fixed page whose script draws the data, a screenful at a time, and only ever as text."""

from __future__ import annotations

import base64
import hashlib
import html
from pathlib import Path
from string import Template

from .._ansible import Json
from .document import as_json, place
from .options import approval_variables
from .summary import summary

_FILES = Path(__file__).parents[3] / "roles/cleanup/files"


def page(report: Json) -> str:
    frame, style, script = ((_FILES / f"report.{ending}").read_text("utf-8") for ending in ("html", "css", "js"))
    deleted = [{key: value for key, value in item.items() if key != "definition"} for item in report["deleted"]]
    data = {
        **report,
        "deleted": deleted,
        "approval": approval_variables({**report["options"], "approved_for": place(report)}),
    }
    # The page keeps a reviewer's ticks under it.
    data["digest"] = hashlib.sha256(as_json(data).encode()).hexdigest()
    return Template(frame).substitute(
        title="Cleanup plan" if report["planned"] else "Cleanup report",
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        summary=html.escape(summary(report)),
        # Without "<", nothing can end the element that holds the data.
        data=as_json(data).replace("<", r"\u003c"),
    )
