"""Turns hosts into calls of the module: one for each cloud and deployment."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._base.words import did_you_mean
from ....module_utils._kinds.server.record import REBUILD, REPLACE
from ....module_utils._options.connection import CONNECTION_OPTIONS
from ....module_utils._options.instances import INSTANCE_OPTIONS
from ....module_utils._options.names import MAX_INSTANCES, as_declared, exact_names
from ....module_utils._options.task import OPTIONS, SHARED_OPTIONS
from ....module_utils._schema.option import Options
from ....module_utils._schema.values import boolean, word
from ..._ansible import Json
from ..._variables import PLACE_OPTIONS, PREFIX, BadVariable
from ..findings import Findings, hosts_label
from ..names import INSTANCE_PREFIX
from ..plan_files import plan_for, read_approved
from ..vetoes import deployment_vetoes, instance_vetoes
from .play_hosts import Host, PlayHosts
from .sharing import added_up, with_hidden_entries, with_hidden_vetoes

PROVISION, TEARDOWN = "provision_hosts", "teardown_hosts"
_SET_HERE = ("deployment", "state", "instances", "declared_instances", "batch", "limit", "limit_shared")
# By role, the variables on which the hosts of a call must agree.
SHARED = {
    PROVISION: {*OPTIONS, *CONNECTION_OPTIONS, "plan_file"} - {*INSTANCE_OPTIONS, *_SET_HERE, "expired"},
    TEARDOWN: {*CONNECTION_OPTIONS, "all", "expired", "max_deletions", "unprotect", "approved_plan", "plan_file"}
    - {"wait"}
    | {"rollback_timeout", "drain_time"},
}
# These stand in for a host's portkeeper_instance_OPTION.
FALLBACKS = {PROVISION: ("protect", "ignore_changes", "adopt", "on_drift"), TEARDOWN: ("protect",)}
_SWITCHES = ("prune", "all", "expired")


@dataclass
class ModuleCall:
    """One run of instance_with_ports, for the hosts that share a cloud and a deployment."""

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
    # Under --limit, the hosts of the same cloud and deployment that it does not act on.
    other_hosts: list[str] = field(default_factory=list)

    @property
    def takes_all(self) -> bool:
        return self.role == TEARDOWN and bool(self.options.get("all")) and not self.options.get("expired")

    def names(self, hosts: Collection[str]) -> list[str]:
        return [entry["name"] for host, entry in self.entries.items() if host in hosts]

    def arguments(self, hosts: Collection[str] | None = None) -> Json:
        """Return the options that act on these hosts, or on all. The list stays whole: a plan is bound to it."""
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


def module_calls(role: str, play_hosts: PlayHosts, scope: Sequence[str], findings: Findings) -> list[ModuleCall]:
    """Group the hosts of `scope` into calls, and note where the hosts of a call disagree."""
    calls: dict[str, ModuleCall] = {}
    settings: dict[str, dict[str, Json]] = defaultdict(dict)
    for name in scope:
        with findings.catching(name):
            if deployment := play_hosts.deployment_of(name):
                key, own, environment = _settings(role, play_hosts, name, deployment)
                entry = _entry(role, play_hosts[name])
                calls.setdefault(key, ModuleCall(role, deployment, environment)).entries[name] = entry
                settings[key][name] = own
    outside_limit: dict[str, dict[str, Json]] = defaultdict(dict)
    elsewhere: dict[str, dict[str, Json]] = defaultdict(dict)
    of_the_play = set(play_hosts.play.hosts_without_limit() if play_hosts.is_limited else ())
    for name in sorted({*play_hosts.play.inventory_hosts()}.difference(scope)):
        # Such a host has run no task, and lacks what tasks set.
        with suppress(BadVariable, AnsibleError):
            if deployment := play_hosts.deployment_of(name):
                key, own, _ = _settings(role, play_hosts, name, deployment)
                elsewhere[key][name] = own
                outside_limit[key] |= {name: own} if name in of_the_play else {}
    for key, call in calls.items():
        findings.errors.add(None, *_disagreements(call, settings[key], outside_limit[key]), *_duplicate_names(call))
        with findings.catching():
            _set_options(call, next(iter(settings[key].values())))
            # In the order of the names, so that a saved plan does not depend on that of the play.
            call.options |= added_up(
                dict(sorted((settings[key] | outside_limit[key]).items())), lenient=role == TEARDOWN
            )
            # Other plays must not undo what this one does.
            added_up(settings[key] | elsewhere[key], lenient=role == TEARDOWN)
        if role == PROVISION:
            hosts = [play_hosts[name] for name in (*settings[key], *outside_limit[key])]
            call.options |= _if_the_same(hosts, "protect", boolean) | _if_the_same(hosts, "on_drift", word)
            call.other_hosts = list(elsewhere[key]) if play_hosts.is_limited else []
            call.options |= {"limit_shared": True} if outside_limit[key] else {}
    if role == PROVISION and not findings.errors.messages():
        _share_out_names(list(calls.values()), findings)
    return list(calls.values())


def _if_the_same(hosts: Sequence[Host], option: str, parse: Callable[[Any], Any]) -> Json:
    """Make a host's variable hold for what the hosts share too, if it is the same for them all."""
    with suppress(BadVariable, AnsibleError):
        values = {host.get(option, parse) for host in hosts}
        return {option: values.pop()} if len(values) == 1 and None not in values else {}
    return {}


def _share_out_names(calls: Sequence[ModuleCall], findings: Findings) -> None:
    """Give each call those names in portkeeper_rebuild and _replace that mean its hosts or their instances."""
    names = {key for call in calls for host, entry in call.entries.items() for key in (host, entry["name"])}
    for call, step in product(calls, (REBUILD, REPLACE)):
        options = Options(call.options, PREFIX)
        if (asked := options.get(step, exact_names)) is not None:
            own = [entry["name"] for host, entry in call.entries.items() if asked & {host, entry["name"]}]
            call.options[step] = sorted(own)
            for name in sorted(asked - names):
                options.complain(
                    step, f"{name!r} is no host or instance that this run acts on{did_you_mean(name, names)}"
                )
        findings.errors.add(None, *options.problems)


def _settings(role: str, play_hosts: PlayHosts, name: str, deployment: str) -> tuple[str, Json, dict[str, str]]:
    """Return the key of the host's call, what it says of the shared variables, and its environment."""
    host = play_hosts[name]
    settings = {key: value for key, value in host.settings(SHARED[role]).items() if key not in _SET_HERE}
    if role == TEARDOWN:
        settings |= with_hidden_vetoes(play_hosts, name, deployment_vetoes(host))
    else:
        settings = with_hidden_entries(play_hosts, name, settings)
    environment = host.cloud_environment()
    key = json.dumps([deployment, environment, *map(settings.get, PLACE_OPTIONS)], sort_keys=True)
    return key, settings, environment


def _entry(role: str, host: Host) -> Json:
    """Return the host's entry in `instances`."""
    written = {key: host.raw[INSTANCE_PREFIX + key] for key in INSTANCE_OPTIONS if host.has(f"instance_{key}")}
    if role == TEARDOWN:
        entry = instance_vetoes(written, partial(host.evaluate, "protect or keep"))
    else:
        entry = {option: host.evaluate(INSTANCE_PREFIX + option, value) for option, value in written.items()}
    fallbacks = {option: host.get(option) for option in FALLBACKS[role] if entry.get(option) is None}
    given = {option: value for option, value in (entry | fallbacks).items() if value is not None}
    return given | {"name": host.instance_name()}


def _disagreements(call: ModuleCall, settings: dict[str, Json], outside_limit: dict[str, Json]) -> Iterator[str]:
    """Yield an error for each shared variable that differs between hosts. It shows no value: some are secrets."""
    for option in sorted(
        {option for own in (*settings.values(), *outside_limit.values()) for option in own} - {*SHARED_OPTIONS}
    ):
        groups: dict[str | None, list[str]] = defaultdict(list)
        for host, own in (settings | outside_limit).items():
            if option in own or host in settings:
                groups[json.dumps(own[option], sort_keys=True) if option in own else None].append(host)
        if len(groups) > 1:
            unset = groups.pop(None, None)
            parts = [
                f"{'another' if index else 'one'} value for {hosts_label(hosts)}"
                for index, hosts in enumerate(list(groups.values())[:3])
            ]
            parts += [f"none for {hosts_label(unset)}"] if unset else []
            yield (
                f"{PREFIX}{option}: the hosts of deployment {call.deployment} share it, and disagree: "
                f"{'; '.join(parts)}. Set it once, for a group that holds them all"
            )


def _duplicate_names(call: ModuleCall) -> Iterator[str]:
    hosts = defaultdict(list)
    for host, entry in call.entries.items():
        hosts[entry["name"]].append(host)
    for name, some in hosts.items():
        if len(some) > 1:
            yield f"{hosts_label(some)}: {INSTANCE_PREFIX}name: {name} can be only one host's instance"


def _set_options(call: ModuleCall, settings: Json) -> None:
    options = call.options = dict(settings)
    call.plan_file = str(options.pop("plan_file", "")).strip()
    for switch in options.keys() & _SWITCHES:
        try:
            options[switch] = boolean(options[switch])
        except ValueError as cause:
            raise ValueError(f"{PREFIX}{switch}: {cause}") from None
    if "approved_plan" in options:
        options["approved_plan"] = plan_for(read_approved(options["approved_plan"]), call.entries)
