# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The last task of the cleanup role: prints the summary and writes the reports. It is private, and has no module."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import bulleted
from ..plugin_utils._failure import Failure
from ..plugin_utils._review.document import document
from ..plugin_utils._review.files import write
from ..plugin_utils._review.summary import summary
from ..plugin_utils._showing import show


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # As an argument, the result would be templated value by value, which is slow for a large cloud.
        result, given = ((task_vars or {})[name] for name in ("__portkeeper_cleanup", "__portkeeper_cleanup_given"))
        now = datetime.now(timezone.utc)
        review = document(result, given["options"], self._task.args["warnings"], now, check_mode=self._task.check_mode)
        written, problems = [], []
        # In check mode too: a review needs them, and they are no change to the cloud.
        for name, path in given["files"].items():
            try:
                write(name, path, review)
                written.append(f"Written: {path}")
            except ValueError as cause:
                problems.append(str(cause))
        show(self._task, (summary(review), "\n".join(written)))
        if problems:
            raise Failure("a report was not written", bulleted(problems))
        return {"changed": False}
