# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from ..modules.instance_with_ports import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._interruption import at_work
from ..plugin_utils._pruning import EarlierTasks, mutual_pruning


class ActionModule(Action):
    module = MODULE

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task, environment = self._task, dict[str, Any]()
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        earlier = EarlierTasks(task, environment)
        mistake = mutual_pruning(task, self._templar, task_vars or {}) if task.args.get("prune") else None
        if mistake := mistake or earlier.conflict():
            return {"failed": True, "changed": False, "refused": True, "msg": mistake}
        may_roll_back = self._runs_here() and not task.check_mode and task.args.get("state") != "absent"
        with at_work() if may_roll_back else nullcontext():
            result = super().run(tmp, task_vars)
        if not result.get("refused"):
            earlier.record()
        return result
