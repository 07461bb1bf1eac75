"""Reads the guards. A wrong or empty value is an error here, since reading it as left out would turn the guard off."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .._base.words import nearest
from .._kinds.volume.record import VolumeSpec
from .._model.marks import BOOT_VOLUME
from .._planning.request import Guards
from .approved_plan import read_approval
from .reading import MAX_INSTANCES, Options, boolean, instance_names, integer, list_of, text, unknown_option
from .structures import items, looks_like_yaml, mapping, named_items

NO_LIMIT = "unlimited"
# For a survey, which cannot leave a question out.
DEFAULT_LIMIT = "default"
IGNORABLE_OF_INSTANCE = (
    *("image", "flavor", "key_name", "user_data", "config_drive", "availability_zone", "server_group"),
    *("scheduler_hints", "description", "metadata", "tags", "groups", "security_groups", "security_group_rules"),
    *("boot_volume", "volumes", "power_state", "root_disk"),
)
IGNORABLE_OF_PORT = (
    *("security_groups", "allowed_address_pairs", "fixed_ips", "port_security_enabled", "tags", "dns_name"),
    *("qos_policy", "binding_profile", "mac_address", "vnic_type", "dns_domain", "admin_state_up", "extra_dhcp_opts"),
)
IGNORABLE_OF_GROUP = ("rules", "tags")


def read_guards(options: Options) -> Guards:
    for key in ("limit", "max_deletions"):
        options.refuse_blank(key)
    limit, approval = options.get("limit", _limit), read_approval(options)
    is_counted = options.given("max_deletions") and _word(options.values["max_deletions"]) != DEFAULT_LIMIT
    return Guards(
        limit=None if limit == ("*",) else limit,
        max_deletions=options.get("max_deletions", _most),
        caps_prune=not (is_counted or approval),
        unprotect=options.get("unprotect", _exact_names, frozenset()),
        approval=approval,
    )


def _names(value: Any) -> tuple[str, ...]:
    names: list[str] = []
    for pattern in list_of(text)(value):
        names += instance_names(pattern)
        if len(names) > MAX_INSTANCES:
            raise ValueError(f"has more names than the limit of {MAX_INSTANCES}")
    return tuple(names)


def _limit(value: Any) -> tuple[str, ...]:
    if not (patterns := _names(value)):
        raise ValueError("matches no instance, since it is empty; * matches all")
    return patterns


def _exact_names(value: Any) -> frozenset[str]:
    names = _names(value)
    if pattern := next((name for name in names if "*" in name or "?" in name), None):
        raise ValueError(f"takes exact names, and {pattern!r} is a pattern")
    return frozenset(names)


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _most(value: Any) -> int | None:
    if _word(value) in {NO_LIMIT, DEFAULT_LIMIT}:
        return None
    try:
        return integer(0, 1_000_000)(value)
    except ValueError as cause:
        raise ValueError(f"{cause}; {NO_LIMIT} turns it off") from None


def read_protect(options: Options) -> bool | None:
    options.refuse_blank("protect")
    return options.get("protect", boolean)


def read_ignored(options: Options, allowed: tuple[str, ...]) -> frozenset[str] | None:
    def one(value: Any) -> str:
        if (name := text(value)) not in allowed:
            raise ValueError(f"{name}: {unknown_option(name, allowed)}")
        return name

    options.refuse_blank("ignore_changes")
    ignored = options.get("ignore_changes", list_of(one))
    return None if ignored is None else frozenset(ignored)


def read_vetoes(options: Options) -> dict[str, Any]:
    """For a teardown: of an instance's options only those that say `protect` or `keep`, whatever the others hold."""
    _refuse_near_misses(options, ("protect", "boot_volume", "volumes"))
    settings = {
        "protect": read_protect(options),
        "boot_volume": options.get("boot_volume", lambda value: _kept(options, "boot_volume", value)),
        "volumes": options.get(
            "volumes", lambda value: tuple(_kept(options, "volumes", entry) for entry in named_items(value))
        ),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _kept(parent: Options, option: str, value: Any) -> VolumeSpec:
    is_mapping = isinstance(value, Mapping) or looks_like_yaml(value)
    options = Options(mapping(value) if is_mapping else {}, f"{parent.where}{option}.", parent)
    _refuse_near_misses(options, ("keep",))
    options.refuse_blank("keep")
    keep = options.get("keep", boolean)
    if keep and option == "volumes":
        options.require("name")
    name = options.get("name", text, "") if keep and option == "volumes" else BOOT_VOLUME
    return VolumeSpec(option, name, keep=keep)


def read_borrowed(values: Mapping[str, Any]) -> Iterator[str]:
    """For a teardown: what an instance's options name as the user's own. No other mistake in them stops it."""
    for option in ("ports", "volumes", "boot_volume", "floating_ip"):
        with suppress(ValueError):
            for entry in items(values.get(option)):
                given = mapping(entry) if isinstance(entry, Mapping) or looks_like_yaml(entry) else {}
                names = [given.get("existing"), given.get("address", entry) if option == "floating_ip" else None]
                yield from (name.strip() for name in names if isinstance(name, str) and name.strip())
                yield from read_borrowed({"floating_ip": given.get("floating_ip")}) if given else ()


def read_shared_entries(value: Any) -> Iterator[dict[str, Any]]:
    """For a teardown: those that are mappings, with their subnets. No mistake in them stops it."""
    with suppress(ValueError):
        for entry in (dict(entry) for entry in items(value) if isinstance(entry, Mapping)):
            yield entry
            yield from read_shared_entries(entry.get("subnets"))


def _refuse_near_misses(options: Options, safeguards: tuple[str, ...]) -> None:
    for key in options.values.keys() - {*safeguards, "unprotect"}:
        if (close := nearest(str(key), safeguards, 0.75)) and not options.given(close):
            options.complain(key, f"unknown option; did you mean {close}?")
