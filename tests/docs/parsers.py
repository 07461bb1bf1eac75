"""The plugins' real option parsers, with no cloud behind them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import yaml

from plugins.module_utils._options.connection import ALIASES, read_connection
from plugins.module_utils._schema.option import Options
from plugins.plugin_utils._inventory_source import read_source

from .sources import PREFIX, Json, documented


@dataclass(frozen=True)
class Parser:
    names: frozenset[str]
    read: Callable[[Options], object]

    def problems(self, values: Json) -> list[str]:
        options = Options({ALIASES.get(key, key): value for key, value in values.items()})
        self.read(options)
        options.refuse_unknown(self.names)
        return list(options.problems)


@cache
def module_parser(name: str) -> Parser:
    module = importlib.import_module(f"plugins.modules.{name}").MODULE
    return Parser(frozenset(module.all_options), lambda options: (read_connection(options), module.parse(options)))


@cache
def _read_inventory(options: Options) -> object:
    options.values = {"plugin": PREFIX + "instances", **options.values}
    return read_source(options)


def inventory_parser() -> Parser:
    inventory = documented("inventory")["instances"]
    ansible_fragments = (
        importlib.import_module("ansible.plugins.doc_fragments." + name.removeprefix("ansible.builtin."))
        for name in inventory.fragments
        if not name.startswith(PREFIX)
    )
    options = (yaml.safe_load(source.ModuleDocFragment.DOCUMENTATION)["options"] for source in ansible_fragments)
    return Parser(frozenset(inventory.options).union(*options), _read_inventory)
