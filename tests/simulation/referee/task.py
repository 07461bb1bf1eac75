"""What a run was asked to do, read from its arguments."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from tests.lab.api import Record

from .marks import SHARED, mark

INSTANCE, CLEANUP = "instance_with_ports", "orphan_port_cleanup"


class Task:
    def __init__(self, module: str, arguments: Mapping[str, Any]) -> None:
        self.arguments = arguments
        self.cleans = module == CLEANUP
        self.tears_down = arguments.get("state") == "absent"
        self.provisions = not (self.cleans or self.tears_down)

    @property
    def listed(self) -> list[Record]:
        names = [self.arguments["name"]] if self.arguments.get("name") else []
        return entries(self.arguments.get("instances", names), "name")

    def with_options(self, listed: list[Record]) -> dict[str, Record]:
        """Each with the task's options as its defaults. Blank text says nothing, and `blank` names those options."""
        return {
            entry["name"]: {option: value for option, value in (*self.arguments.items(), *entry.items()) if value != ""}
            | {"blank": {option for option, value in {**self.arguments, **entry}.items() if value == ""}}
            for entry in listed
        }

    @cached_property
    def instances(self) -> dict[str, Record]:
        return self.with_options(self.listed)

    @cached_property
    def marks(self) -> set[str]:
        """With those of the instances that it moves."""
        sources = (declared["moved_from"] for declared in self.instances.values() if "moved_from" in declared)
        return set(map(mark, (*self.instances, *(sources if self.provisions else ()))))

    def removes(self, owner: str) -> bool:
        """Whether it was told to remove this instance."""
        if self.cleans or not owner.startswith(mark("")):
            return False
        if self.tears_down:
            return owner in self.marks or not self.instances
        return bool(self.arguments.get("prune")) and owner not in self.marks

    def replaces(self, owner: str) -> bool:
        return self.arguments.get("on_drift") == "replace" and owner in self.marks

    def may_touch(self, owner: str) -> bool:
        is_swept = self.cleans and not self.instances and owner.startswith(mark(""))
        return owner == SHARED or owner in self.marks or is_swept or self.removes(owner)


def entries(given: Any, key: str) -> list[Record]:
    """A list option, in which text is short for one key."""
    return [{key: entry} if isinstance(entry, str) else entry for entry in given or ()]


def ports_of(declared: Record) -> list[Record]:
    """An instance's ports, with its own `floating_ip` on the primary one."""
    ports = entries(declared["ports"], "network")
    primary = next((number for number, port in enumerate(ports) if port.get("primary")), 0)
    address = {"floating_ip": declared["floating_ip"]} if "floating_ip" in declared else {}
    return [port | address if number == primary else port for number, port in enumerate(ports)]
