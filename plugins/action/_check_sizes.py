# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs before Ansible's check of a role's arguments, which expands them whatever that costs. It is private."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._failure import Failure
from ..plugin_utils._role_inputs import PREFIX, names_of
from ..plugin_utils._sizes import oversized


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task, manager = self._task, self._task.get_variable_manager()
        inputs = {PREFIX + name for name in names_of()}
        for name in (task_vars or {})["ansible_play_batch"]:
            variables = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(name), task=task)
            for cause in oversized(inputs & variables.keys(), variables):
                raise Failure("nothing was done", f"host {name}: {cause}", refused=True)
        return {"changed": False}
