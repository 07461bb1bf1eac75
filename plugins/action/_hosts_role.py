# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles provision_hosts and teardown_hosts. It is private.

Ansible's main process loads this file, and is forked for each host. So only the steps that run once import the rest.
"""

from __future__ import annotations

from ..plugin_utils._ansible import Json, RunningTask, TaskAction
from ..plugin_utils._roles.findings import Refusal, TaskFailure
from ..plugin_utils._roles.printing import readable, show
from ..plugin_utils._running import progress  # noqa: F401 - the main process prints its notice of a rollback


def report_host(task: RunningTask) -> Json:
    """Report the change or failure of the task's own host. One host prints the batch's outcome too."""
    batch, name = task.variables.get("__portkeeper_batch", {}), task.variables["inventory_hostname"]
    if batch.get("skipped"):
        advice = "give the condition to the role, in a playbook of your own"
        raise readable(task, Refusal(f"when: this playbook was skipped for its first host, and so for all; {advice}"))
    if speaks := name in batch.get("speakers", ()):
        show(task, batch["texts"])
    if error := batch.get("errors", {}).get(name):
        raise readable(task, TaskFailure("the run did not succeed", error))
    result = {"changed": name in batch.get("errors", ())}
    if speaks and "state_file" in batch:
        from ..plugin_utils._roles.hosts.closing import stats_from

        return result | stats_from(batch["state_file"])
    return result


class ActionModule(TaskAction):
    def perform(self, task: RunningTask) -> Json:
        if task.args["step"] == report_host.__name__:
            return report_host(task)
        from ..plugin_utils._roles.driver import run_step
        from ..plugin_utils._roles.hosts.batch import apply
        from ..plugin_utils._roles.hosts.closing import close_batch

        return run_step(task, (apply, close_batch))
