# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Cleans up after _act_on_hosts, prints the outcome, and returns it by host. It is private, and has no module."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.unsafe_proxy import wrap_var

from ..plugin_utils._play.closing import clean_up, reports, stats
from ..plugin_utils._play.journal import Journal
from ..plugin_utils._play.modules import Modules
from ..plugin_utils._play.roster import Roster
from ..plugin_utils._showing import show


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task, variables = self._task, task_vars or {}
        journal, modules = Journal.of(task, variables), Modules(self, variables)
        roster = Roster(task, self._templar, variables)
        clean_up(journal, roster, modules)
        outcome = reports(journal, check_mode=modules.check_mode) | {"stats": stats(journal)}
        show(task, journal.texts)
        if journal.enrolled:
            journal.enrolled, journal.texts, journal.sweeps = [], [], []
            journal.save()
        return {"changed": False, "warnings": modules.warnings, **wrap_var(outcome)}
