"""Finds a variable that YAML's aliases make too large to evaluate, without evaluating it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._schema.structures import check_size
from .._variables import PREFIX
from .failure import Refusal
from .names import variable_names

_EXPRESSION = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
# These hold all other variables, or all hosts.
_MAGIC = {"vars", "hostvars", "groups"}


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
