# mypy: allow-untyped-calls
"""The action plugin of every module: shows its progress, and where that changes nothing else, starts it by a fork."""

from __future__ import annotations

import gc
import json
import re
import sys
from functools import partial
from typing import Any, ClassVar

from ansible.plugins.action.normal import ActionModule

from ..module_utils._tasks.module import Module
from ._following import followed_file
from ._fork import call_in_fork, preload_sdk

# What the SDK reads as it runs. Other variables, such as PYTHONPATH or LANG, may need a new interpreter.
_LATE_VARIABLE = re.compile(r"OS_\w+|(?i:\w+_proxy)")

# Ansible's main process loads this file, so every later task of the run inherits the import.
# On macOS, looking up the system's proxy crashes a fork.
_CAN_FORK = sys.platform == "linux" and preload_sdk()


class Action(ActionModule):
    module: ClassVar[Module[Any]]

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # This is a forked worker, in which a search for cycles would copy the parent's pages. The main
        # process is left alone, since it also runs other people's plugins.
        gc.set_threshold(500_000)
        task = self._task
        if not self._runs_here() or task.no_log or "progress_file" in task.args:
            return dict(super().run(tmp, task_vars))
        with followed_file() as path:
            task.args["progress_file"] = path
            try:
                return dict(super().run(tmp, task_vars))
            finally:
                # A retry by `until` gets the same arguments.
                task.args.pop("progress_file", None)

    def _execute_module(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        params = self._params()
        if params is None or not self._fork_will_do(kwargs.get("task_vars") or {}, environment):
            return dict(super()._execute_module(*args, **kwargs))
        perform = partial(self.module.perform, params, check_mode=self._task.check_mode, diff=self._task.diff)
        return call_in_fork(perform, self._loader.get_basedir(), environment)

    def _runs_here(self) -> bool:
        """On the controller, now, and as this user."""
        return self._connection.transport == "local" and not (self._connection.become or self._task.async_val)

    def _fork_will_do(self, task_vars: dict[str, Any], environment: dict[str, Any]) -> bool:
        if not (_CAN_FORK and self._runs_here() and all(map(_LATE_VARIABLE.fullmatch, environment))):
            return False
        host_vars = task_vars["ansible_delegated_vars"][self._task.delegate_to] if self._task.delegate_to else task_vars
        return bool(self._templar.template(host_vars.get("ansible_python_interpreter", "")) == sys.executable)

    def _params(self) -> dict[str, Any] | None:
        """The options as a module gets them. None leaves it to Ansible to convert them, or to word their mistake."""
        aliases = self.module.aliases
        canonical = {alias: name for name, others in aliases.items() for alias in (name, *others)}
        given = {canonical[key]: value for key, value in self._task.args.items() if key in canonical}
        if len(given) < len(self._task.args):
            return None
        try:
            return {**dict.fromkeys(aliases), **json.loads(json.dumps(given))}
        except TypeError:
            return None
