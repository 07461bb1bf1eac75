"""Finds what a role must not pass over: misspelt or blank variables, and module_defaults that do not reach it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from ...module_utils._base.words import nearest
from ...module_utils._options.instances import INSTANCE_OPTIONS
from ...module_utils._schema.option import is_blank, unknown_option
from .._ansible import RunningTask
from .._variables import ACTION_GROUP, COLLECTION, PREFIX, HostVariables, is_true
from .findings import Findings
from .names import INSTANCE_PREFIX, variable_names
from .spelling import infix_of
from .vars_folders import VarsFolders

_CHOOSE_THE_CLOUD = {"cloud": "OS_CLOUD", "region_name": "OS_REGION_NAME", "auth": ""}
_GUARDS = {"defaults", "limit", "max_deletions", "protect", "approved_plan"}
_OF_PROVISION = {*_GUARDS, *INSTANCE_OPTIONS, "on_failure", "prune_except"}
_OF_CLEANUP = {"deployment", "instances", "projects", "exclude", "resources", "min_age"}
# By role and module, the options without which it would destroy more, or make something else.
_MUST_REACH = {
    ("provision", "instance_with_ports"): _OF_PROVISION,
    ("teardown", "instance_with_ports"): {*_GUARDS, "expired"},
    ("release", "instance_with_ports"): {"limit", "approved_plan"},
    ("cleanup", "orphan_port_cleanup"): {*_OF_CLEANUP, "max_deletions", "approved", "approved_for", "grace", "undo"},
}
NEAR = 0.8
_SYNONYMS = {
    **dict.fromkeys(("plan", "approved"), "approved_plan"),
    "cloud_name": "cloud",
    "region": "region_name",
    "drift": "on_drift",
}
# By role, the variable without which it removes more, and what to give for that.
_NARROWING = {"provision": ("prune_except", "[]"), "teardown": ("expired", "false")}


def check_inputs(role: str, task: RunningTask, hosts: Iterable[HostVariables], findings: Findings) -> None:
    """Note each variable of these hosts that is misspelt, blank or not loaded, and each default that is passed over."""
    folders = VarsFolders(role, task)
    # Names are compared once for all hosts that have the same ones.
    alike: dict[frozenset[str], list[HostVariables]] = defaultdict(list)
    for host in hosts:
        alike[frozenset(name for name in host.raw if name[0] in "pP")].append(host)
        with findings.catching(host.name):
            findings.errors.add(host.name, *folders.unloaded(host.raw), *blank_narrowing(role, host))
    for some in alike.values():
        slips = [(True, words) for words in misspelt(role, some[0].raw)]
        slips += unreachable_defaults(role, some[0].module_defaults(), some[0].raw)
        for (is_error, words), host in product(slips, some):
            (findings.errors if is_error else findings.warnings).add(host.name, words)


def misspelt(role: str, variables: Iterable[str]) -> Iterator[str]:
    """Yield an error for each name that is near one of ours. A name that is far from all is the user's own."""
    known = variable_names()
    # People leave the role's own part of a name out.
    spellings = _SYNONYMS | {name.removeprefix(infix_of(role)): name for name in known} | {name: name for name in known}
    own = [spelling for spelling, name in spellings.items() if name in variable_names(role)]
    for variable in sorted(variables):
        start, _, name = variable.lower().partition("_")
        is_meant_for_us = start == PREFIX[:-1] or (start.startswith("p") and nearest(start, [PREFIX[:-1]], 0.85))
        is_known = variable.startswith(PREFIX) and variable.removeprefix(PREFIX) in known
        if not (is_meant_for_us and name) or name.startswith("result") or name == "shared" or is_known:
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


def blank_narrowing(role: str, host: HostVariables) -> Iterator[str]:
    """Yield an error where empty text, which an unset variable gives, would pass for "not given" and remove more."""
    option, meant = _NARROWING.get(role.removesuffix("_hosts"), ("", ""))
    if host.has(option) and host.get(option) is None and (option == "expired" or is_true(host.get("prune"))):
        yield f"{PREFIX}{option}: must not be empty, since more would be removed; if that is meant, give {meant}"


def unreachable_defaults(
    role: str, defaults: Mapping[str, Any], variables: Mapping[str, Any]
) -> Iterator[tuple[bool, str]]:
    """Yield whether it is an error, and the words, for each of the module_defaults under a module's own name.

    They must not widen a deletion, so the roles do not apply them.
    """
    group = defaults.get(ACTION_GROUP) or {}
    for module in ("instance_with_ports", "orphan_port_cleanup"):
        needed = {*_CHOOSE_THE_CLOUD, *_MUST_REACH.get((role.removesuffix("_hosts"), module), ())}
        for option, value in (defaults.get(COLLECTION + module) or {}).items():
            is_overruled = not all(is_blank(variables.get(PREFIX + infix + option)) for infix in ("", infix_of(role)))
            in_effect = group.get(option, os.environ.get(_CHOOSE_THE_CLOUD.get(option, "")))
            if value != in_effect and not (option in needed and is_overruled):
                words = (
                    f"module_defaults: {option} under {COLLECTION}{module} does not reach the roles; "
                    f"use the role's variables, or for the connection {ACTION_GROUP}. "
                    "If it is only for tasks of your own, move it to a block around those"
                )
                yield option in needed, words
