# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The last task of each role: prints plain text, saves the plan, and fails if the run did. It is private."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..module_utils._report.plan_text import cleanup_text
from ..plugin_utils._failure import Failure
from ..plugin_utils._role_inputs import save_plan
from ..plugin_utils._showing import show


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        args = self._task.args
        cleanup = args.get("cleanup") or {}
        parts = [args["text"].strip(), cleanup_text(cleanup, predicted=self._task.check_mode)]
        errors = [args.get("error"), cleanup.get("msg") and f"The cleanup failed: {cleanup['msg']}"]
        if args.get("plan"):
            try:
                save_plan(args["plan_file"], args["plan"])
                parts.append(f"The plan is saved in {args['plan_file']}")
            except ValueError as cause:
                errors.append(str(cause))
        first, *others = [*filter(None, errors)] or [None]
        show(self._task, (*parts, *others))
        if first and (boolean(args.get("is_untold")) or not args.get("error")):
            raise Failure("the run did not succeed", first)
        return {"changed": False}
