"""Reads what a teardown needs of a declaration: names and safeguards. No mistake elsewhere in it may stop one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._base.errors import instances_label
from .._base.words import nearest
from .._kinds.floating_ip.options import ADDRESS_KEEP
from .._kinds.volume.options import KEEP
from .._kinds.volume.record import VolumeSpec
from .._model.marks import BOOT_VOLUME, Mark
from .._planning.request import Guards, InstanceSpec
from .._schema.option import Options
from .._schema.structures import is_structured, items, mapping, named_items
from .._schema.values import text
from .instances import DECLARED_INSTANCES, read_entries, unparsed_defaults
from .settings import MOVED_FROM, PROTECT


def read_for_teardown(
    options: Options, mark: Mark, guards: Guards, shared: Sequence[Mapping[str, Any]]
) -> tuple[tuple[InstanceSpec, ...] | None, Guards]:
    """The instances by name, and the guards with the safeguards that are declared."""
    listed = read_entries(options)
    given = unparsed_defaults(options)
    defaults = _vetoes(given) | _vetoes(options)
    vetoes: dict[str | None, InstanceSpec] = {None: InstanceSpec("", **defaults)}
    borrowed = {*_borrowed(given.values), *_borrowed(options.values)}
    moves: dict[str, str] = {}
    for names, entry in (*(listed or ()), *(options.read(DECLARED_INSTANCES) or ())):
        item = Options(entry, instances_label(names), options)
        own, source = _vetoes(item), item.read(MOVED_FROM)
        vetoes |= {name: replace(vetoes.get(name, vetoes[None]), **own) for name in names}
        borrowed.update(_borrowed(entry))
        if names and source and source.name and source.deployment in {None, mark.deployment}:
            moves[source.name] = names[0]
    borrowed.update(name for entry in shared for name in _borrowed(entry))
    guards = replace(guards, address_keeps=_said([keep for entry in shared for keep in _keeps_of(options, entry)]))
    instances = None if listed is None else tuple(InstanceSpec(name) for names, _ in listed for name in names)
    return instances, replace(guards, vetoes=vetoes, moves=moves, borrowed=frozenset(borrowed))


def protected_names(shared: Sequence[Mapping[str, Any]]) -> frozenset[str]:
    """Of the shared entries that declare `protect`. Any value but a plain false protects, since none is checked."""
    entries = (entry for entry in shared if entry.get("protect") is not None)
    guarded = (entry for entry in entries if Options(entry).read(PROTECT) is not False)
    return frozenset(str(entry[key]).strip() for entry in guarded for key in ("name", "cloud_name") if entry.get(key))


def _vetoes(options: Options) -> dict[str, Any]:
    """Of an instance's options only those that say `protect` or `keep`, whatever the others hold."""
    _refuse_near_misses(options, ("protect", "boot_volume", "volumes"))
    settings = {
        "protect": options.read(PROTECT),
        "boot_volume": options.get("boot_volume", lambda value: _kept(options, "boot_volume", value)),
        "volumes": options.get(
            "volumes", lambda value: tuple(_kept(options, "volumes", entry) for entry in named_items(value))
        ),
        "address_keeps": _said(list(_keeps_of(options, options.values))) or None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def _kept(parent: Options, option: str, value: Any) -> VolumeSpec:
    options = Options(mapping(value) if is_structured(value) else {}, f"{parent.where}{option}.", parent)
    _refuse_near_misses(options, ("keep",))
    keep = options.read(KEEP)
    if keep and option == "volumes":
        options.require("name")
    name = options.get("name", text) or "" if keep and option == "volumes" else BOOT_VOLUME
    return VolumeSpec(option, name, keep=keep)


def _borrowed(values: Mapping[str, Any]) -> Iterator[str]:
    """What an instance's options name as the user's own."""
    lent = (entry.get("existing") for key in ("ports", "volumes", "boot_volume") for entry in _entries(values, key))
    names = (*lent, *(entry.get("address") for entry in _floating_ips(values)))
    return (name.strip() for name in names if isinstance(name, str) and name.strip())


def _entries(values: Mapping[str, Any], option: str, shorthand: str = "name") -> Iterator[dict[str, Any]]:
    with suppress(ValueError):
        for entry in items(values.get(option)):
            yield mapping(entry) if is_structured(entry) else {shorthand: entry}


def _floating_ips(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Those that an instance or a managed port declares."""
    for holder in (values, *_entries(values, "ports")):
        for option in ("floating_ip", "floating_ips"):
            yield from _entries(holder, option, "address")


def _keeps_of(parent: Options, values: Mapping[str, Any]) -> Iterator[bool | None]:
    for entry in _floating_ips(values):
        options = Options(entry, f"{parent.where}floating_ip.", parent)
        _refuse_near_misses(options, ("keep",))
        yield options.read(ADDRESS_KEEP)


def _said(keeps: Sequence[bool | None]) -> tuple[bool | None, ...]:
    return tuple(keeps) if any(keep is not None for keep in keeps) else ()


def shared_entries(value: Any) -> Iterator[dict[str, Any]]:
    """The entries of a shared option that are mappings, with their subnets."""
    with suppress(ValueError):
        for entry in (dict(entry) for entry in items(value) if isinstance(entry, Mapping)):
            yield entry
            yield from shared_entries(entry.get("subnets"))


def _refuse_near_misses(options: Options, safeguards: tuple[str, ...]) -> None:
    for key in options.values.keys() - {*safeguards, "unprotect"}:
        if (close := nearest(str(key), safeguards, 0.75)) and not options.given(close):
            options.complain(key, f"unknown option; did you mean {close}?")
