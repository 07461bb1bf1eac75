"""Picks from a declaration what a teardown must hear of: `protect`, `keep`, and what is borrowed or moved.

A teardown must not fail on the rest, which may need variables that only a provision is given.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ...module_utils._base.words import nearest
from ...module_utils._options.task import PROTECTABLE
from ...module_utils._schema.option import is_blank
from ...module_utils._schema.structures import mapping
from .._ansible import Json
from .._variables import PREFIX, BadVariable, HostVariables

_VETO_KEYS = ("protect", "boot_volume", "volumes", "name", "keep", "existing", "moved_from", "deployment")


def instance_vetoes(options: Any, evaluate: Callable[[Any], Any]) -> Json:
    """Evaluate the vetoes among an instance's options, which may also be one template or a text."""
    if not isinstance(options, Mapping):
        options, evaluate = evaluate(options), lambda value: value
    given = {} if is_blank(options) else mapping(options)
    borrowing = {key: if_defined(given[key], evaluate) for key in ("ports", "floating_ip") if key in given}
    return {**_only_vetoes(given, evaluate), **borrowing}


def deployment_vetoes(host: HostVariables) -> Json:
    """Return the module's options for the vetoes in portkeeper_defaults and in what the deployment shares."""
    vetoes, label = shared_lists(host), PREFIX + "defaults"
    try:
        if host.has("defaults"):
            vetoes["defaults"] = instance_vetoes(host.raw[label], partial(host.evaluate, label))
    except ValueError as cause:
        raise BadVariable(f"{label}: {str(cause).removeprefix(f'{label}: ')}") from None
    return vetoes


def shared_lists(host: HostVariables) -> Json:
    """Return the lists of what the deployment shares, as far as they can be evaluated."""
    evaluate = partial(host.evaluate, "what is shared")
    return {key: if_defined(host.raw[PREFIX + key], evaluate) for key in filter(host.has, PROTECTABLE)}


def if_defined(value: Any, evaluate: Callable[[Any], Any]) -> Any:
    """Evaluate a value, with null for each part that cannot be evaluated."""
    if isinstance(value, Mapping):
        return {key: if_defined(item, evaluate) for key, item in value.items()}
    if isinstance(value, list):
        return [if_defined(item, evaluate) for item in value]
    with suppress(ValueError):
        return evaluate(value)
    return None


def _only_vetoes(value: Any, evaluate: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        keys = (key for key in value if key in _VETO_KEYS or nearest(str(key), _VETO_KEYS, 0.75))
        return {key: _only_vetoes(value[key], evaluate) for key in keys}
    return [_only_vetoes(item, evaluate) for item in value] if isinstance(value, list) else evaluate(value)
