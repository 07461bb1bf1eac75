"""The names of the roles' variables, and a check of their sizes that evaluates none: YAML's aliases can be huge."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ...module_utils._options.instances import INSTANCE_OPTIONS
from ...module_utils._schema.structures import check_size
from .._variables import PREFIX
from .findings import Refusal

INSTANCE_PREFIX = PREFIX + "instance_"
# By role. The specs are generated, so their layout is known, and parsing all their prose would slow each run.
_VARIABLES = {
    path.parents[1].name: re.findall(rf"\n {{6}}{PREFIX}(\w+):", path.read_text())
    for path in Path(__file__).parents[3].glob("roles/*/meta/argument_specs.yml")
}
_EXPRESSION = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
# These hold all other variables, or all hosts.
_MAGIC = {"vars", "hostvars", "groups"}


@cache
def variable_names(role: str | None = None) -> set[str]:
    """Return a role's variables without the prefix, or those of all roles, since one vars file serves them all."""
    if role is None:
        return set().union(*map(variable_names, _VARIABLES))
    return {*_VARIABLES[role], *(f"instance_{option}" for option in INSTANCE_OPTIONS if role.endswith("_hosts"))}


def refuse_oversized(variables: Mapping[str, Any]) -> None:
    """Refuse the run if one of a host's portkeeper_ variables is too large, or one that their templates name."""
    waiting = sorted(variables.keys() & {PREFIX + name for name in variable_names()})
    seen = {*waiting, *_MAGIC}
    for name in waiting:
        try:
            check_size(variables[name])
        except ValueError as cause:
            raise Refusal(f"host {variables['inventory_hostname']}: {name}: {cause}") from None
        named = {word for word in _words_in_templates(variables[name]) if word in variables} - seen
        waiting += sorted(named)
        seen |= named


def _words_in_templates(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        for expression in _EXPRESSION.findall(value):
            yield from re.findall(r"\w+", expression)
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words_in_templates(item)
