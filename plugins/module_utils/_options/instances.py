"""Reads the options of instance_with_ports into a Request, without asking the cloud anything."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from .._base.problems import Problems, instances_label
from .._kinds.server.record import LADDER, POWER_STATES
from .._model.marks import DEFAULT_DEPLOYMENT, PREFIX, Mark
from .._planning.request import ADOPT_ALL, NO_LEASE, Guards, InstanceSpec, Request
from .compute import read_managed_key_pairs, read_managed_server_groups
from .groups import read_managed_groups
from .guards import (
    IGNORABLE_OF_INSTANCE,
    read_borrowed,
    read_guards,
    read_ignored,
    read_protect,
    read_shared_entries,
    read_vetoes,
)
from .members import SHORTHANDS, member, merged, read_source, refuse_conflicts
from .networks import read_managed_networks, read_managed_routers
from .ports import (
    as_tuple,
    or_false,
    read_floating_ip,
    read_instance_ports,
    read_managed_ports,
    read_tags,
    repeated,
)
from .reading import (
    MAX_INSTANCES,
    Options,
    boolean,
    choice,
    declared_names,
    deployment_name,
    integer,
    positive_duration,
    resource_id,
    text,
    texts,
    verbatim,
)
from .rules import read_rules
from .structures import free_form, is_plain_list, mapping
from .user_data import read_user_data
from .volumes import read_boot_volume, read_volumes

MAX_LEASE_DAYS = 3650
# Ports, rules and volumes, counted for each instance that has them.
MAX_PARTS = 250_000

# Each entry's names, with its own options.
Entries = list[tuple[list[str], dict[str, Any]]]

_OF_INFRASTRUCTURE: dict[str, Callable[[Options, Mark], Any]] = {
    "managed_networks": read_managed_networks,
    "managed_routers": read_managed_routers,
    "managed_key_pairs": read_managed_key_pairs,
    "managed_server_groups": read_managed_server_groups,
}
SHARED_OPTIONS = ("managed_security_groups", "managed_ports", *_OF_INFRASTRUCTURE)
PROTECTABLE = SHARED_OPTIONS[:4]
INSTANCE_OPTIONS = (*(known.name for known in fields(InstanceSpec) if known.compare), *SHORTHANDS)
OPTIONS = (
    *INSTANCE_OPTIONS,
    "deployment",
    "state",
    "instances",
    "defaults",
    *SHARED_OPTIONS,
    "prune",
    "expired",
    "on_failure",
    "on_drift",
    "batch_size",
    "plan_unresolved",
    "rollback_timeout",
    "limit",
    "max_deletions",
    "unprotect",
    "approved_plan",
    "declared_instances",
    "prune_except",
    "batch",
)


def parse(options: Options) -> Request:
    options.refuse_blank("deployment")
    options.refuse_blank("state")
    state = options.get("state", choice("present", "absent", "released"), "present")
    present = state == "present"
    guards, mark = read_guards(options), Mark(options.get("deployment", deployment_name, DEFAULT_DEPLOYMENT))
    if present:
        instances = _read_instances(options, mark)
        elsewhere = (name for names, _ in _read_list(options, "declared_instances") or () for name in names)
        guards = replace(guards, vetoes=dict.fromkeys(elsewhere, InstanceSpec("")))
    else:
        instances, guards = _read_for_teardown(options, mark, guards)
    request = Request(
        mark=mark,
        state=state,
        instances=instances,
        declared=frozenset(instance.name for instance in instances or ()),
        spared=_spared(options, mark, instances or (), present=present),
        adopts_all=present and _adopts_all(options, instances),
        guards=guards,
        single=options.given("name"),
        # Teardown needs only names and safeguards, so a mistake elsewhere in a vars file must not stop it.
        managed_groups=read_managed_groups(options, mark) if present else None,
        managed_ports=read_managed_ports(options) if present else None,
        shared={k: v for k, read in _OF_INFRASTRUCTURE.items() if present and (v := read(options, mark)) is not None},
        names_shared=state == "released" and any(map(options.given, SHARED_OPTIONS[1:])),
        prune=options.get("prune", boolean, False),
        expired=options.get("expired", boolean, False),
        wait=options.get("wait", boolean, True),
        on_failure=options.get("on_failure", choice("rollback", "rollback_all", "keep"), "rollback"),
        on_drift=options.get("on_drift", choice("fail", "warn", *LADDER), "fail"),
        batch_size=options.get("batch_size", integer(1, MAX_INSTANCES), 1),
        plan_unresolved=options.get("plan_unresolved", boolean, False),
        rollback_timeout=options.get("rollback_timeout", positive_duration, 300.0),
    )
    _check_scope(options, request)
    _check_size(options, request)
    # What prune and expired act on is known only to the cloud.
    if not (request.prune or (request.expired and instances is None) or options.problems):
        options.problems += guards.unmatched_patterns(request.declared)
    request = replace(
        request,
        instances=instances and tuple(item for item in instances if guards.allows(item.name)),
        guards=replace(
            guards,
            protect=read_protect(Options(options.values)),
            protected_shared=_protected_shared(options),
            blanks=tuple(options.blanks),
        ),
    )
    batch = frozenset(options.get("batch", texts) or ())
    return request if options.values.get("batch") is None else request.narrowed_to(batch)


def _spared(options: Options, mark: Mark, instances: Sequence[InstanceSpec], *, present: bool) -> frozenset[str]:
    sources = [spec.moved_from for spec in instances if spec.moved_from]
    for source in repeated(sources):
        options.complain("moved_from", f"{source.deployment}/{source.instance} can become only one instance")
    if options.given("prune_except") and not present:
        options.complain("prune_except", "needs state: present")
    excepted = frozenset(options.get("prune_except", texts) or ())
    return excepted.union(source.instance or "" for source in sources if source.shared == mark)


def _adopts_all(options: Options, instances: Sequence[InstanceSpec] | None) -> bool:
    if instances:
        return any(spec.adopt == ADOPT_ALL for spec in instances)
    defaults = Options(options.get("defaults", mapping, {}), "defaults.", options)
    return options.get("adopt", _adopt, defaults.get("adopt", _adopt)) == ADOPT_ALL


def _check_size(options: Options, request: Request) -> None:
    parts = sum(len(group.rules or ()) for group in request.managed_groups or ())
    for instance in request.instances or ():
        parts += len(instance.security_group_rules or ()) + len(instance.all_volumes)
        parts += sum(1 + len(port.subports or ()) for port in instance.ports)
    if parts > MAX_PARTS:
        cause = f"have {parts} ports, rules and volumes in all, and the limit for one task is {MAX_PARTS}"
        options.complain("instances", f"{cause}; put the rules that they share in a managed group")


def _check_scope(options: Options, request: Request) -> None:
    """No slip in a variable may turn into "all of them"."""
    options.refuse_blank("name")
    mentioned = [key for key in ("name", "instances") if options.values.get(key) is not None]
    for key in ("prune", "expired"):
        if getattr(request, key) and not options.given("deployment"):
            options.complain(key, "needs an explicit deployment")
    if request.expired and (request.prune or request.state != "absent"):
        options.complain("expired", "needs state: absent, and cannot be combined with prune")
    if request.state != "present":
        verb = "removes" if request.state == "absent" else "releases"
        options.refuse_blank("instances")
        if request.prune and mentioned:
            options.complain(
                "prune", f"with state: {request.state} it {verb} the whole deployment, so leave out {mentioned[0]}"
            )
        elif not (mentioned or request.prune or request.expired):
            options.complain("name", f"give this or instances; prune: true {verb} the whole deployment")
    elif request.prune and mentioned and not request.instances:
        options.complain("prune", "needs at least one instance; state: absent removes the whole deployment")
    elif request.instances is None and not any(map(options.given, SHARED_OPTIONS)):
        options.complain("name", "give this or instances")


def _shared_entries(options: Options) -> list[dict[str, Any]]:
    return [entry for key in PROTECTABLE for entry in read_shared_entries(options.values.get(key))]


def _protected_shared(options: Options) -> frozenset[str]:
    """Stored or not. A value that is not plainly false protects, since a teardown checks no more of these entries."""
    entries = (entry for entry in _shared_entries(options) if entry.get("protect") is not None)
    guarded = (entry for entry in entries if read_protect(Options(entry)) is not False)
    return frozenset(str(entry[key]).strip() for entry in guarded for key in ("name", "cloud_name") if entry.get(key))


def _read_for_teardown(options: Options, mark: Mark, guards: Guards) -> tuple[tuple[InstanceSpec, ...] | None, Guards]:
    """The instances by name, and the guards with the safeguards that are declared."""
    listed = _read_entries(options)
    given = Options(options.get("defaults", mapping, {}), "defaults.", options)
    defaults = read_vetoes(given) | read_vetoes(options)
    vetoes: dict[str | None, InstanceSpec] = {None: InstanceSpec("", **defaults)}
    borrowed = {*read_borrowed(given.values), *read_borrowed(options.values)}
    moves: dict[str, str] = {}
    for names, entry in (*(listed or ()), *(_read_list(options, "declared_instances") or ())):
        item = Options(entry, instances_label(names), options)
        own, source = read_vetoes(item), item.section("moved_from", read_source, "name")
        vetoes |= {name: replace(vetoes.get(name, vetoes[None]), **own) for name in names}
        borrowed.update(read_borrowed(entry))
        if names and source and source.name and source.deployment in {None, mark.deployment}:
            moves[source.name] = names[0]
    borrowed.update(name for entry in _shared_entries(options) for name in read_borrowed(entry))
    instances = None if listed is None else tuple(InstanceSpec(name) for names, _ in listed for name in names)
    return instances, replace(guards, vetoes=vetoes, moves=moves, borrowed=frozenset(borrowed))


def _read_instances(options: Options, mark: Mark) -> tuple[InstanceSpec, ...] | None:
    entries = _read_entries(options)
    if entries is None:
        return None
    names = [name for expanded, _ in entries for name in expanded]
    task = Options(options.values, instances_label(names), options)
    shared = task.section("defaults", _read_settings) if options.given("defaults") else None
    defaults = merged(shared or {}, _read_settings(task))
    already_wrong = bool(options.problems)
    instances, problems = [], Problems()
    for expanded, entry in entries:
        item = Options(entry, instances_label(expanded), options)
        item.given("name")
        settings = merged(defaults, _read_settings(item))
        item.refuse_unknown()
        for name in expanded:
            instances.append(member(mark.of(name), settings, problems))
            for option in _missing(instances[-1]):
                # An option that was given wrongly has its own message.
                if not (item.given(option) or task.given(option) or (already_wrong and options.given("defaults"))):
                    problems.add(name, f"{option}: is required")
            if settings.get("ports") == () and not options.problems:
                problems.add(name, "ports: needs at least one port")
        zones, used = settings.get("availability_zones", ()), {s.availability_zone for s in instances[-len(expanded) :]}
        if len(expanded) >= len(zones) > len(used):
            advice = "count them in steps of one, or list the names one by one if that is meant"
            item.complain("availability_zones", f"the numbers in these names leave a zone empty; {advice}")
    options.problems += problems.messages()
    return tuple(instances)


def _read_entries(options: Options) -> Entries | None:
    entries: Entries | None
    if options.given("name"):
        if options.given("instances"):
            options.complain("name", "cannot be combined with instances")
        entries = [(options.get("name", declared_names, []), {})]
    else:
        entries = _read_list(options, "instances")
    for name in repeated(name for expanded, _ in entries or () for name in expanded):
        options.complain("instances", f"{name!r} is listed more than once")
    return entries


def _read_list(options: Options, key: str) -> Entries | None:
    listed = options.entries(key, named=True)
    if listed is None:
        return None
    for name in listed if is_plain_list(options.values[key]) else ():
        if re.search(r"[\s;\"']", name):
            options.complain(key, f"{name!r} may be one name or several; separate names by commas or lines")
    entries: Entries = []
    total = 0
    for index, value in enumerate(listed):
        values = dict(value) if isinstance(value, Mapping) else {"name": value}
        entry = Options(values, f"{key}[{index}].", options)
        entry.require("name")
        entries.append((entry.get("name", declared_names, []), values))
        total += len(entries[-1][0])
        if max(total, len(listed)) > MAX_INSTANCES:
            options.complain(key, f"lists more than the limit of {MAX_INSTANCES} instances for one task")
            return []
    return entries


def _missing(instance: InstanceSpec) -> list[str]:
    boots_from_existing = instance.boot_volume and instance.boot_volume.existing
    required = ["ports"] if instance.adopt else ["ports", "flavor", *([] if boots_from_existing else ["image"])]
    return [option for option in required if not getattr(instance, option)]


def _read_settings(options: Options) -> dict[str, Any]:
    """The instance options that are given here."""
    earlier_blanks = len(options.blanks)
    settings = {
        **{key: options.get(key, text) for key in ("image", "flavor", "key_name", "availability_zone", "server_group")},
        "ports": read_instance_ports(options),
        "security_groups": as_tuple(options.get("security_groups", texts)),
        "security_group_rules": read_rules(options, "security_group_rules"),
        **read_user_data(options),
        "availability_zones": as_tuple(options.get("availability_zones", texts)) or None,
        "floating_ip": (read_floating_ip(options) or False) if options.given("floating_ip") else None,
        "config_drive": options.get("config_drive", boolean),
        "scheduler_hints": options.get("scheduler_hints", free_form),
        "description": options.get("description", or_false(_description)),
        "metadata": options.get("metadata", _metadata),
        "tags": options.get("tags", read_tags),
        "groups": as_tuple(options.get("groups", texts)),
        "boot_volume": options.section("boot_volume", read_boot_volume, "size"),
        "volumes": read_volumes(options),
        "expires_in": options.get("expires_in", _lease),
        "adopt": options.get("adopt", _adopt),
        "id": options.get("id", resource_id),
        "moved_from": options.section("moved_from", read_source, "name"),
        "power_state": options.get("power_state", choice(*POWER_STATES)),
        "track_image": options.get("track_image", boolean),
        "protect": read_protect(options),
        "ignore_changes": read_ignored(options, IGNORABLE_OF_INSTANCE),
    }
    options.refuse_bare_seconds("expires_in", 300)
    given = {key: value for key, value in settings.items() if value is not None}
    refuse_conflicts(options, given)
    return given | {"blanks": tuple(path.removeprefix(options.where) for path in options.blanks[earlier_blanks:])}


def _adopt(value: Any) -> bool | str:
    try:
        return ADOPT_ALL if str(value).strip().lower() == ADOPT_ALL else boolean(value)
    except ValueError:
        raise ValueError(f"must be true or false, or {ADOPT_ALL}, not {value!r}") from None


def _description(value: Any) -> str:
    """Nova holds one line, so the line end with which YAML closes a block is no part of it."""
    line = verbatim(value.rstrip("\r\n") if isinstance(value, str) else value)
    if odd := next((c for c in line if not c.isprintable() and unicodedata.category(c) != "Zs"), None):
        raise ValueError(f"holds {odd!r}, and Nova takes one line of printable text; metadata takes any")
    return line


def _metadata(value: Any) -> dict[str, str]:
    metadata = {}
    for written, item in mapping(value).items():
        key = text(written)
        if not re.fullmatch(r"[\w:. -]+", key, re.ASCII) or key.lower().startswith(PREFIX):
            raise ValueError(f"the key {key!r} must be letters, digits and _:.- only, and not begin with {PREFIX}")
        try:
            metadata[key] = "" if item is None else verbatim(str(item).lower() if isinstance(item, bool) else item)
        except ValueError as cause:
            raise ValueError(f"{key}: {cause}") from None
    return metadata


def _lease(value: Any) -> float:
    if str(value).strip().lower() in {"never", "false"}:
        return NO_LEASE
    if (seconds := positive_duration(value)) > MAX_LEASE_DAYS * 86400:
        raise ValueError(f"is beyond the limit of {MAX_LEASE_DAYS}d; give never for no lease")
    return seconds
