"""Turns hosts into calls of the module: one for each cloud and deployment."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ansible.constants import LOCALHOST
from ansible.errors import AnsibleError

from ...module_utils._options.connection import CONNECTION_OPTIONS
from ...module_utils._options.instances import INSTANCE_OPTIONS
from ...module_utils._options.names import MAX_INSTANCES, as_declared
from ...module_utils._options.task import OPTIONS
from ...module_utils._schema.reading import is_blank
from ...module_utils._schema.values import boolean
from .._role_inputs import (
    INSTANCE_PREFIX,
    PREFIX,
    blank_narrowing,
    guards_in,
    misspelt,
    safeguards_in,
    shared_safeguards_in,
    unreachable_defaults,
)
from .._vars_folders import VarsFolders
from .findings import Findings, hosts_label
from .host import BadVariable, Host, Json
from .plans import plan_for
from .roster import Roster

PROVISION, TEARDOWN = "provision_hosts", "teardown_hosts"
_SET_HERE = ("deployment", "state", "instances", "declared_instances", "batch", "limit")
# By role, the variables on which the hosts of a call must agree.
SHARED = {
    PROVISION: {*OPTIONS, *CONNECTION_OPTIONS, "plan_file"} - {*INSTANCE_OPTIONS, *_SET_HERE, "expired"},
    TEARDOWN: {*CONNECTION_OPTIONS, "all", "expired", "max_deletions", "unprotect", "approved_plan", "plan_file"}
    - {"wait"}
    | {"rollback_timeout"},
}
# These stand in for a host's portkeeper_instance_OPTION.
FALLBACKS = {PROVISION: ("protect", "ignore_changes", "adopt"), TEARDOWN: ("protect",)}
_WHERE = ("cloud", "auth", "auth_type", "region_name")
_SWITCHES = ("prune", "all", "expired")


@dataclass
class Call:
    role: str
    deployment: str
    environment: dict[str, str] = field(repr=False)
    # By host, its entry in `instances`.
    entries: dict[str, Json] = field(default_factory=dict, repr=False)
    options: Json = field(default_factory=dict, repr=False)
    plan_file: str = ""
    # The instances of hosts that this run does not act on, and those that hosts are taken out of or move from.
    left_out: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)

    @property
    def takes_all(self) -> bool:
        return self.role == TEARDOWN and bool(self.options.get("all")) and not self.options.get("expired")

    def names(self, hosts: Collection[str]) -> list[str]:
        return [entry["name"] for host, entry in self.entries.items() if host in hosts]

    def arguments(self, hosts: Collection[str] | None = None) -> Json:
        """For acting on these hosts, or else on all. The list is always whole, since a plan is bound to it."""
        instances = [entry | {"name": as_declared(entry["name"])} for entry in self.entries.values()]
        arguments = {**self.options, "deployment": self.deployment, "instances": instances}
        if self.role == TEARDOWN:
            arguments["state"] = "absent"
            arguments.pop("all", None)
            if self.takes_all:
                # Prune takes what is shared. The batch keeps it from the instances that no host declares.
                arguments |= {"prune": True, "declared_instances": arguments.pop("instances")}
            if hosts is None and (self.takes_all or self.left_out):
                hosts = self.entries
        elif (elsewhere := [*self.left_out, *self.spared]) and not self.options.get("prune"):
            # So that the plan does not call them undeclared.
            arguments["declared_instances"] = [{"name": as_declared(name)} for name in elsewhere[:MAX_INSTANCES]]
        return arguments if hosts is None else arguments | {"batch": self.names(hosts)}


def gather(role: str, roster: Roster, scope: Sequence[str], findings: Findings) -> list[Call]:
    calls: dict[str, Call] = {}
    settings: dict[str, dict[str, Json]] = defaultdict(dict)
    for name in scope:
        with findings.blaming(name):
            if deployment := roster.deployment_of(name):
                key, own, environment = _settings(role, roster[name], deployment)
                entry = _entry(role, roster[name])
                calls.setdefault(key, Call(role, deployment, environment)).entries[name] = entry
                settings[key][name] = own
    beyond: dict[str, dict[str, Json]] = defaultdict(dict)
    for name in sorted({*roster.without_limit()}.difference(scope)) if roster.is_limited else ():
        # Such a host has run no task, and lacks what tasks set.
        with suppress(BadVariable, AnsibleError):
            if deployment := roster.deployment_of(name):
                key, own, _ = _settings(role, roster[name], deployment)
                beyond[key][name] = own
    for key, call in calls.items():
        for words in (*_disagreements(call, settings[key], beyond[key]), *_namesakes(call)):
            findings.error(words)
        with findings.blaming():
            _settle(call, next(iter(settings[key].values())))
        if role == PROVISION:
            call.options |= _shared_protection([roster[name] for name in (*settings[key], *beyond[key])])
    return list(calls.values())


def _shared_protection(hosts: Sequence[Host]) -> Json:
    """portkeeper_protect is the default of what the hosts share only where it is the same for them all."""
    with suppress(BadVariable, AnsibleError):
        values = {host.get("protect", boolean) for host in hosts}
        return {"protect": values.pop()} if values in ({True}, {False}) else {}
    return {}


def check_names(role: str, roster: Roster, scope: Sequence[str], findings: Findings) -> None:
    """Variables that are misspelt, blank, not loaded, or of the list form."""
    alike: dict[frozenset[str], list[Host]] = defaultdict(list)
    folders = VarsFolders(role, roster.task)
    for host in map(roster.__getitem__, scope):
        alike[frozenset(name for name in host.variables if name[0] in "pP")].append(host)
        if str(host.variables.get(PREFIX + "limit", "*")).strip() != "*":
            findings.error(f"{PREFIX}limit: is for the list form; choose hosts with --limit")
        if host.name not in LOCALHOST and not is_blank(host.variables.get(PREFIX + "instances")):
            findings.error(
                f"{PREFIX}instances: is for the list form, and this role acts on the hosts whatever it lists; "
                "set it for localhost alone, and choose hosts with --limit"
            )
        with findings.blaming(host.name):
            blanks = blank_narrowing(role, host.variables, partial(host.evaluate, "prune_except or expired"))
            for words in (*folders.unloaded(host.variables), *blanks):
                findings.error(words, host.name)
    for some in alike.values():
        variables, names = some[0].variables, [host.name for host in some]
        for words in misspelt(role, variables):
            findings.error(words, *names)
        for is_error, words in unreachable_defaults(role, roster.keywords.module_defaults, variables):
            (findings.error if is_error else findings.warn)(words, *names)


def _settings(role: str, host: Host, deployment: str) -> tuple[str, Json, dict[str, str]]:
    """The key of the host's call, what it says of the shared variables, and its environment."""
    settings = {key: value for key, value in host.settings(SHARED[role]).items() if key not in _SET_HERE}
    if role == TEARDOWN and host.has("defaults"):
        label = PREFIX + "defaults"
        settings["defaults"] = safeguards_in(host.variables[label], partial(host.evaluate, label))
    if role == TEARDOWN:
        settings |= shared_safeguards_in(host.variables, partial(host.evaluate, "what is shared"))
    environment = host.environment()
    return json.dumps([deployment, environment, *map(settings.get, _WHERE)], sort_keys=True), settings, environment


def _entry(role: str, host: Host) -> Json:
    written = {
        option: host.variables[INSTANCE_PREFIX + option]
        for option in INSTANCE_OPTIONS
        if host.has(f"instance_{option}")
    }
    if role == TEARDOWN:
        entry = safeguards_in(written, partial(host.evaluate, "protect or keep"))
    else:
        entry = {option: host.evaluate(INSTANCE_PREFIX + option, value) for option, value in written.items()}
    fallbacks = {option: host.get(option) for option in FALLBACKS[role] if entry.get(option) is None}
    given = {option: value for option, value in (entry | fallbacks).items() if value is not None}
    return given | {"name": host.instance_name()}


def _disagreements(call: Call, settings: dict[str, Json], beyond: dict[str, Json]) -> Iterator[str]:
    """Values are never shown, since some are secrets."""
    for option in sorted({option for own in (*settings.values(), *beyond.values()) for option in own}):
        camps: dict[str | None, list[str]] = defaultdict(list)
        for host, own in (settings | beyond).items():
            if option in own or host in settings:
                camps[json.dumps(own[option], sort_keys=True) if option in own else None].append(host)
        if len(camps) > 1:
            unset = camps.pop(None, None)
            parts = [
                f"{'another' if index else 'one'} value for {hosts_label(hosts)}"
                for index, hosts in enumerate(list(camps.values())[:3])
            ]
            parts += [f"none for {hosts_label(unset)}"] if unset else []
            yield (
                f"{PREFIX}{option}: the hosts of deployment {call.deployment} share it, and disagree: "
                f"{'; '.join(parts)}. Set it once, for a group that holds them all"
            )


def _namesakes(call: Call) -> Iterator[str]:
    hosts = defaultdict(list)
    for host, entry in call.entries.items():
        hosts[entry["name"]].append(host)
    for name, some in hosts.items():
        if len(some) > 1:
            yield f"{hosts_label(some)}: {INSTANCE_PREFIX}name: {name} can be only one host's instance"


def _settle(call: Call, settings: Json) -> None:
    options = call.options = dict(settings)
    call.plan_file = str(options.pop("plan_file", "")).strip()
    for switch in options.keys() & _SWITCHES:
        try:
            options[switch] = boolean(options[switch])
        except ValueError as cause:
            raise ValueError(f"{PREFIX}{switch}: {cause}") from None
    if "approved_plan" in options:
        given = guards_in({PREFIX + "approved_plan": options["approved_plan"]}, lambda value: value)["approved_plan"]
        options["approved_plan"] = plan_for(given, call.entries)
