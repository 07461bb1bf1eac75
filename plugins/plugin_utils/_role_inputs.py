"""What a role is given and must not pass over: guards, misspelt variables, and defaults that do not reach it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.yaml import yaml_load
from ansible.module_utils.parsing.convert_bool import BOOLEANS_TRUE

from ..module_utils._base.words import nearest
from ..module_utils._options.instances import INSTANCE_OPTIONS
from ..module_utils._options.task import PROTECTABLE
from ..module_utils._schema.reading import is_blank, unknown_option
from ..module_utils._schema.structures import mapping

PREFIX = "portkeeper_"
INSTANCE_PREFIX = PREFIX + "instance_"
COLLECTION = "portkeeper.openstack."
ACTION_GROUP = f"group/{COLLECTION}all"
_ROLES = Path(__file__).parents[2] / "roles"
_CHOOSE_THE_CLOUD = {"cloud": "OS_CLOUD", "region_name": "OS_REGION_NAME", "auth": ""}
_GUARDS = {"defaults", "limit", "max_deletions", "protect", "approved_plan"}
_OF_PROVISION = {*_GUARDS, *INSTANCE_OPTIONS, "on_failure", "prune_except"}
_OF_CLEANUP = {
    "deployment",
    "instances",
    "projects",
    "exclude",
    "resources",
    "min_age",
    "max_deletions",
    "approved",
    "approved_for",
}
# By role and module, the options without which it would destroy more, or make something else.
_MUST_REACH = {
    ("provision", "instance_with_ports"): _OF_PROVISION,
    ("teardown", "instance_with_ports"): {*_GUARDS, "expired"},
    ("release", "instance_with_ports"): {"limit", "approved_plan"},
    ("cleanup", "orphan_port_cleanup"): _OF_CLEANUP,
}
NEAR = 0.8
_SYNONYMS = {
    **dict.fromkeys(("plan", "approved"), "approved_plan"),
    "cloud_name": "cloud",
    "region": "region_name",
    "drift": "on_drift",
}
_VETO_KEYS = ("protect", "boot_volume", "volumes", "name", "keep", "existing", "moved_from", "deployment")
PLAN_FILE_NEEDS_CHECK = (
    f"{PREFIX}plan_file: a plan is saved only with --check, and this is a real run; add --check, "
    f"or apply a saved plan with {PREFIX}approved_plan, or run without one with -e {PREFIX}plan_file="
)
# By role, the variable without which it removes more, and what to give for that.
_NARROWING = {"provision": ("prune_except", "[]"), "teardown": ("expired", "false")}

# Whether it is an error, and the words.
Finding = tuple[bool, str]


@cache
def names_of(role: str = "*") -> set[str]:
    """Without the prefix. By default those of all roles, since one vars file serves them all."""
    specs = (yaml_load(path.read_text()) for path in _ROLES.glob(f"{role}/meta/argument_specs.yml"))
    names = {name.removeprefix(PREFIX) for spec in specs for name in spec["argument_specs"]["main"]["options"]}
    return names | {f"instance_{option}" for option in INSTANCE_OPTIONS if role == "*" or role.endswith("_hosts")}


def misspelt(role: str, variables: Iterable[str]) -> Iterator[str]:
    """A name that is far from all of ours is the user's own."""
    known = names_of()
    # People leave the role's own part of a name out.
    own_part = "instance_" if role.endswith("_hosts") else f"{role}_"
    spellings = _SYNONYMS | {name.removeprefix(own_part): name for name in known} | {name: name for name in known}
    own = [spelling for spelling, name in spellings.items() if name in names_of(role)]
    for variable in sorted(variables):
        start, _, name = variable.lower().partition("_")
        is_meant_for_us = start == PREFIX[:-1] or (start.startswith("p") and nearest(start, [PREFIX[:-1]], 0.85))
        is_known = variable.startswith(PREFIX) and variable.removeprefix(PREFIX) in known
        if not (is_meant_for_us and name) or name.startswith("result") or is_known:
            continue
        if role == "provision_hosts" and variable.startswith(INSTANCE_PREFIX):
            # As in a list's entry, where an unknown option is an error.
            yield f"{variable}: {unknown_option(variable.removeprefix(INSTANCE_PREFIX), INSTANCE_OPTIONS)}"
        elif near := spellings.get(name) or spellings.get(
            nearest(name, own, NEAR) or nearest(name, spellings, NEAR) or ""
        ):
            yield (
                f"{variable}: no role has this variable; did you mean {PREFIX}{near}? "
                "If it is your own, give it a name that is less like ours"
            )


def blank_narrowing(role: str, variables: Mapping[str, Any], template: Callable[[Any], Any]) -> Iterator[str]:
    """Empty text is what an unset variable gives, so it must not pass for "not given" where that removes more."""
    option, meant = _NARROWING.get(role.removesuffix("_hosts"), ("", ""))
    if PREFIX + option not in variables or not is_blank(template(variables[PREFIX + option])):
        return
    if option == "expired" or str(template(variables.get(PREFIX + "prune"))).strip().lower() in BOOLEANS_TRUE:
        yield f"{PREFIX}{option}: must not be empty, since more would be removed; if that is meant, give {meant}"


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


def owner_only(path: str, flags: int) -> int:
    """An opener for what may hold a secret, as metadata does. A file that exists keeps its mode."""
    return os.open(path, flags, 0o600)


def save_plan(name: str, plan: Mapping[str, Any]) -> None:
    if name:
        path = Path(name).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "w", encoding="utf-8", opener=owner_only) as file:
                file.write(json.dumps(plan, indent=1) + "\n")
        except OSError as error:
            raise ValueError(f"portkeeper_plan_file: {name} cannot be written: {error.strerror}") from None


def safeguards_in(defaults: Any, template: Callable[[Any], Any]) -> Any:
    """For teardown, which must not fail on the other defaults: those may need what only a provision is given."""
    if not isinstance(defaults, Mapping):
        defaults, template = template(defaults), lambda value: value
    given = {} if is_blank(defaults) else mapping(defaults)
    borrowing = {key: _if_defined(given[key], template) for key in ("ports", "floating_ip") if key in given}
    return _only_safeguards(given, template) | borrowing


def shared_safeguards_in(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> dict[str, Any]:
    """For teardown: what the deployment shares, as far as it can be evaluated."""
    return {key: _if_defined(variables[PREFIX + key], template) for key in PROTECTABLE if PREFIX + key in variables}


def _if_defined(value: Any, template: Callable[[Any], Any]) -> Any:
    """With null for each part that cannot be evaluated."""
    if isinstance(value, Mapping):
        return {key: _if_defined(item, template) for key, item in value.items()}
    if isinstance(value, list):
        return [_if_defined(item, template) for item in value]
    with suppress(AnsibleError, ValueError):
        return json.loads(json.dumps(template(value), default=str))
    return None


def _only_safeguards(value: Any, template: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        keys = (key for key in value if key in _VETO_KEYS or nearest(str(key), _VETO_KEYS, 0.75))
        return {key: _only_safeguards(value[key], template) for key in keys}
    return [_only_safeguards(item, template) for item in value] if isinstance(value, list) else template(value)


def unreachable_defaults(
    role: str, defaults: Sequence[Mapping[str, Any]], variables: Mapping[str, Any]
) -> Iterator[Finding]:
    """Those under a module's own name. They must not widen a deletion, so the roles put their own in their place."""
    merged = {key: options for some in defaults for key, options in some.items()}
    group = merged.get(ACTION_GROUP) or {}
    own_part = "instance_" if role.endswith("_hosts") else f"{role}_"
    for module in ("instance_with_ports", "orphan_port_cleanup"):
        needed = {*_CHOOSE_THE_CLOUD, *_MUST_REACH.get((role.removesuffix("_hosts"), module), ())}
        for option, value in (merged.get(COLLECTION + module) or {}).items():
            is_overruled = not all(is_blank(variables.get(PREFIX + part + option)) for part in ("", own_part))
            if option in needed and is_overruled:
                continue
            in_effect = group.get(option, os.environ.get(_CHOOSE_THE_CLOUD.get(option, "")))
            if value != in_effect:
                advice = (
                    f"use the role's variables, or for the connection {ACTION_GROUP}. "
                    "If it is only for tasks of your own, move it to a block around those"
                )
                yield (
                    option in needed,
                    f"module_defaults: {option} under {COLLECTION}{module} does not reach the roles; {advice}",
                )
