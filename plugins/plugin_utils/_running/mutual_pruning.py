"""Finds hosts, loop items or tasks of one playbook, of which one would prune what another declares."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base.frozen import Frozen
from ...module_utils._base.words import some
from ...module_utils._model.marks import Mark
from ...module_utils._model.resource import noun_of
from ...module_utils._options.connection import CONNECTION_OPTIONS
from ...module_utils._options.guards import DEFAULT_LIMIT
from ...module_utils._options.task import SHARED_OPTIONS, parse
from ...module_utils._planning.request import Guards, Request
from ...module_utils._schema.option import Options
from .._ansible import Json, RunningTask, temporary_file
from .._variables import PLACE_OPTIONS, BadVariable, HostVariables, os_variables

_OF_INSTANCES = ("name", "instances", "limit", "batch", "moved_from")
_DECLARING_OPTIONS = ("deployment", "state", "prune", "prune_except", *_OF_INSTANCES, *SHARED_OPTIONS)
# Those of `with_*` that can be run once more without an effect.
_PURE_LOOKUPS = {"items", "list", "dict", "sequence", "nested", "together", "subelements", "indexed_items", "fileglob"}

# Returns what the named options of the module would be, if the task ran with these variables.
OptionReader = Callable[[HostVariables, Collection[str]], Json]


class DeclaredNames(Frozen):
    """The names that one run of instance_with_ports declares, as plain data that a later task can read."""

    deployment: str
    is_present: bool
    prune: bool
    is_capped: bool
    instances: list[str]
    spared: list[str]
    limit: list[str] | None
    # By kind, for the lists that are given.
    shared: dict[str, list[str]]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> DeclaredNames:
        given = {key: options[key] for key in _DECLARING_OPTIONS if key in options}
        request = parse(Options(json.loads(json.dumps(given, default=str, skipkeys=True))))
        lists: dict[str, Any] = {
            "ports": request.managed_ports and [port for port in request.managed_ports if not port.part_of],
            "groups": request.managed_groups,
            **{noun_of(option.removeprefix("managed_")): entries for option, entries in request.shared.items()},
            **{f"subnets of {network.name}": network.subnets for network in request.managed_networks or ()},
        }
        return cls(
            deployment=request.mark.deployment,
            is_present=request.state == "present",
            prune=request.prune,
            is_capped=is_capped(options),
            instances=sorted(request.declared),
            spared=sorted(request.spared),
            limit=None if request.guards.limit is None else list(request.guards.limit),
            shared={kind: [spec.name or "" for spec in specs] for kind, specs in lists.items() if specs is not None},
        )

    def prunes(self, other: DeclaredNames) -> set[str]:
        """Return the names of the other run that this one would prune, by the module's own rules."""
        request = Request(
            Mark(self.deployment),
            prune=self.prune,
            declared=frozenset(self.instances),
            spared=frozenset(self.spared),
            guards=Guards(limit=None if self.limit is None else tuple(self.limit)),
        )
        lost = set(filter(request.prunes, other.instances))
        for kind, kept in self.shared.items() if request.prunes_shared else ():
            lost |= {*other.shared.get(kind, ())} - {*kept}
        return lost

    def is_part_of(self, other: DeclaredNames) -> bool:
        return {*self.instances} <= {*other.instances} and all(
            {*names} <= {*other.shared.get(kind, names)} for kind, names in self.shared.items()
        )


def is_capped(options: Mapping[str, Any]) -> bool:
    """Whether the user has said how much may be destroyed."""
    cap = options.get("max_deletions")
    return options.get("approved_plan") is not None or (cap is not None and str(cap).strip().lower() != DEFAULT_LIMIT)


def unless_runs_conflict(task: RunningTask, options: Json, read: OptionReader, run: Callable[[], Json]) -> Json:
    """Run instance_with_ports, or refuse to. No cloud is read, so every host is refused before any of them writes."""
    if task.play.is_the_whole_run:
        return run()  # spares parsing a long list twice
    ours = DeclaredNames.of(options)
    place = [os_variables(task.environment()), *map(options.get, PLACE_OPTIONS)]
    history = temporary_file("declared", [ours.deployment, task.check_mode, place])
    if ours.is_present and (conflict := _with_other_runs(task, ours, read) or _with_earlier_tasks(history, ours)):
        return {"failed": True, "changed": False, "refused": True, "msg": conflict}
    result = run()
    if result.get("refused"):
        return result
    if ours.is_present:
        # In one write, since the task's other hosts append too.
        with history.open("ab", buffering=0) as file:
            file.write(json.dumps(vars(ours)).encode() + b"\n")
    else:
        history.unlink(missing_ok=True)
    return result


def _with_earlier_tasks(history: Path, ours: DeclaredNames) -> str | None:
    lost = set[str]()
    for line in dict.fromkeys(history.read_text().splitlines()) if history.exists() else ():
        earlier = DeclaredNames(**json.loads(line))
        # To declare less than before is to scale down.
        lost |= set() if ours.is_capped or ours.is_part_of(earlier) else ours.prunes(earlier)
        lost |= set() if earlier.is_capped else earlier.prunes(ours)
    if not lost:
        return None
    return (
        f"prune: an earlier task of this playbook has another list for deployment {ours.deployment}, so each run "
        f"of the playbook would delete {some(sorted(lost))}. Give one task the whole list, or give each its own "
        "deployment. If it is meant, give the task that prunes max_deletions"
    )


def _with_other_runs(task: RunningTask, ours: DeclaredNames, read: OptionReader) -> str | None:
    for label, variables in _other_runs(task) if ours.prune else ():
        other = HostVariables(task, variables)
        # A host for which the options are undefined runs nothing.
        with suppress(BadVariable):
            theirs = DeclaredNames.of(read(other, _DECLARING_OPTIONS))
            if theirs.deployment != ours.deployment or not theirs.is_present:
                continue
            lost = sorted(ours.prunes(theirs) | theirs.prunes(ours))
            if lost and not _is_in_another_cloud(task, other, read):
                return (
                    f"prune: this task also runs for {label}, with another list for deployment {ours.deployment}, "
                    f"so the runs would delete each other's {some(lost)}. Run it once, on localhost, with the whole "
                    "list; limit then chooses the instances to act on"
                )
    return None


def _is_in_another_cloud(task: RunningTask, other: HostVariables, read: OptionReader) -> bool:
    keywords = [task.written_keyword("module_defaults"), task.written_keyword("environment")]
    # A host that --limit hides has run no task, and lacks what tasks set.
    with suppress(BadVariable):
        hosts = (HostVariables(task, task.variables), other)
        ours, theirs = ([host.evaluate("keywords", keywords), read(host, CONNECTION_OPTIONS)] for host in hosts)
        return ours != theirs
    return False


def _other_runs(task: RunningTask) -> Iterator[tuple[str, Json]]:
    """Yield words for each other loop item and host for which the task runs, with the variables that it has there."""
    own, looping = task.variables, Json()
    for loop in task.loops():
        item, index = loop.loop_control.loop_var or "item", loop.loop_control.index_var
        looping |= {key: own[key] for key in (item, index) if key in own}
        with suppress(AnsibleError):
            for number, value in enumerate(_items(task, loop)):
                yield "other items of its loop", {**own, item: value, **({index: number} if index else {})}
    # --limit hides hosts from the play, and prune would take their instances all the same.
    for host in task.play.hosts_without_limit():
        if host != own["inventory_hostname"]:
            yield f"host {host}", {**task.play.variables_of(host), **looping}


def _items(task: RunningTask, loop: Any) -> list[Any]:
    items = task.templater(task.variables)(loop.loop)
    if loop.loop_with in _PURE_LOOKUPS:
        return task.lookup(loop.loop_with, items if isinstance(items, list) else [items])
    return items if isinstance(items, list) and not loop.loop_with else []
