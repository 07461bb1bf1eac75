# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the provision role: add_host for one instance, under the inventory plugin's names."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action.add_host import ActionModule as AddHost

from ..plugin_utils._hosts import group_names, host_name


class ActionModule(AddHost):
    # Each host of a play may provision a deployment of its own.
    BYPASS_HOST_LOOP = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        instance = self._task.args["instance"]
        self._task.args = {
            "name": host_name(instance),
            "groups": group_names(instance),
            "ansible_host": instance[self._task.args["address"]],
            "portkeeper": instance,
        }
        return dict(super().run(tmp, task_vars))
