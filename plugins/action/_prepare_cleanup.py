# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Settles the cleanup role's options and files, before anything is deleted. It is private, and has no module."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._schema.values import boolean
from ..plugin_utils._failure import Failure
from ..plugin_utils._review.files import prepare
from ..plugin_utils._review.options import module_options, spans_projects


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        given = self._task.args
        is_survey = boolean(given["is_survey"])
        options = module_options(given, is_survey=is_survey)
        try:
            files = prepare(given, is_survey=is_survey)
        except ValueError as cause:
            raise Failure("nothing was done", str(cause), refused=True) from None
        quotas = bool(files.keys() & {"report", "json"}) and not spans_projects(options)
        return {"changed": False, "options": options, "files": files, "quotas": quotas}
