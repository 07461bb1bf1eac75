"""The option dns_records."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from ..._schema.addresses import dns_name
from ..._schema.option import Declarations, Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList
from ..._schema.values import choice, integer, positive_duration, text
from .record import DnsRecordSpec

_NAME = re.compile(r"(\*\.)?([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}")
_LONGEST_NAME = 253
_VERSIONS = {"A": (4,), "AAAA": (6,), "both": (4, 6)}


def whole_name(written: str, zone: str) -> str:
    name = written.lower().removesuffix(".")
    if name == "@":
        return zone
    if not (name == zone or name.endswith(f".{zone}")):
        if "." in written.removeprefix("*."):
            raise ValueError(f"{written!r} is outside the zone {zone}; write {name}.{zone} if that is meant")
        name = f"{name}.{zone}"
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise ValueError(f"{name!r} is not a DNS name")
    return name


def with_names(entries: Sequence[DnsRecordSpec], owner: str) -> tuple[DnsRecordSpec, ...]:
    try:
        return tuple(entry if entry.name else replace(entry, name=whole_name(owner, entry.zone)) for entry in entries)
    except ValueError as cause:
        raise ValueError(f"needs a name, since its owner's will not do: {cause}") from None


def _record(options: Options, parsed: Parsed) -> DnsRecordSpec:
    spec = DnsRecordSpec(
        parsed["zone"], None, parsed["address"], _VERSIONS.get(parsed.get("type", "")), parsed.get("ttl")
    )
    with options.blaming("name"):
        return replace(spec, name=whole_name(parsed["name"], spec.zone)) if "name" in parsed else spec
    return replace(spec, name=parsed["name"])


RECORD_OPTIONS = declare(
    Option(
        "zone",
        dns_name.then(lambda name: name.removesuffix(".")),
        "The name of a zone in Designate that the project has, or that is shared with it.",
        required=True,
    ),
    Option(
        "name",
        text,
        "One label, V(@) for the zone itself, or a whole name within the zone. It may begin with C(*.).",
        refuses_blank=True,
    ),
    Option(
        "address",
        choice(access="The floating IP if there is one, and else the primary address.", primary="The fixed address."),
        "Which address it holds.",
        default="access",
    ),
    Option(
        "type",
        choice(*_VERSIONS),
        "V(AAAA) holds the IPv6 address of the primary port. By default V(A), unless that port has only IPv6.",
    ),
    Option(
        "ttl",
        positive_duration.then(lambda seconds: integer(1, 2**31 - 1)(ceil(seconds))),
        "As a duration. By default the zone's.",
    ),
)


def record_list(options: Declarations) -> SectionList:
    return SectionList(Section(options, _record, shorthand="zone"), limit=100)


DNS_RECORDS = Option(
    "dns_records",
    record_list(RECORD_OPTIONS),
    """Names for the instance's address. By default the name is the instance's. A record of ours goes when it is no
    longer listed, and always before its address. One that is not ours is never overwritten.""",
    since="2.0.0",
)
