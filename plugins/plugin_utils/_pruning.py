# mypy: allow-untyped-calls
"""Finds a task that runs once for each host or loop item, where each run would prune what another declares."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.mod_args import ModuleArgsParser

from ..module_utils._base.words import some
from ..module_utils._model.spec import Request
from ..module_utils._options.connection import CONNECTION_OPTIONS
from ..module_utils._options.instances import parse
from ..module_utils._options.reading import Options

_WHAT = (
    *("deployment", "state", "name", "instances", "prune", "prune_except", "limit", "batch"),
    *("managed_ports", "managed_security_groups"),
)
_WHERE_KEYWORDS = ("module_defaults", "environment")
Variables = dict[str, Any]


def mutual_pruning(task: Any, templar: Any, task_vars: Variables) -> str | None:
    """What is wrong, if anything. It reads no cloud, so every host is refused before any of them writes."""
    given = {key: task.args[key] for key in _WHAT if key in task.args}
    ours = _request(given)
    if not ours.prune or ours.state != "present" or not task.get_ds():
        return None
    written = ModuleArgsParser(task.get_ds(), task.collections).parse()[1]
    keywords = [source.get(key) for source in _sources(task) for key in _WHERE_KEYWORDS]
    where = [keywords, [written.get(key) for key in CONNECTION_OPTIONS]]

    def evaluate(value: Any, variables: Variables) -> Any:
        result = templar.copy_with_new_env(available_variables=variables).template(value)
        return json.loads(json.dumps(result, default=str))

    def is_elsewhere(variables: Variables) -> bool:
        # A host that --limit hides has run no task, and lacks what tasks set.
        with suppress(AnsibleError):
            return bool(evaluate(where, variables) != evaluate(where, task_vars))
        return False

    for other, variables in _other_runs(task, templar, task_vars):
        # A host for which the options are undefined runs nothing.
        with suppress(AnsibleError):
            options = {key: value for key, value in given.items() if key not in written}
            options |= evaluate({key: written[key] for key in _WHAT if key in written}, variables)
            theirs = _request({k: v for k, v in options.items() if v != variables.get("omit", object())})
            if theirs.mark != ours.mark or theirs.state != "present":
                continue
            lost = sorted({*_pruned(ours, theirs), *_pruned(theirs, ours)})
            if lost and not is_elsewhere(variables):
                return (
                    f"prune: this task also runs for {other}, with another list for deployment {ours.mark.deployment}, "
                    f"so the runs would delete each other's {some(lost)}. Run it once, on localhost, with the whole "
                    "list; limit then chooses the instances to act on"
                )
    return None


def _sources(task: Any) -> list[Mapping[str, Any]]:
    """The task, and the blocks and play around it, as they were written."""
    parts = [task.get_play(), task]
    while parent := getattr(parts[-1], "_parent", None):
        parts.append(parent)
    return [source for part in parts if isinstance(source := part.get_ds(), Mapping)]


def _request(options: Mapping[str, Any]) -> Request:
    return parse(Options(json.loads(json.dumps(options, default=str))))


def _pruned(pruner: Request, other: Request) -> Iterator[str]:
    yield from filter(pruner.prunes, other.declared)
    for kept, wanted in ((pruner.managed_ports, other.managed_ports), (pruner.managed_groups, other.managed_groups)):
        if pruner.prunes_shared and kept is not None:
            yield from {spec.name or "" for spec in wanted or ()} - {spec.name for spec in kept}


def _other_runs(task: Any, templar: Any, task_vars: Variables) -> Iterator[tuple[str, Variables]]:
    if item := task_vars.get("ansible_loop_var"):
        with suppress(AnsibleError):
            looped = templar.template(task.loop) if task.loop else []
            for value in looped if isinstance(looped, list) and task.loop_with in {None, "items", "list"} else ():
                yield "other items of its loop", {**task_vars, item: value}
    manager, play = task.get_variable_manager(), task.get_play()
    # --limit hides hosts from the play, and prune would take their instances all the same.
    for host in manager._inventory.get_hosts(play.hosts, ignore_limits=True, ignore_restrictions=True):
        if host.name != task_vars.get("inventory_hostname"):
            looping = {key: task_vars[key] for key in [item] if key}
            yield f"host {host.name}", {**manager.get_vars(play=play, host=host, task=task), **looping}
