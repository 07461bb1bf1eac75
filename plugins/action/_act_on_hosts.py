# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Provisions or tears down the hosts of a batch. It is private, and has no module.

A task that runs once would fail every host, so this one leaves the outcome in the journal for _close_hosts.
"""

from __future__ import annotations

import re
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._failure import Failure
from ..plugin_utils._play.batch import Batch
from ..plugin_utils._play.journal import Journal
from ..plugin_utils._play.modules import Modules
from ..plugin_utils._play.roster import TAKEN, Roster


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task, variables = self._task, task_vars or {}
        if re.search("free|host_pinned", strategy := task.get_play().strategy):
            cause = (
                f"strategy: {strategy} cannot act on the hosts together; give this role a play with strategy: linear"
            )
            raise Failure("nothing was done", cause, refused=True)
        modules = Modules(self, variables)
        batch = Batch(task.args["role"], Roster(task, self._templar, variables), modules, Journal.of(task, variables))
        batch.run()
        return {"changed": False, TAKEN: True, "warnings": [*batch.findings.warnings, *modules.warnings]}
