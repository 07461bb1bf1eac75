# mypy: allow-untyped-calls
"""Runs the modules from within a role's private action, so that no option passes through a variable."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from ...modules import instance_with_ports, orphan_port_cleanup
from .._action import Action
from .._interruption import at_work
from .._role_inputs import COLLECTION
from .host import Json, of_the_cloud


class _Nested(Action):
    environment: Mapping[str, Any]

    def _compute_environment_string(self, raw_environment_out: Json | None = None) -> str:
        """Setting the task's keyword would only add to what it inherits."""
        if raw_environment_out is not None:
            raw_environment_out.update(self.environment)
        return str(self._connection._shell.env_prefix(**self.environment))


class _Instances(_Nested):
    module = instance_with_ports.MODULE


class _Cleanup(_Nested):
    module = orphan_port_cleanup.MODULE


class Modules:
    def __init__(self, caller: Any, task_vars: Json) -> None:
        self._caller, self._task_vars = caller, task_vars
        self.check_mode = bool(caller._task.check_mode)
        self.warnings: list[Any] = []

    def instances(self, arguments: Json, environment: Mapping[str, str], *, predicts: bool, warns: bool = True) -> Json:
        may_roll_back = not predicts and arguments.get("state") != "absent"
        with at_work() if may_roll_back else nullcontext():
            result = self._run(_Instances, "instance_with_ports", arguments, environment, predicts)
        return self._noting_warnings(result) if warns else result

    def cleanup(self, arguments: Json, environment: Mapping[str, str]) -> Json:
        return self._noting_warnings(
            self._run(_Cleanup, "orphan_port_cleanup", arguments, environment, self.check_mode)
        )

    def _run(self, kind: type[_Nested], name: str, arguments: Json, cloud: Mapping[str, str], predicts: bool) -> Json:
        caller, inherited = self._caller, dict[str, Any]()
        caller._compute_environment_string(inherited)
        task = caller._task.copy()
        task.action, task.args, task.check_mode, task.diff = COLLECTION + name, dict(arguments), predicts, False
        action = kind(
            task, caller._connection, caller._play_context, caller._loader, caller._templar, caller._shared_loader_obj
        )
        # The task has the environment of the batch's first host, which may be in another cloud.
        action.environment = {key: value for key, value in inherited.items() if key not in of_the_cloud(inherited)} | {
            **cloud
        }
        return action.run(task_vars=self._task_vars)

    def _noting_warnings(self, result: Json) -> Json:
        self.warnings += [warning for warning in result.get("warnings", ()) if warning not in self.warnings]
        return result
