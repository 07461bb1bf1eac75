"""What a role is given and must not pass over: guards, misspelt variables, and defaults that do not reach it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._base.words import nearest
from ..module_utils._options.instances import INSTANCE_OPTIONS
from ..module_utils._options.reading import is_blank, unknown_option
from ..module_utils._options.structures import mapping

PREFIX = "portkeeper_"
INSTANCE_PREFIX = PREFIX + "instance_"
COLLECTION = "portkeeper.openstack."
ACTION_GROUP = f"group/{COLLECTION}all"
_ROLES = Path(__file__).parents[2] / "roles"
_CHOOSE_THE_CLOUD = {"cloud": "OS_CLOUD", "region_name": "OS_REGION_NAME", "auth": ""}
_OF_INSTANCES = {*_CHOOSE_THE_CLOUD, "instances", "defaults", "limit", "max_deletions", "protect", "approved_plan"}
_OF_HOSTS = {
    *_OF_INSTANCES,
    "deployment",
    *(f"instance_{option}" for option in ("name", "protect", "boot_volume", "volumes")),
}
_OF_CLEANUP = ("deployment", "instances", "projects", "exclude", "resources", "min_age", "max_deletions", "approved")
# By role, the variables whose absence widens what it may destroy.
SAFEGUARDS = {
    "provision": {*_OF_INSTANCES, "ignore_changes", "on_failure", "on_drift", "prune_except"},
    "teardown": {*_OF_INSTANCES, "expired"},
    "provision_hosts": {*_OF_HOSTS, "ignore_changes", "on_failure", "on_drift", "prune_except", "instance_moved_from"},
    "teardown_hosts": {*_OF_HOSTS, "expired"},
    "release": {*_CHOOSE_THE_CLOUD, "instances", "limit", "approved_plan"},
    "import": {*_CHOOSE_THE_CLOUD, "import_servers"},
    "cleanup": {*_CHOOSE_THE_CLOUD, "deployment", *(f"cleanup_{name}" for name in _OF_CLEANUP)},
}
NEAR = 0.8
_VETO_KEYS = ("protect", "boot_volume", "volumes", "name", "keep")

# Whether it is an error, and the words.
Finding = tuple[bool, str]


@cache
def _known_names() -> set[str]:
    """Of all roles, since one vars file serves them all. Without the prefix."""
    specs = (yaml_load(path.read_text()) for path in _ROLES.glob("*/meta/argument_specs.yml"))
    return {name.removeprefix(PREFIX) for spec in specs for name in spec["argument_specs"]["main"]["options"]}


def misspelt(role: str, variables: Mapping[str, Any]) -> Iterator[Finding]:
    is_for_hosts = role.endswith("_hosts")
    known = _known_names() | {f"instance_{option}" for option in INSTANCE_OPTIONS}
    offered = known if is_for_hosts else _known_names()
    # People leave the role's own part of a name out.
    own_part = "instance_" if is_for_hosts else f"{role}_"
    spellings = {name.removeprefix(own_part): name for name in offered} | {name: name for name in offered}
    spellings = dict.fromkeys(("plan", "approved"), "approved_plan") | spellings
    for variable in sorted(variables):
        start, _, name = variable.lower().partition("_")
        is_meant_for_us = start == PREFIX[:-1] or (start.startswith("p") and nearest(start, [PREFIX[:-1]], 0.85))
        if not (is_meant_for_us and name) or name.startswith("result") or variable.removeprefix(PREFIX) in known:
            continue
        near = spellings.get(name) or spellings.get(nearest(name, spellings, NEAR) or "")
        close = near or spellings[nearest(name, spellings, 0) or ""]
        is_unguarded = near in SAFEGUARDS[role] and is_blank(variables.get(PREFIX + close))
        if role == "provision_hosts" and variable.startswith(INSTANCE_PREFIX):
            # As in a list's entry, where an unknown option is an error.
            yield True, f"{variable}: {unknown_option(variable.removeprefix(INSTANCE_PREFIX), INSTANCE_OPTIONS)}"
        else:
            yield is_unguarded, f"{variable}: no role has this variable; did you mean {PREFIX}{close}?"


def guards_in(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> dict[str, Any]:
    """As the module's options. A null must not turn a limit off, so it becomes empty text, which never does."""
    names = ("max_deletions", "approved_plan", "protect", "ignore_changes")
    given = {name: template(variables[PREFIX + name]) for name in names if PREFIX + name in variables}
    guards = {
        name: "" if value is None else value
        for name, value in given.items()
        if name in names[:2] or not is_blank(value)
    }
    plan = guards.get("approved_plan")
    if isinstance(plan, str) and plan.strip() and not plan.lstrip().startswith(("{", "[")):
        try:
            guards["approved_plan"] = Path(plan.strip()).expanduser().read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise ValueError(
                f"portkeeper_approved_plan: the file {plan[:200]!r} cannot be read: {error.strerror}"
            ) from None
    return guards


def save_plan(name: str, plan: Mapping[str, Any]) -> None:
    if name:
        path = Path(name).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(plan, indent=1) + "\n")
        except OSError as error:
            raise ValueError(f"portkeeper_plan_file: {name} cannot be written: {error.strerror}") from None


def safeguards_in(defaults: Any, template: Callable[[Any], Any]) -> Any:
    """For teardown, which must not fail on the other defaults: those may need what only a provision is given."""
    if not isinstance(defaults, Mapping):
        defaults, template = template(defaults), lambda value: value
    return {} if is_blank(defaults) else _only_safeguards(mapping(defaults), template)


def _only_safeguards(value: Any, template: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        keys = (key for key in value if key in _VETO_KEYS or nearest(str(key), _VETO_KEYS, 0.75))
        return {key: _only_safeguards(value[key], template) for key in keys}
    return [_only_safeguards(item, template) for item in value] if isinstance(value, list) else template(value)


def unreachable_defaults(defaults: Sequence[Mapping[str, Any]], variables: Mapping[str, Any]) -> Iterator[Finding]:
    """Those under a module's own name. They must not widen a deletion, so the roles put their own in their place."""
    merged = {key: options for some in defaults for key, options in some.items()}
    group = merged.get(ACTION_GROUP) or {}
    for module in ("instance_with_ports", "orphan_port_cleanup"):
        for option, value in (merged.get(COLLECTION + module) or {}).items():
            is_overruled = not is_blank(variables.get(PREFIX + option))
            if option in _CHOOSE_THE_CLOUD and is_overruled:
                continue
            in_effect = group.get(option, os.environ.get(_CHOOSE_THE_CLOUD.get(option, "")))
            if value != in_effect:
                advice = f"use the role's variables, or for the connection {ACTION_GROUP}"
                yield (
                    option in _CHOOSE_THE_CLOUD,
                    f"module_defaults: {option} under {COLLECTION}{module} does not reach the roles; {advice}",
                )
