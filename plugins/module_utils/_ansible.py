"""The only code that knows AnsibleModule."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from ansible.module_utils.basic import AnsibleModule

from ._budget import stop_on_signals, time_budget
from ._cloud.client import Cloud
from ._cloud.login import CONNECTION_OPTIONS, read_connection
from ._errors import PortkeeperError
from ._inputs import Options, text
from ._progress import Progress

Request = TypeVar("Request")


@dataclass
class Report:
    """How a task ended. With an `error` it fails, and still returns its values."""

    values: dict[str, Any] = field(default_factory=dict)
    changed: bool = False
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    diff: dict[str, Any] | None = None


@dataclass(frozen=True)
class Task:
    cloud: Cloud
    check_mode: bool
    progress: Progress


class _Module(AnsibleModule):
    """Never echoes its arguments. Secrets may sit anywhere in them, even inside text, where no_log cannot reach."""

    def log(self, *_args: Any, **_kwargs: Any) -> None:
        pass

    def fail_json(self, msg: str, **kwargs: Any) -> NoReturn:
        super().fail_json(msg=msg, invocation={}, **kwargs)
        raise AssertionError


def run_module(
    option_names: Iterable[str], parse: Callable[[Options], Request], work: Callable[[Task, Request], Report]
) -> None:
    """Parse, connect, work and exit.

    Options reach `parse` raw: Ansible's own conversion stops at the first mistake, refuses the "" of an open survey
    question, and turns a MAC that YAML misread into a plausible string.
    """
    # Nearly all that a task allocates lives until it ends, so searching it for cycles, now or on exit, is wasted.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    aliases = {**dict.fromkeys((*option_names, "progress_file"), ()), **CONNECTION_OPTIONS}
    module = _Module(  # type: ignore[no-untyped-call]
        argument_spec={name: {"type": "raw", "aliases": list(others)} for name, others in aliases.items()},
        supports_check_mode=True,
    )
    stop_on_signals()
    try:
        options = Options(module.params)
        connection, request = read_connection(options), parse(options)
        progress = Progress(options.get("progress_file", lambda path: text(path, 4096)))
        options.raise_problems()
        with time_budget(connection.timeout):
            report = work(Task(Cloud(connection, read_only=module.check_mode), module.check_mode, progress), request)
    except PortkeeperError as error:
        report = Report(error=str(error))

    for warning in report.warnings:
        module.warn(warning)
    result = {**report.values, "changed": report.changed}
    if report.diff and module._diff:
        result["diff"] = report.diff
    if report.error:
        module.fail_json(msg=report.error, **result)
    module.exit_json(invocation={}, **result)
