"""Evaluates a host's portkeeper_ variables, each only when it is asked for."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import BOOLEANS_FALSE, BOOLEANS_TRUE

from ..module_utils._options.connection import ALIASES
from ..module_utils._options.task import SHARED_OPTIONS
from ..module_utils._schema.option import is_blank
from ..module_utils._schema.structures import check_size
from ._ansible import Json, RunningTask

PREFIX = "portkeeper_"
COLLECTION = "portkeeper.openstack."
ACTION_GROUP = f"group/{COLLECTION}all"
# The options that say where a deployment is.
PLACE_OPTIONS = ("cloud", "auth", "auth_type", "region_name")
# Null must not turn one of these off, so it reaches the module as empty text, which never does.
NEVER_NULL = ("limit", "max_deletions", "approved_plan")
TEMPLATE = re.compile(r"\{[{%#]|#jinja2:")
# How `omit` begins before 2.19.
_OMIT = "__omit_place_holder__"


class BadVariable(ValueError):
    """A variable is wrong. The message names the variable, and not the host."""


class HostVariables:
    """The variables of one host. An option such as `prune` stands for the variable portkeeper_prune."""

    def __init__(self, task: RunningTask, raw: Mapping[str, Any]) -> None:
        self._task, self._template = task, task.templater(raw)
        self.raw = raw
        self.name: str = raw["inventory_hostname"]

    def has(self, option: str) -> bool:
        return PREFIX + option in self.raw

    def given(self, options: Iterable[str], infix: str = "") -> Json:
        """Evaluate the variables portkeeper_INFIXOPTION that are defined and not `omit`, as a task's arguments."""
        values: Json = {}
        for option in options:
            if (variable := PREFIX + infix + option) in self.raw:
                _refuse_oversized(variable, self.raw[variable])
                values |= self._expand(variable, {option: self.raw[variable]})
        return values

    def evaluate(self, label: str, value: Any) -> Any:
        """Evaluate a value to plain data, with None for `omit`. An error begins with the label."""
        _refuse_oversized(label, value)
        # Most values have no template, and Ansible would take long to find that out for each of many hosts.
        with suppress(TypeError):
            if not (TEMPLATE.search(text := json.dumps(value)) or _OMIT in text):
                return json.loads(text)
        return plain(self._expand(label, {"value": value}).get("value"))

    def get(self, option: str, parse: Callable[[Any], Any] = lambda value: value) -> Any:
        """Evaluate and parse an option, or return None if it is undefined or blank."""
        value = self.evaluate(PREFIX + option, self.raw.get(PREFIX + option))
        try:
            return None if is_blank(value) else parse(value)
        except ValueError as cause:
            raise BadVariable(f"{PREFIX}{option}: {cause}") from None

    def module_defaults(self) -> Json:
        """Return the play's module_defaults by module or group, unevaluated."""
        return {key: value for some in self._task.inherited("module_defaults") for key, value in some.items()}

    def settings(self, options: Iterable[str]) -> Json:
        """Return those of these options that are not blank, over the play's module_defaults for our action group."""
        group = self.module_defaults().get(ACTION_GROUP)
        defaults = (group and self.evaluate("module_defaults", group)) or {}
        settings = {ALIASES.get(key, key): value for key, value in defaults.items() if value is not None}
        for option in filter(self.has, options):
            value = self.evaluate(PREFIX + option, self.raw[PREFIX + option])
            if not is_blank(value):
                settings[option] = value
            # For a list of resources, the module judges what empty text would remove.
            elif option in NEVER_NULL or (value is not None and option in SHARED_OPTIONS):
                settings[option] = ""
        return settings

    def cloud_environment(self) -> dict[str, str]:
        """Return the OS_ variables of the keyword `environment`. The others may need facts that this host lacks."""
        found: Json = {}
        for part in filter(None, self._task.inherited("environment")):
            found |= os_variables(
                self.evaluate("environment", os_variables(part) if isinstance(part, Mapping) else part)
            )
        return {name: str(value) for name, value in found.items()}

    def _expand(self, label: str, values: Json) -> Json:
        try:
            expanded: Json = self._template(values)
        except AnsibleError as error:
            # Older releases quote the whole value, which may hold a secret.
            undefined = re.search(r"'[^']+' (is undefined|has no attribute '[^']+')", str(error))
            raise BadVariable(f"{label}: cannot be evaluated: {undefined[0] if undefined else error}") from None
        omit = self.raw.get("omit")
        return dict(_without(omit, expanded)) if isinstance(omit, str) else expanded


def _refuse_oversized(label: str, value: Any) -> None:
    try:
        check_size(value)
    except ValueError as cause:
        raise BadVariable(f"{label}: {cause}") from None


def plain(value: Any) -> Any:
    """Copy a value as JSON's types alone. str() is what decrypts a vaulted value."""
    return json.loads(json.dumps(value, default=str))


def is_true(value: Any) -> bool:
    return str(value).strip().lower() in BOOLEANS_TRUE


def is_false(value: Any) -> bool:
    return str(value).strip().lower() in BOOLEANS_FALSE


def os_variables(environment: Mapping[str, Any] | None) -> Json:
    return {name: value for name, value in (environment or {}).items() if name.startswith("OS_")}


def _without(omit: str, value: Any) -> Any:
    """Before 2.19, `omit` is a text that the executor takes out of a task's arguments."""
    if isinstance(value, dict):
        return {key: _without(omit, item) for key, item in value.items() if item != omit}
    return [_without(omit, item) for item in value] if isinstance(value, list) else value
