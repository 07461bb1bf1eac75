# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Collection

from ..modules.instance_with_ports import MODULE
from ..plugin_utils._ansible import Json, RunningTask, TaskAction
from ..plugin_utils._running.mutual_pruning import unless_runs_conflict
from ..plugin_utils._running.start import run_module
from ..plugin_utils._variables import HostVariables


class ActionModule(TaskAction):
    def perform(self, task: RunningTask) -> Json:
        def options_of(host: HostVariables, names: Collection[str]) -> Json:
            """Evaluate the options that the task itself gives. Those from module_defaults stay as they are."""
            written = task.written_args
            inherited = {name: task.args[name] for name in names if name in task.args and name not in written}
            return inherited | {name: host.evaluate(name, written[name]) for name in names if name in written}

        return unless_runs_conflict(task, task.args, options_of, lambda: run_module(task, MODULE))
