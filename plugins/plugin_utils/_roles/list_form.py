"""Turns the variables of the roles provision, teardown and release into the options of instance_with_ports."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ...module_utils._options.task import OPTIONS
from ...module_utils._schema.option import is_blank
from .._ansible import Json
from .._variables import NEVER_NULL, BadVariable, HostVariables, is_false, is_true
from .leftovers import acted_on
from .names import variable_names
from .vetoes import deployment_vetoes, shared_lists

_BLANK_IS_NOT_GIVEN = ("protect", "ignore_changes")


def module_options(role: str, host: HostVariables) -> Json:
    """Pass on each variable that the role documents and the module has as an option, but for the connection."""
    options = host.given(variable_names(role) & {*OPTIONS, "all", "wait"})
    options = {key: value for key, value in options.items() if not (key in _BLANK_IS_NOT_GIVEN and is_blank(value))}
    options |= {key: "" for key in NEVER_NULL if key in options and options[key] is None}
    # The module reads null as the deployment "default", and refuses empty text.
    options["deployment"] = options.get("deployment") or ""
    if "all" in options:
        options["prune"] = options.pop("all")
    if role == "teardown":
        return _for_teardown(options) | {"defaults": {}} | deployment_vetoes(host)
    if role == "release":
        if is_true(options.get("prune")):
            options.pop("instances", None)
        # If one of these is declared, all that is shared follows the last instance.
        shared = {key: value for key, value in shared_lists(host).items() if key != "managed_security_groups"}
        return options | shared | {"state": "released"}
    return options


def _for_teardown(options: Json) -> Json:
    # A value that is neither true nor false counts as true, which is the narrower reading. The module refuses it.
    if options.get("expired") and not is_false(options["expired"]):
        options.pop("prune", None)
    if "instances" in options and is_true(options.get("prune")):
        # They are read for keep, protect and what is borrowed.
        options["declared_instances"] = options.pop("instances")
    elif options.get("instances", "") is None:
        # Null would mean no limit beside `expired`. The module refuses empty text.
        options["instances"] = ""
    return options | {"state": "absent"}


def instances_to_clean(options: Json, result: Json) -> Any:
    """Return the instances that the cleanup after this run examines, or None for the whole deployment."""
    listed = options.get("instances") or []
    if str(options.get("limit", "*")).strip() != "*":
        return acted_on(result)
    prunes_all = options.get("state") == "absent" or (listed and not is_blank(listed))
    return None if is_true(options.get("prune")) and prunes_all and not options.get("prune_except") else listed


def provision_options_of(host: HostVariables, names: Collection[str]) -> Json:
    """Return these options as another host would give them, without those that it cannot evaluate yet."""
    options: Json = {}
    for name in variable_names("provision").intersection(names):
        with suppress(BadVariable):
            options[name] = host.get(name)
    return {name: value for name, value in options.items() if value is not None}
