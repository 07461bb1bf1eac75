"""Adds up what the hosts of a deployment, and their groups, declare for it to share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from ....module_utils._model.resource import Json
from ....module_utils._options.task import SHARED_OPTIONS
from ....module_utils._options.teardown import shared_entries
from ....module_utils._schema.option import is_blank
from ....module_utils._schema.structures import is_structured, named_items
from ..._variables import PREFIX, BadVariable
from ..vetoes import if_defined
from .play_hosts import PlayHosts

_ADVICE = "define it in one place, or give the two different names"


def with_hidden_entries(play_hosts: PlayHosts, name: str, settings: Json) -> Json:
    """Ansible gives a host one group's value of a variable. Add the entries that its other groups have."""
    host, added = play_hosts[name], {}
    for option in (option for option in SHARED_OPTIONS if settings.get(option) and host.has(option)):
        if hidden := play_hosts.hidden_values(name, PREFIX + option):
            own, others = _entries(option, settings[option]), dict[str, Any]()
            for entry in (e for value in hidden for e in _entries(option, host.evaluate(PREFIX + option, value))):
                key = _name_of(entry)
                if key not in map(_name_of, own) and others.setdefault(key, entry) != entry:
                    raise BadVariable(f"{PREFIX}{option}: two of its groups define {key!r} differently; {_ADVICE}")
            added[option] = [*others.values(), *own] if own else []
    return settings | added


def with_hidden_vetoes(play_hosts: PlayHosts, name: str, vetoes: Json) -> Json:
    """The same for a teardown, which takes every definition that can be evaluated."""
    evaluate, added = partial(play_hosts[name].evaluate, "what is shared"), {}
    for option in vetoes.keys() & SHARED_OPTIONS.keys():
        if hidden := if_defined(play_hosts.hidden_values(name, PREFIX + option), evaluate):
            added[option] = [entry for value in (vetoes[option], *hidden) for entry in shared_entries(value)]
    return vetoes | added


def added_up(by_host: Mapping[str, Json], *, lenient: bool) -> Json:
    """Return each list of what is shared, from all hosts. A teardown is `lenient`, and takes every definition."""
    lists = {}
    for option in SHARED_OPTIONS:
        # Of the hosts that give the same value, the first.
        values: dict[str, tuple[str, Any]] = {}
        for host, own in by_host.items():
            if option in own:
                values.setdefault(json.dumps(own[option], sort_keys=True), (host, own[option]))
        if len(values) == 1:
            [(_, lists[option])] = values.values()
        elif values and lenient:
            lists[option] = [entry for _, value in values.values() for entry in shared_entries(value)]
        elif values:
            lists[option] = _joined(option, values.values())
    return lists


def _joined(option: str, values: Iterable[tuple[str, Any]]) -> list[Any]:
    joined: list[Any] = []
    first: dict[str, tuple[str, Any]] = {}
    for host, value in values:
        if is_blank(value):
            raise BadVariable(
                f"host {host}: {PREFIX}{option}: is empty text, as an unset variable gives; give a list, or []"
            )
        for entry in _entries(option, value):
            other, defined = first.setdefault(_name_of(entry), (host, entry))
            if other == host:
                joined.append(entry)
            elif defined != entry:
                cause = f"hosts {other} and {host} define {_name_of(entry)!r} differently"
                raise BadVariable(f"{PREFIX}{option}: {cause}; {_ADVICE}")
    return joined


def _entries(option: str, value: Any) -> list[Any]:
    try:
        entries = [] if is_blank(value) else named_items(value)
    except ValueError as cause:
        raise BadVariable(f"{PREFIX}{option}: {cause}") from None
    return [entry if is_structured(entry) else {"name": entry} for entry in entries]


def _name_of(entry: Any) -> str:
    return str(entry.get("name", entry) if isinstance(entry, Mapping) else entry).strip()
