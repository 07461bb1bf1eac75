"""The driver of all roles. A task of a role names a step, which reads variables and runs modules through the driver.

The steps are in the private action plugins, one for each family of roles, so that a run loads only what it needs.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from ...module_utils._base.errors import bulleted
from ...module_utils._options.connection import CONNECTION_OPTIONS
from ...modules import orphan_port_cleanup
from .._ansible import Json, RunningTask, TaskAction, temporary_file
from .._running.start import run_module
from .._variables import COLLECTION, BadVariable, HostVariables, os_variables, plain
from .findings import Findings, Refusal, TaskFailure
from .inputs import check_inputs
from .names import refuse_oversized
from .printing import readable, show
from .spelling import as_variables


class RoleDriver:
    """What a step of a role works with: the task, its host's variables, the modules, and what was found wrong."""

    def __init__(self, task: RunningTask) -> None:
        self.task = task
        # Tasks that several roles share are told by a variable, since a template would cost each its compilation.
        self.role: str = task.args.get("role") or task.variables["__portkeeper_role"]
        self.host = HostVariables(task, task.variables)
        self.findings = Findings(names_hosts=self.role.endswith("_hosts"))
        self.module_warnings: list[Any] = []

    def check_variables(self) -> None:
        """Note the mistakes in the host's variables, for a role that acts for each host by itself."""
        refuse_oversized(self.host.raw)
        check_inputs(self.role, self.task, [self.host], self.findings)

    def refuse_errors(self) -> None:
        if errors := self.findings.errors.messages():
            raise Refusal(bulleted(errors))

    def connection(self) -> Json:
        """Return the connection options that the host's variables give, over the play's module_defaults."""
        return self.host.settings(CONNECTION_OPTIONS.keys() - {"wait"})

    def run(
        self,
        module: ModuleType,
        options: Json,
        cloud: Mapping[str, str] | None = None,
        predicts: bool = False,
        cleanup: Callable[[Json], Json] | None = None,
    ) -> Json:
        """Run a module. `cloud` replaces the task's OS_ variables, which are those of the host that it runs for.

        `cleanup` makes the options for `clean_up` of the result. After a success that may be done at once, on the same
        login, and its result is then under FOLLOWED.
        """
        task, environment = self.task, self.task.environment()
        if cloud is not None:
            replaced = os_variables(environment)
            environment = {key: value for key, value in environment.items() if key not in replaced} | {**cloud}
        name = COLLECTION + module.__name__.rpartition(".")[2]
        nested = task.for_module(name, options, environment, check_mode=predicts or task.check_mode)
        nested.diff = bool(task.variables.get("ansible_diff_mode"))

        def following(result: Json) -> Json | None:
            return cleanup(result) if cleanup and not result.get("failed") else None

        then = (orphan_port_cleanup.MODULE, following) if cleanup and not nested.check_mode else None
        result = run_module(nested, module.MODULE, then)
        self.module_warnings += result.pop("warnings", ())
        # The role prints the text itself, once.
        if text := result.get("diff", {}).get("prepared"):
            result["plan_text"] = text
        return result

    def clean_up(self, options: Json, cloud: Mapping[str, str] | None = None, done: Json | None = None) -> Json:
        """Run the cleanup that follows a provision or a teardown, unless `done` is its result already."""
        earlier = len(self.module_warnings)
        result = done or self.run(orphan_port_cleanup, options, cloud)
        warnings = [*self.module_warnings[earlier:], *result.pop("warnings", ())]
        # Its `approved` is the role's own doing.
        self.module_warnings[earlier:] = [warning for warning in warnings if "approved: " not in str(warning)]
        return {key: value for key, value in result.items() if key != "diff"}

    def hand_on(self, result: Json) -> None:
        """Keep a module's result for a later step. Reading a large one from a variable takes Ansible long."""
        self._result_file.write_text(json.dumps(result, default=str))

    def handed_on(self, variable: str) -> Json:
        """Return that result, once. If its task did not get so far, return what Ansible has registered."""
        if not self._result_file.exists():
            return dict(plain(self.task.variables.get(variable, {})))
        result = json.loads(self._result_file.read_text())
        self._result_file.unlink()
        return dict(result)

    @property
    def _result_file(self) -> Path:
        return temporary_file("result", [self.task.play.id, self.host.name])

    def as_spelt(self, result: Json) -> Json:
        """Return a module's result, with the options in its error named as the role's variables."""
        return result | {"msg": as_variables(result["msg"], self.role, self.host)} if result.get("msg") else result

    def show(self, parts: Iterable[str | None]) -> None:
        show(self.task, parts)


Step = Callable[[RoleDriver], Json | None]


def check(driver: RoleDriver) -> None:
    """The first step of a role: refuse mistakes in the variables."""
    driver.check_variables()
    driver.refuse_errors()


def sealed(values: Json) -> Json:
    """Ansible copies each list of a result several times, but no tuple. JSON has both alike."""
    return {
        key: sealed(value) if isinstance(value, dict) else tuple(value) if isinstance(value, list) else value
        for key, value in values.items()
    }


def stats(**values: object) -> Json:
    """Return the part of a result that does what set_stats does, without evaluating each value as a template."""
    data = sealed({f"portkeeper_result_{name}": value for name, value in values.items()})
    return {"ansible_stats": {"data": data, "per_host": False, "aggregate": False}}


def run_step(task: RunningTask, steps: Sequence[Step]) -> Json:
    """Run the function that the task's argument `step` names."""
    [step] = (step for step in steps if step.__name__ == task.args["step"])
    driver = RoleDriver(task)
    try:
        result = step(driver) or {}
    except BadVariable as cause:
        raise readable(task, Refusal(str(cause))) from None
    except TaskFailure as failure:
        raise readable(task, failure) from None
    warnings = [*driver.findings.warnings.messages(), *driver.module_warnings]
    return {"changed": False, **result, **({"warnings": warnings} if warnings else {})}


class RoleAction(TaskAction):
    """The private action plugin of a role."""

    steps: ClassVar[Sequence[Step]]

    def perform(self, task: RunningTask) -> Json:
        return run_step(task, self.steps)
