# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles provision_hosts and teardown_hosts. It is private, and has no module."""

from __future__ import annotations

import re

from ..plugin_utils._ansible import Json
from ..plugin_utils._roles.driver import RoleAction, RoleDriver
from ..plugin_utils._roles.findings import Refusal, TaskFailure
from ..plugin_utils._roles.hosts.batch import Batch
from ..plugin_utils._roles.hosts.closing import close_batch
from ..plugin_utils._roles.hosts.play_hosts import IS_READ


def apply(driver: RoleDriver) -> Json:
    """Provision or tear down the batch. A task that runs once would fail every host, so failures are only recorded."""
    if re.search("free|host_pinned", strategy := driver.task.play.strategy):
        raise Refusal(
            f"strategy: {strategy} cannot act on the hosts together; give this role a play with strategy: linear"
        )
    Batch(driver).run()
    return {IS_READ: True}


def report_host(driver: RoleDriver) -> Json:
    """Report the change or failure of the task's own host. The first host prints the batch's outcome too."""
    batch, name = driver.task.variables.get("__portkeeper_batch", {}), driver.host.name
    if batch.get("skipped"):
        advice = "give the condition to the role, in a playbook of your own"
        raise Refusal(f"when: this playbook was skipped for its first host, and so for all; {advice}")
    if batch.get("is_quiet") or name == batch.get("first"):
        driver.show(batch["texts"])
    if error := batch.get("errors", {}).get(name):
        raise TaskFailure("the run did not succeed", error)
    return {"changed": name in batch.get("errors", ())}


class ActionModule(RoleAction):
    steps = (apply, close_batch, report_host)
