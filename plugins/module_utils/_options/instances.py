"""Reads the options of instance_with_ports into a Request, without asking the cloud anything."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from .._base.problems import Problems, instances_label
from .._model.marks import BOOT_VOLUME, DEFAULT_DEPLOYMENT, PREFIX, Mark
from .._model.spec import NO_LEASE, GroupSpec, InstanceSpec, Request, VolumeSpec
from .guards import IGNORABLE_OF_GROUP, IGNORABLE_OF_INSTANCE, read_guards, read_ignored, read_protect, read_vetoes
from .ports import MAX_MANAGED, as_tuple, or_false, read_instance_ports, read_managed_ports, read_tags, repeated
from .reading import (
    MAX_INSTANCES,
    Options,
    boolean,
    choice,
    deployment_name,
    integer,
    is_blank,
    positive_duration,
    read_names,
    text,
    texts,
)
from .rules import read_rules
from .structures import free_form, is_plain_list, mapping, named_items

# Nova takes 65,535 characters of base64.
MAX_USER_DATA = 49149
MAX_VOLUMES = 64
MAX_GROUP_NAME = 200
MAX_LEASE_DAYS = 3650
# Ports, rules and volumes, counted for each instance that has them.
MAX_PARTS = 250_000

# Each entry's names, with its own options.
Entries = list[tuple[list[str], dict[str, Any]]]

INSTANCE_OPTIONS = tuple(known.name for known in fields(InstanceSpec))
OPTIONS = (
    *INSTANCE_OPTIONS,
    "deployment",
    "state",
    "instances",
    "defaults",
    "managed_security_groups",
    "managed_ports",
    "prune",
    "expired",
    "on_failure",
    "on_drift",
    "plan_unresolved",
    "rollback_timeout",
    "limit",
    "max_deletions",
    "unprotect",
    "approved_plan",
    "declared_instances",
)


def parse(options: Options) -> Request:
    options.refuse_blank("deployment")
    options.refuse_blank("state")
    state = options.get("state", choice("present", "absent"), "present")
    present = state == "present"
    guards = read_guards(options)
    if present:
        instances = _read_instances(options)
        if options.given("declared_instances"):
            options.complain("declared_instances", "needs state: absent")
    else:
        instances, vetoes = _read_for_teardown(options)
        guards = replace(guards, vetoes=vetoes)
    request = Request(
        mark=Mark(options.get("deployment", deployment_name, DEFAULT_DEPLOYMENT)),
        state=state,
        instances=instances,
        declared=frozenset(instance.name for instance in instances or ()),
        guards=guards,
        single=options.given("name"),
        # Teardown needs only names and safeguards, so a mistake elsewhere in a vars file must not stop it.
        managed_groups=_read_managed_groups(options) if present else None,
        managed_ports=read_managed_ports(options) if present else None,
        prune=options.get("prune", boolean, False),
        expired=options.get("expired", boolean, False),
        wait=options.get("wait", boolean, True),
        on_failure=options.get("on_failure", choice("rollback", "rollback_all", "keep"), "rollback"),
        on_drift=options.get("on_drift", choice("warn", "fail"), "warn"),
        plan_unresolved=options.get("plan_unresolved", boolean, False),
        rollback_timeout=options.get("rollback_timeout", positive_duration, 300.0),
    )
    _check_scope(options, request)
    _check_size(options, request)
    # What prune and expired act on is known only to the cloud.
    if not (request.prune or (request.expired and instances is None) or options.problems):
        options.problems += guards.unmatched_patterns(request.declared)
    return replace(request, instances=instances and tuple(item for item in instances if guards.allows(item.name)))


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
    if request.expired and (request.prune or request.state == "present"):
        options.complain("expired", "needs state: absent, and cannot be combined with prune")
    if request.state == "absent":
        options.refuse_blank("instances")
        if request.prune and mentioned:
            options.complain(
                "prune", f"with state: absent it removes the whole deployment, so leave out {mentioned[0]}"
            )
        elif not (mentioned or request.prune or request.expired):
            options.complain("name", "give this or instances; prune: true removes the whole deployment")
    elif request.prune and mentioned and not request.instances:
        options.complain("prune", "needs at least one instance; state: absent removes the whole deployment")
    elif request.instances is None and request.managed_ports is None and request.managed_groups is None:
        options.complain("name", "give this or instances")


def _read_for_teardown(options: Options) -> tuple[tuple[InstanceSpec, ...] | None, dict[str | None, InstanceSpec]]:
    """The instances by name, and the safeguards that are declared."""
    listed = _read_entries(options)
    given = Options(options.get("defaults", mapping, {}), "defaults.", options)
    defaults = read_vetoes(given) | read_vetoes(options)
    vetoes: dict[str | None, InstanceSpec] = {None: InstanceSpec("", **defaults)}
    for names, entry in (*(listed or ()), *(_read_list(options, "declared_instances") or ())):
        own = read_vetoes(Options(entry, instances_label(names), options))
        vetoes |= {name: replace(vetoes.get(name, vetoes[None]), **own) for name in names}
    return None if listed is None else tuple(InstanceSpec(name) for names, _ in listed for name in names), vetoes


def _read_instances(options: Options) -> tuple[InstanceSpec, ...] | None:
    entries = _read_entries(options)
    if entries is None:
        return None
    names = [name for expanded, _ in entries for name in expanded]
    task = Options(options.values, instances_label(names), options)
    defaults = _merged(task.section("defaults", _read_settings) or {}, _read_settings(task))
    already_wrong = bool(options.problems)
    instances, problems = [], Problems()
    for expanded, entry in entries:
        item = Options(entry, instances_label(expanded), options)
        item.given("name")
        settings = _merged(defaults, _read_settings(item))
        item.refuse_unknown()
        for name in expanded:
            instances.append(InstanceSpec(name, **settings))
            for option in _missing(instances[-1]):
                # An option that was given wrongly has its own message.
                if not (item.given(option) or task.given(option) or (already_wrong and options.given("defaults"))):
                    problems.add(name, f"{option}: is required")
            if settings.get("ports") == () and not options.problems:
                problems.add(name, "ports: needs at least one port")
    options.problems += problems.messages()
    return tuple(instances)


def _read_entries(options: Options) -> Entries | None:
    entries: Entries | None
    if options.given("name"):
        if options.given("instances"):
            options.complain("name", "cannot be combined with instances")
        entries = [(read_names(options), {})]
    else:
        entries = _read_list(options, "instances")
    for name in repeated(name for expanded, _ in entries or () for name in expanded):
        options.complain("instances", f"{name!r} is listed more than once")
    return entries


def _read_list(options: Options, key: str) -> Entries | None:
    listed = options.get(key, named_items)
    if listed is None:
        return None
    for name in listed if is_plain_list(options.values[key]) else ():
        if re.search(r"[\s;\"']", name):
            options.complain(key, f"{name!r} may be one name or several; separate names by commas or lines")
    entries = []
    total = 0
    for index, value in enumerate(listed):
        values = dict(value) if isinstance(value, Mapping) else {"name": value}
        entry = Options(values, f"{key}[{index}].", options)
        entry.require("name")
        entries.append((read_names(entry), values))
        total += len(entries[-1][0])
        if max(total, len(listed)) > MAX_INSTANCES:
            options.complain(key, f"lists more than the limit of {MAX_INSTANCES} instances for one task")
            return []
    return entries


def _merged(defaults: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**defaults, **own}
    if "metadata" in merged:
        merged["metadata"] = {**defaults.get("metadata", {}), **own.get("metadata", {})}
    return merged


def _missing(instance: InstanceSpec) -> list[str]:
    boots_from_existing = instance.boot_volume and instance.boot_volume.existing
    required = ["ports"] if instance.adopt else ["ports", "flavor", *([] if boots_from_existing else ["image"])]
    return [option for option in required if not getattr(instance, option)]


def _read_settings(options: Options) -> dict[str, Any]:
    """The instance options that are given here."""
    settings = {
        **{key: options.get(key, text) for key in ("image", "flavor", "key_name", "availability_zone", "server_group")},
        "ports": read_instance_ports(options),
        "security_groups": as_tuple(options.get("security_groups", texts)),
        "security_group_rules": read_rules(options, "security_group_rules"),
        "user_data": options.get("user_data", _user_data),
        "config_drive": options.get("config_drive", boolean),
        "scheduler_hints": options.get("scheduler_hints", free_form),
        "description": options.get("description", or_false(text)),
        "metadata": options.get("metadata", _metadata),
        "tags": options.get("tags", read_tags),
        "groups": as_tuple(options.get("groups", texts)),
        "boot_volume": options.section("boot_volume", _boot_volume, "size"),
        "volumes": _read_volumes(options),
        "expires_in": options.get("expires_in", _lease),
        "adopt": options.get("adopt", boolean),
        "protect": read_protect(options),
        "ignore_changes": read_ignored(options, IGNORABLE_OF_INSTANCE),
    }
    options.warn_of_bare_seconds("expires_in", 300)
    if doubt := _doubt_about_user_data(str(settings["user_data"] or "").strip()):
        options.warn("user_data", doubt)
    return {key: value for key, value in settings.items() if value is not None}


def _user_data(value: Any) -> str:
    # JSON is YAML, so a mapping needs no more than cloud-init's header.
    data = "#cloud-config\n" + json.dumps(free_form(value), sort_keys=True) if isinstance(value, Mapping) else value
    if not isinstance(data, str):
        raise ValueError("must be text, or a mapping of cloud-config")
    if (size := len(data.encode(errors="surrogateescape"))) > MAX_USER_DATA:
        raise ValueError(f"has {size} bytes, and the limit is {MAX_USER_DATA}")
    return data


def _doubt_about_user_data(data: str) -> str | None:
    """It never quotes the data, which may be a secret."""
    if re.fullmatch(r"(?:@|file://)?(?:[.~]{0,2}/[\w./-]+|[\w./-]+\.(?:ya?ml|sh|cfg|conf|txt|j2|json|ign|ps1))", data):
        return "looks like a file's name, and is sent as it is; for the file's text, use lookup('file', NAME)"
    with suppress(ValueError):
        if b64decode("".join(data.split()), validate=True).startswith((b"#", b"{", b"Content-Type", b"\x1f\x8b")):
            return "looks like base64 already, and will be encoded twice; give the plain text, or apply b64decode"
    return None


def _metadata(value: Any) -> dict[str, str]:
    metadata = {}
    for written, item in mapping(value).items():
        key = text(written)
        if not re.fullmatch(r"[\w:. -]+", key, re.ASCII) or key.lower().startswith(PREFIX):
            raise ValueError(f"the key {key!r} must be letters, digits and _:.- only, and not begin with {PREFIX}")
        try:
            metadata[key] = "" if is_blank(item) else text(str(item).lower() if isinstance(item, bool) else item)
        except ValueError as cause:
            raise ValueError(f"{key}: {cause}") from None
    return metadata


def _lease(value: Any) -> float:
    if str(value).strip().lower() in {"never", "false"}:
        return NO_LEASE
    if (seconds := positive_duration(value)) > MAX_LEASE_DAYS * 86400:
        raise ValueError(f"is beyond the limit of {MAX_LEASE_DAYS}d; give never for no lease")
    return seconds


def _boot_volume(options: Options) -> VolumeSpec:
    return _volume(options, "boot_volume", BOOT_VOLUME)


def _data_volume(options: Options) -> VolumeSpec:
    name = "" if options.given("existing") else options.get("name", lambda value: text(value, 60), "")
    if name == BOOT_VOLUME:
        options.complain("name", f"{BOOT_VOLUME!r} is the name of boot_volume")
    if not options.given("existing"):
        options.require("name")
    return _volume(options, "volumes", name)


def _volume(options: Options, option: str, name: str) -> VolumeSpec:
    if options.given("existing"):
        return VolumeSpec(option, name, existing=options.get("existing", text, ""))
    options.require("size")
    return VolumeSpec(
        option,
        name,
        size=options.get("size", _gigabytes, 0),
        type=options.get("type", text),
        availability_zone=options.get("availability_zone", text),
        keep=options.get("keep", boolean),
    )


def _gigabytes(value: Any) -> int:
    return integer(1, 2**31 - 1)(re.sub(r"(?i)(?<=\d)\s*g(i?b)?\s*$", "", str(value)))


def _read_volumes(options: Options) -> tuple[VolumeSpec, ...] | None:
    volumes = options.sections("volumes", _data_volume, limit=MAX_VOLUMES, named=True)
    for name in repeated(volume.name or None for volume in volumes or ()):
        options.complain("volumes", f"two volumes are called {name!r}")
    return as_tuple(volumes)


def _read_managed_groups(options: Options) -> tuple[GroupSpec, ...] | None:
    def read(group: Options) -> GroupSpec:
        group.require("name")
        return GroupSpec(
            name=group.get("name", lambda value: text(value, MAX_GROUP_NAME), ""),
            rules=read_rules(group, "rules"),
            default_rules=group.get("default_rules", boolean),
            tags=group.get("tags", read_tags),
            ignore_changes=read_ignored(group, IGNORABLE_OF_GROUP) or frozenset(),
        )

    groups = options.sections("managed_security_groups", read, "name", MAX_MANAGED, named=True)
    for name in repeated(group.name or None for group in groups or ()):
        options.complain("managed_security_groups", f"two groups are called {name!r}")
    return as_tuple(groups)
