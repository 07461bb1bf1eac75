"""Runs one of our modules: shows its progress, and where that changes nothing else, starts it by a fork."""

from __future__ import annotations

import atexit
import gc
import json
import re
import sys
from collections.abc import Callable
from typing import Any, ClassVar

from ...module_utils._cloud.client import Cloud
from ...module_utils._options.connection import ALIASES
from ...module_utils._tasks.module import Module
from .._ansible import Json, RunningTask, TaskAction
from .fork import call_in_fork, preload_sdk
from .progress import progress_file, rollback_notice

# What the SDK reads as it runs. Other variables, such as PYTHONPATH or LANG, may need a new interpreter.
_LATE_VARIABLE = re.compile(r"OS_\w+|(?i:\w+_proxy)")

# Ansible's main process loads this file, so every later task of the run inherits the import.
# On macOS, looking up the system's proxy crashes a fork.
_CAN_FORK = sys.platform == "linux" and preload_sdk()
# Spares that process its last search for cycles, which is slow with so much imported.
atexit.register(gc.freeze)

# A module that may follow another, and what makes its options, or None, of the other's result.
FollowUp = tuple[Module[Any], Callable[[Json], Json | None]]
FOLLOWED = "followed"


class ModuleAction(TaskAction):
    """The action plugin of a module."""

    module: ClassVar[Module[Any]]

    def perform(self, task: RunningTask) -> Json:
        return run_module(task, self.module)


def run_module(task: RunningTask, module: Module[Any], then: FollowUp | None = None) -> Json:
    """Where the module starts by a fork, `then` shares its process and login, and has its result under FOLLOWED."""
    if not task.runs_on_controller:
        return task.execute()
    # Only instance_with_ports has a rollback.
    may_roll_back = "rollback_timeout" in module.options and not task.check_mode and task.args.get("state") != "absent"
    with rollback_notice(may_roll_back):
        if task.no_log or "progress_file" in task.args:
            return _start_here(task, module, then)
        with progress_file() as path:
            task.args["progress_file"] = path
            try:
                return _start_here(task, module, then)
            finally:
                # A retry by `until` gets the same arguments.
                task.args.pop("progress_file", None)


def _start_here(task: RunningTask, module: Module[Any], then: FollowUp | None) -> Json:
    environment, params = task.environment(), _params(task.args, module)
    can_fork = _CAN_FORK and all(map(_LATE_VARIABLE.fullmatch, environment)) and task.interpreter() == sys.executable
    if params is None or not can_fork:
        return task.execute()

    def perform() -> Json:
        clouds: list[Cloud] = []
        result = module.perform(
            params, check_mode=task.check_mode, diff=task.diff, clouds=clouds, is_followed=bool(then)
        )
        if then and (options := then[1](result)) and (following := _params(options, then[0])):
            result[FOLLOWED] = then[0].perform(following, check_mode=task.check_mode, diff=False, clouds=clouds)
        return result

    return call_in_fork(perform, task.loader.get_basedir(), environment)


def _params(args: Json, module: Module[Any]) -> Json | None:
    """Return the options as a module gets them. None leaves it to Ansible to convert them, or to word their mistake."""
    given = {ALIASES.get(key, key): value for key, value in args.items()}
    if len(given) < len(args) or not given.keys() <= module.all_options.keys():
        return None
    try:
        return {**dict.fromkeys(module.all_options), **json.loads(json.dumps(given))}
    except TypeError:
        return None
