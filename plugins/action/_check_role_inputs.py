# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The first task of each role. It is private, and has no module."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import bulleted
from ..plugin_utils._failure import Failure
from ..plugin_utils._role_inputs import (
    PLAN_FILE_NEEDS_CHECK,
    blank_narrowing,
    guards_in,
    misspelt,
    safeguards_in,
    save_plan,
    shared_safeguards_in,
    unreachable_defaults,
)
from ..plugin_utils._vars_folders import VarsFolders


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task, variables = self._task, task_vars or {}
        role, template = task.args["role"], self._templar.template
        findings = [*unreachable_defaults(role, task.module_defaults, variables)]
        result: dict[str, Any] = {"changed": False, "warnings": [words for is_error, words in findings if not is_error]}
        errors = [
            *misspelt(role, variables),
            *(words for is_error, words in findings if is_error),
            *blank_narrowing(role, variables, template),
            *VarsFolders(role, task).unloaded(variables),
        ]
        if role not in {"cleanup", "import"}:
            plan_file = str(template(variables.get("portkeeper_plan_file")) or "").strip()
            result["plan_file"] = plan_file if task.check_mode else ""
            try:
                result["guards"] = guards_in(variables, template)
                # So that an older plan is never taken for that of a check that fails.
                save_plan(result["plan_file"], {})
            except ValueError as cause:
                errors.append(str(cause))
            if plan_file and not (task.check_mode or "portkeeper_approved_plan" in variables):
                errors.append(PLAN_FILE_NEEDS_CHECK)
        if role == "teardown":
            result["shared"] = shared_safeguards_in(variables, template)
            try:
                result["defaults"] = safeguards_in(variables.get("portkeeper_defaults"), template)
            except ValueError as cause:
                errors.append(f"portkeeper_defaults: {cause}")
        if errors:
            raise Failure("nothing was done", bulleted(errors), refused=True)
        return result
