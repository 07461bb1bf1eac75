# mypy: allow-untyped-calls
"""One host's variables, each evaluated only when it is asked for."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ansible.errors import AnsibleError

from ...module_utils._options.connection import ALIASES
from ...module_utils._options.names import declared_names, deployment_name
from ...module_utils._options.task import SHARED_OPTIONS
from ...module_utils._schema.reading import is_blank
from ...module_utils._schema.structures import check_size
from ...module_utils._schema.values import text
from .._role_inputs import ACTION_GROUP, INSTANCE_PREFIX, PREFIX

Json = dict[str, Any]

# Null must not turn one of these off, so it reaches the module as empty text.
_NEVER_NULL = ("max_deletions", "approved_plan")


class BadVariable(ValueError):
    """The message names the variable, and not the host."""


class Keywords(NamedTuple):
    """What a task inherits, as it was written. The task's own are evaluated already, for the host that it runs on."""

    module_defaults: list[Any]
    environment: list[Any]

    @classmethod
    def around(cls, task: Any) -> Keywords:
        values = map(task._parent._get_parent_attribute, cls._fields)
        return cls(*(value if isinstance(value, list) else [] for value in values))


class Host:
    def __init__(self, name: str, variables: Mapping[str, Any], keywords: Keywords, templar: Any) -> None:
        self.name, self.variables = name, variables
        self._keywords = keywords
        self._templar = templar.copy_with_new_env(available_variables=variables)

    def evaluate(self, label: str, value: Any) -> Any:
        """As plain data. What is omitted is None."""
        try:
            check_size(value)
        except ValueError as cause:
            raise BadVariable(f"{label}: {cause}") from None
        try:
            # str() is what decrypts a vaulted value.
            plain = json.loads(json.dumps(self._templar.template({"value": value}), default=str))
        except AnsibleError as error:
            # Older releases quote the whole value, which may hold a secret.
            undefined = re.search(r"'[^']+' (is undefined|has no attribute '[^']+')", str(error))
            raise BadVariable(f"{label}: cannot be evaluated: {undefined[0] if undefined else error}") from None
        omit = self.variables.get("omit")
        return (_without(omit, plain) if isinstance(omit, str) else plain).get("value")

    def get(self, option: str, parse: Callable[[Any], Any] = lambda value: value) -> Any:
        """The variable portkeeper_OPTION, or None if it is not given."""
        variable = PREFIX + option
        value = self.evaluate(variable, self.variables[variable]) if variable in self.variables else None
        try:
            return None if is_blank(value) else parse(value)
        except ValueError as cause:
            raise BadVariable(f"{variable}: {cause}") from None

    def has(self, option: str) -> bool:
        return PREFIX + option in self.variables

    def deployment(self) -> str | None:
        """None for a host that has none, or is taken out with false."""
        if not self.has("deployment"):
            return None
        if str(value := self.get("deployment")).strip().lower() == "false":
            return None
        if value is None:
            raise BadVariable(f"{PREFIX}deployment: must not be empty; false takes a host out")
        return str(self.get("deployment", deployment_name))

    def instance_name(self) -> str:
        name = self.get("instance_name", text) if self.has("instance_name") else self.name
        try:
            if declared_names(name) != [literal := name.replace("[{]", "{")]:
                raise ValueError("must not hold a range, since a host is one instance")
        except ValueError as cause:
            raise BadVariable(f"{INSTANCE_PREFIX}name: {cause}") from None
        return str(literal)

    def settings(self, options: Collection[str]) -> Json:
        """Those of these task-wide options that are given, over the play's module_defaults."""
        defaults = {key: value for some in self._keywords.module_defaults for key, value in some.items()}
        group = self.evaluate("module_defaults", defaults[ACTION_GROUP]) if ACTION_GROUP in defaults else None
        settings = {ALIASES.get(key, key): value for key, value in (group or {}).items() if value is not None}
        for option in filter(self.has, options):
            value = self.evaluate(PREFIX + option, self.variables[PREFIX + option])
            if not is_blank(value):
                settings[option] = value
            # For a list of resources, the module judges what empty text would remove.
            elif option in _NEVER_NULL or (value is not None and option in SHARED_OPTIONS):
                settings[option] = ""
        return settings

    def environment(self) -> dict[str, str]:
        """What the keyword `environment` says about the cloud. The rest may need facts that this host lacks."""
        found: Json = {}
        for part in filter(None, self._keywords.environment):
            found |= of_the_cloud(
                self.evaluate("environment", of_the_cloud(part) if isinstance(part, Mapping) else part)
            )
        return {name: str(value) for name, value in found.items()}


def of_the_cloud(environment: Mapping[str, Any] | None) -> Json:
    return {name: value for name, value in (environment or {}).items() if name.startswith("OS_")}


def _without(omit: str, value: Any) -> Any:
    """Before 2.19, `omit` is a text that the executor takes out of a task's arguments."""
    if isinstance(value, dict):
        return {key: _without(omit, item) for key, item in value.items() if item != omit}
    return [_without(omit, item) for item in value] if isinstance(value, list) else value
