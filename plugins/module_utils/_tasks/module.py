"""The only code that knows AnsibleModule."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Callable, Mapping
from typing import Any, Generic, NoReturn, TypeVar

from ansible.module_utils.basic import AnsibleModule

from .._base.budget import stop_on_signals, time_budget
from .._base.errors import InputError, PortkeeperError, bulleted
from .._base.frozen import Frozen
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._model.result import Report
from .._options.connection import CONNECTION_OPTIONS, PROGRESS_FILE, read_connection
from .._schema.option import Declarations, Options, declare, refuse_unwieldy, unknown_option

Request = TypeVar("Request")


class Task(Frozen):
    cloud: Cloud
    check_mode: bool
    progress: Progress
    # Whether a role's cleanup comes next, on the same client.
    is_followed: bool = False


class _QuietModule(AnsibleModule):
    """Never echoes its arguments. Secrets may sit anywhere in them, even inside text, where no_log cannot reach."""

    def __init__(self, declared: Declarations) -> None:
        self._known = {name: option for option in declared.values() for name in (option.name, *option.aliases)}
        spec = {name: {"type": "raw", "aliases": list(option.aliases)} for name, option in declared.items()}
        super().__init__(argument_spec=spec, supports_check_mode=True)  # type: ignore[no-untyped-call]

    def log(self, *_args: Any, **_kwargs: Any) -> None:
        pass

    def fail_json(self, msg: str, **kwargs: Any) -> NoReturn:
        # Ansible's own words list every option, and suggest none.
        if unknown := [key for key in self.params if key not in self._known and not key.startswith("_ansible_")]:
            offered = {name: option for name, option in self._known.items() if option is not PROGRESS_FILE}
            msg = bulleted(f"{key}: {unknown_option(key, offered)}" for key in unknown)
        super().fail_json(msg=msg, invocation={}, **kwargs)
        raise AssertionError


class Module(Frozen, Generic[Request]):
    """Options reach `parse` raw: Ansible's own conversion stops at the first mistake, refuses the "" of an open survey
    question, and turns a MAC that YAML misread into a plausible string.
    """

    options: Declarations
    parse: Callable[[Options], Request]
    work: Callable[[Task, Request], Report]

    @property
    def all_options(self) -> Declarations:
        """Its own, and those that every module takes, so that one entry of module_defaults serves them all."""
        return {**self.options, **declare(PROGRESS_FILE), **CONNECTION_OPTIONS}

    def perform(
        self,
        params: Mapping[str, Any],
        *,
        check_mode: bool,
        diff: bool,
        clouds: list[Cloud] | None = None,
        is_followed: bool = False,
    ) -> dict[str, Any]:
        """Parse, connect and work, in a process that is the task's own. Return the task's result.

        `clouds` keeps the client for a further module with the same connection.
        """
        clouds = [] if clouds is None else clouds
        # Nearly all that a task allocates lives until it ends, so searching it for cycles is wasted.
        gc.set_threshold(500_000)
        stop_on_signals()
        options = Options(params)
        try:
            refuse_unwieldy(params)
            connection, request = read_connection(options), self.parse(options)
            progress = Progress(options.read(PROGRESS_FILE))
            options.raise_problems()
            with time_budget(connection.timeout):
                clouds[:] = clouds or [Cloud(connection, read_only=check_mode)]
                report = self.work(Task(clouds[0], check_mode, progress, is_followed), request)
        except PortkeeperError as error:
            report = Report({"refused": isinstance(error, InputError)}, error=str(error))
        report.warnings = list(dict.fromkeys(report.warnings))
        if not diff:
            report.diff = None
        optional = {"failed": bool(report.error), "msg": report.error, "warnings": report.warnings, "diff": report.diff}
        return {**report.values, "changed": report.changed, **{key: value for key, value in optional.items() if value}}

    def main(self) -> None:
        atexit.register(gc.freeze)  # spares the last search for cycles
        module = _QuietModule(self.all_options)
        result = self.perform(module.params, check_mode=module.check_mode, diff=module._diff)
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        if result.pop("failed", False):
            module.fail_json(**result)
        module.exit_json(invocation={}, **result)
