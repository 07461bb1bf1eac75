# mypy: allow-untyped-calls
"""Finds hosts, loop items or tasks of one playbook, of which one would prune what another declares."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing.mod_args import ModuleArgsParser
from ansible.playbook.task import Task
from ansible.plugins.loader import lookup_loader

from ..module_utils._base.words import some
from ..module_utils._model.resource import noun_of
from ..module_utils._options.connection import CONNECTION_OPTIONS
from ..module_utils._options.guards import DEFAULT_LIMIT
from ..module_utils._options.task import SHARED_OPTIONS, parse
from ..module_utils._planning.request import Guards
from ..module_utils._schema.reading import Options

_WHAT = (
    "deployment",
    "state",
    "name",
    "instances",
    "prune",
    "prune_except",
    "limit",
    "batch",
    "moved_from",
    *SHARED_OPTIONS,
)
_WHERE = ("cloud", "auth", "auth_type", "region_name")
_WHERE_KEYWORDS = ("module_defaults", "environment")
# Those of `with_*` that can be run once more without an effect.
_PURE_LOOKUPS = {"items", "list", "dict", "sequence", "nested", "together", "subelements", "indexed_items", "fileglob"}
Variables = dict[str, Any]


@dataclass(frozen=True)
class Declared:
    """The names that one run declares, and what its prune takes."""

    deployment: str
    is_present: bool
    prune: bool
    instances: list[str]
    spared: list[str]
    limit: list[str] | None
    # By kind, for the lists that are given.
    shared: dict[str, list[str]]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Declared:
        given = {key: options[key] for key in _WHAT if key in options}
        request = parse(Options(json.loads(json.dumps(given, default=str, skipkeys=True))))
        lists: dict[str, Any] = {
            "ports": request.managed_ports,
            "groups": request.managed_groups,
            **{noun_of(option.removeprefix("managed_")): entries for option, entries in request.shared.items()},
            **{f"subnets of {network.name}": network.subnets for network in request.managed_networks or ()},
        }
        return cls(
            deployment=request.mark.deployment,
            is_present=request.state == "present",
            prune=request.prune,
            instances=sorted(request.declared),
            spared=sorted(request.spared),
            limit=None if request.guards.limit is None else list(request.guards.limit),
            shared={kind: [spec.name or "" for spec in specs] for kind, specs in lists.items() if specs is not None},
        )

    def prunes(self, other: Declared) -> set[str]:
        if not self.prune:
            return set()
        guards = Guards(limit=None if self.limit is None else tuple(self.limit))
        lost = set(
            filter(guards.allows, {*other.instances} - {*self.instances, *self.spared} if self.instances else ())
        )
        for kind, kept in self.shared.items() if self.limit is None else ():
            lost |= {*other.shared.get(kind, ())} - {*kept}
        return lost

    def is_part_of(self, other: Declared) -> bool:
        theirs = other.shared
        return {*self.instances} <= {*other.instances} and all(
            {*names} <= {*theirs.get(kind, names)} for kind, names in self.shared.items()
        )


def is_capped(options: Mapping[str, Any]) -> bool:
    """Whether the user has said how much may be destroyed."""
    cap = options.get("max_deletions")
    return options.get("approved_plan") is not None or (cap is not None and str(cap).strip().lower() != DEFAULT_LIMIT)


class EarlierTasks:
    """What this playbook has declared so far for a task's deployment. Ansible removes the file when it ends."""

    def __init__(self, task: Any, environment: Mapping[str, Any]) -> None:
        self._ours, self._is_capped = Declared.of(task.args), is_capped(task.args)
        cloud = {name: value for name, value in environment.items() if name.startswith("OS_")}
        key = [self._ours.deployment, bool(task.check_mode), cloud, *map(task.args.get, _WHERE)]
        name = (
            "portkeeper-declared-" + hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).hexdigest()
        )
        self._path = Path(constants.DEFAULT_LOCAL_TMP, name)  # type: ignore[attr-defined]

    def conflict(self) -> str | None:
        """Such a playbook would destroy and make the same resources in each of its runs."""
        ours, lost = self._ours, set[str]()
        for line in dict.fromkeys(self._path.read_text().splitlines()) if self._path.exists() else ():
            is_earlier_capped, values = json.loads(line)
            earlier = Declared(**values)
            # To declare less than before is to scale down.
            lost |= set() if self._is_capped or ours.is_part_of(earlier) else ours.prunes(earlier)
            lost |= set() if is_earlier_capped else earlier.prunes(ours)
        if not (lost and ours.is_present):
            return None
        return (
            f"prune: an earlier task of this playbook has another list for deployment {ours.deployment}, so each run "
            f"of the playbook would delete {some(sorted(lost))}. Give one task the whole list, or give each its own "
            "deployment. If it is meant, give the task that prunes max_deletions"
        )

    def record(self) -> None:
        if not self._ours.is_present:
            self._path.unlink(missing_ok=True)
            return
        # In one write, since the task's other hosts append too.
        with self._path.open("ab", buffering=0) as file:
            file.write(json.dumps([self._is_capped, vars(self._ours)]).encode() + b"\n")


def mutual_pruning(task: Any, templar: Any, task_vars: Variables) -> str | None:
    """What is wrong, if anything. It reads no cloud, so every host is refused before any of them writes."""
    given = {key: task.args[key] for key in _WHAT if key in task.args}
    ours = Declared.of(given)
    if not (ours.prune and ours.is_present) or not task.get_ds():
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
            theirs = Declared.of({k: v for k, v in options.items() if v != variables.get("omit", object())})
            if theirs.deployment != ours.deployment or not theirs.is_present:
                continue
            lost = sorted(ours.prunes(theirs) | theirs.prunes(ours))
            if lost and not is_elsewhere(variables):
                return (
                    f"prune: this task also runs for {other}, with another list for deployment {ours.deployment}, "
                    f"so the runs would delete each other's {some(lost)}. Run it once, on localhost, with the whole "
                    "list; limit then chooses the instances to act on"
                )
    return None


def _parents(task: Any) -> Iterator[Any]:
    """The task, and the blocks and includes around it."""
    while task:
        yield task
        task = getattr(task, "_parent", None)


def _sources(task: Any) -> list[Mapping[str, Any]]:
    """The task, and the blocks and play around it, as they were written."""
    return [source for part in (task.get_play(), *_parents(task)) if isinstance(source := part.get_ds(), Mapping)]


def _other_runs(task: Any, templar: Any, task_vars: Variables) -> Iterator[tuple[str, Variables]]:
    looping: Variables = {}
    for part in (part for part in _parents(task) if isinstance(part, Task) and part.loop is not None):
        item, index = part.loop_control.loop_var or "item", part.loop_control.index_var
        looping |= {key: task_vars[key] for key in (item, index) if key in task_vars}
        with suppress(AnsibleError):
            for number, value in enumerate(_items(part, templar, task_vars)):
                yield "other items of its loop", {**task_vars, item: value, **({index: number} if index else {})}
    manager, play = task.get_variable_manager(), task.get_play()
    # --limit hides hosts from the play, and prune would take their instances all the same.
    for host in manager._inventory.get_hosts(play.hosts, ignore_limits=True, ignore_restrictions=True):
        if host.name != task_vars.get("inventory_hostname"):
            yield f"host {host.name}", {**manager.get_vars(play=play, host=host, task=task), **looping}


def _items(task: Any, templar: Any, task_vars: Variables) -> list[Any]:
    items = templar.template(task.loop)
    if task.loop_with in _PURE_LOOKUPS:
        lookup = lookup_loader.get(task.loop_with, loader=task.get_loader(), templar=templar)
        return list(lookup.run(terms=items if isinstance(items, list) else [items], variables=task_vars))
    return items if isinstance(items, list) and not task.loop_with else []
