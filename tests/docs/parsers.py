"""The plugins' real option parsers, with no cloud behind them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import yaml

from .sources import PREFIX, Json, documented


def _import(name: str) -> ModuleType:
    return importlib.import_module(f"ansible_collections.{PREFIX}plugins.{name}")


Options = _import("module_utils._options.reading").Options
INSTANCE_OPTIONS = _import("module_utils._options.instances").INSTANCE_OPTIONS
read_guards = _import("module_utils._options.guards").read_guards
_calls = _import("plugin_utils._play.calls")
SHARED, FALLBACKS = _calls.SHARED, _calls.FALLBACKS
_connection = _import("module_utils._options.connection")


@dataclass(frozen=True)
class Parser:
    # What is accepted although `read` does not ask for it.
    names: frozenset[str]
    read: Callable[[Any], object]

    def problems(self, values: Json) -> list[str]:
        canonical = {alias: name for name, aliases in _connection.CONNECTION_OPTIONS.items() for alias in aliases}
        options = Options({canonical.get(key, key): value for key, value in values.items()})
        self.read(options)
        options.known.update(self.names)
        options.refuse_unknown()
        return list(options.problems)


@cache
def module_parser(name: str) -> Parser:
    module = _import(f"modules.{name}").MODULE
    return Parser(
        frozenset(module.aliases), lambda options: (_connection.read_connection(options), module.parse(options))
    )


@cache
def inventory_parser() -> Parser:
    ansible_fragments = (
        importlib.import_module("ansible.plugins.doc_fragments." + name.removeprefix("ansible.builtin."))
        for name in documented("inventory")["instances"].fragments
        if not name.startswith(PREFIX)
    )
    options = (yaml.safe_load(source.ModuleDocFragment.DOCUMENTATION)["options"] for source in ansible_fragments)
    return Parser(frozenset({"plugin"}.union(*options)), _import("plugin_utils._source").read_source)
