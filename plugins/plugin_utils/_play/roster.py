# mypy: allow-untyped-calls
"""The hosts of the inventory, the play and the batch, and which of them can declare an instance."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.inventory.manager import IGNORED, InventoryManager
from ansible.utils.path import unfrackpath

from .._hosts import SOURCE_ENDINGS, host_name
from .host import BadVariable, Host, Keywords

# Registered by the include with which a role begins, and overwritten by the task that reads it, with TAKEN.
_TURN = "__portkeeper_turn"
TAKEN = "turn_is_taken"
_DEFAULT_SOURCE = "/etc/ansible/hosts"


class Roster:
    def __init__(self, task: Any, templar: Any, task_vars: Mapping[str, Any]) -> None:
        self.task, self._templar, self._play = task, templar, task.get_play()
        self._manager = task.get_variable_manager()
        self._inventory = self._manager._inventory
        self._hosts: dict[str, Host] = {}
        self.keywords = Keywords.around(task)
        self.batch: list[str] = list(task_vars["ansible_play_batch"])
        # The hosts of the play that have not failed.
        self.alive = set(task_vars["ansible_play_hosts"])
        self.is_limited = bool(task_vars.get("ansible_limit"))

    def __getitem__(self, name: str) -> Host:
        if name not in self._hosts:
            variables = self._manager.get_vars(play=self._play, host=self._inventory.get_host(name), task=self.task)
            self._hosts[name] = Host(name, variables, self.keywords, self._templar)
        return self._hosts[name]

    @cached_property
    def enrolled(self) -> list[str]:
        """The hosts of the batch that have entered the role. A `when` may have kept others out."""
        turns = {name: self[name].variables.get(_TURN) for name in self.batch}
        return [name for name, turn in turns.items() if turn and not any(map(turn.get, ("skipped", "failed", TAKEN)))]

    @cached_property
    def later(self) -> list[str]:
        """The hosts of the batches to come. Under `order: shuffle` that cannot be told, so it is all others."""
        hosts = self._inventory.get_hosts(self._play.hosts, ignore_restrictions=True, order=self._play.order)
        names, batch = [host.name for host in hosts], set(self.batch)
        if self._play.order != "shuffle":
            names = names[max((index for index, name in enumerate(names) if name in batch), default=len(names)) :]
        return [name for name in names if name in self.alive and name not in batch]

    def without_limit(self) -> list[str]:
        hosts = self._inventory.get_hosts(self._play.hosts, ignore_limits=True, ignore_restrictions=True)
        return [host.name for host in hosts]

    def everyone(self) -> list[str]:
        return list(self._inventory.hosts)

    def deployment_of(self, name: str) -> str | None:
        """None unless the host declares an instance."""
        if name in constants.LOCALHOST or not self[name].has("deployment") or not self.is_listed(name):
            return None
        host = self[name]
        deployment = host.deployment()
        if not deployment or host.has("instance_name"):
            return deployment
        if instance := self.laid_over(name):
            # The user's entry only adds variables to a host that is named after its instance.
            return None if name.startswith(host_name(instance)) else deployment
        if name.endswith(f".{deployment}") and any(source.endswith(SOURCE_ENDINGS) for source in self._parsed):
            raise BadVariable(
                "its name is like those that the inventory plugin gives, so it may not be meant as an instance's; "
                "set portkeeper_instance_name, or portkeeper_deployment: false"
            )
        return deployment

    def laid_over(self, name: str) -> Mapping[str, Any] | None:
        """The instance that our inventory plugin or our add_host has put under this name."""
        instance = self._inventory.get_host(name).vars.get("portkeeper")
        return instance if isinstance(instance, Mapping) and {"name", "deployment"} <= instance.keys() else None

    def is_listed(self, name: str) -> bool:
        """Whether anything but our inventory plugin and our add_host has supplied the host."""
        if not self.laid_over(name):
            return True
        first = self._inventory.get_host(name).vars.get("inventory_file")
        return bool(first) and (not first.endswith(SOURCE_ENDINGS) or name in self._listed_after_the_plugin)

    @property
    def _parsed(self) -> list[str]:
        return [source for source in self._inventory._inventory.processed_sources if source]

    @cached_property
    def _listed_after_the_plugin(self) -> set[str]:
        """Ansible records only the first source of a host, so the later ones are parsed again, alone."""
        start = next(index for index, source in enumerate(self._parsed) if source.endswith(SOURCE_ENDINGS))
        sources = [source for source in self._parsed[start:] if not source.endswith(SOURCE_ENDINGS)]
        alone = InventoryManager(self.task.get_loader(), parse=False)
        for source in sources:
            if not alone.parse_source(source, cache=True):
                raise BadVariable(f"it cannot be told whether {source} lists it; put that before the plugin's file")
        return set(alone.hosts)

    def unparsed_sources(self) -> list[str]:
        given = [source for source in self._inventory._sources if source != _DEFAULT_SOURCE or Path(source).exists()]
        paths = (source if "," in source else unfrackpath(source, follow=False) for source in given if source)
        return [file for path in paths for file in _files(path) if file not in self._parsed]


def _files(source: str) -> Iterator[str]:
    # A list of hosts may be too long for a path, on which Path would raise.
    if not os.path.isdir(source):  # noqa: PTH112
        yield source
        return
    for path in sorted(Path(source).iterdir()):
        if not IGNORED.search(os.fsencode(path.name)):
            yield from _files(str(path))
