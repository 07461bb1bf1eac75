# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs before Ansible's check of a role's arguments, which expands them whatever that costs. It is private."""

from __future__ import annotations

from ..plugin_utils._ansible import Json, RunningTask, TaskAction
from ..plugin_utils._roles.names import refuse_oversized


class ActionModule(TaskAction):
    def perform(self, task: RunningTask) -> Json:
        # Otherwise it is left to the role, which loads its hosts' variables anyway.
        for host in task.variables["ansible_play_batch"] if task.precedes_validation else ():
            is_own = host == task.variables["inventory_hostname"]
            refuse_oversized(task.variables if is_own else task.play.variables_of(host))
        return {"changed": False}
