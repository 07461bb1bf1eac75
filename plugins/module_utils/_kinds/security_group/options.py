"""The options of security groups and their rules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_network
from itertools import product
from typing import Any, NamedTuple, TypeVar

from ..._schema.addresses import Prefix
from ..._schema.common import IDENTITY, SharedOption, ignore_changes, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList
from ..._schema.values import Value, boolean, choice, integer, list_of, text, texts, verbatim
from .record import GroupSpec, Rule
from .rules import ICMP, ICMP_V6, PROTOCOL_NUMBERS, protocol_number

MAX_RULES = 2000
_WITH_PORTS = {6, 17, 33, 132, 136}
_IPV6_ONLY = {41, 43, 44, 58, 59, 60}
_NARROWING = {
    "address": ("remote_ip_prefix", "remote_group", "remote_address_group"),
    "port": ("port", "port_range_min"),
    "protocol": ("protocol",),
}

T = TypeVar("T")
Bounds = tuple[int | None, int | None]

# -1 is Neutron's word for any.
_bound = integer(-1, 65535).then(lambda number: None if number == -1 else number)


@Value
def _protocol(value: Any) -> str | None:
    name = text(value).lower()
    if name in {"-1", "any", "all"}:
        return None
    if name not in PROTOCOL_NUMBERS and not (re.fullmatch(r"[0-9]{1,3}", name) and int(name) <= 255):
        raise ValueError(f"{value!r} is not a protocol; give a name such as tcp, a number up to 255, or -1 for any")
    return name.lstrip("0") or "0"


@Value
def _port_range(value: Any) -> Bounds:
    if found := re.fullmatch(r"\s*(\d+)\s*[-\N{EN DASH}:]\s*(\d+)\s*", str(value)):
        return _bound(found[1]), _bound(found[2])
    try:
        return _bound(value), _bound(value)
    except ValueError:
        raise ValueError(f"must be one port such as 22, or one range such as 8000-8100, not {value!r}") from None


def _one_or_more(element: Value[T]) -> Value[tuple[T, ...]]:
    listed = list_of(element)

    def parse(value: Any) -> tuple[T, ...]:
        with suppress(ValueError):
            return (element(value),)
        if not (values := listed(value)):
            raise ValueError("must not be empty")
        return values

    return listed.parsed_by(parse)


_OF_RULE = declare(
    Option(
        "protocol",
        _protocol,
        "A name such as V(tcp), a number, or V(-1) for any, which is the default.",
        refuses_blank=True,
    ),
    Option(
        "port",
        _one_or_more(_port_range),
        "A port such as V(22), a range such as V(8000-8100), or a list of those, with a rule for each.",
        refuses_blank=True,
    ),
    Option("port_range_min", _bound, "The first port, or the ICMP type.", refuses_blank=True),
    Option("port_range_max", _bound, "The last port, or the ICMP code."),
    Option(
        "remote_ip_prefix",
        _one_or_more(text.then(lambda written: ip_network(written, strict=False))),
        """The other side's address or prefix, or a list of those, with a rule for each. Empty text and an empty list
        are errors, since they could mean anyone.""",
        refuses_blank=True,
    ),
    Option(
        "remote_group",
        text,
        "The other side's group, managed or existing. The instance's name means its own group.",
        refuses_blank=True,
    ),
    Option(
        "remote_address_group",
        text,
        "An address group that exists, by name or ID, as the other side.",
        refuses_blank=True,
        since="2.0.0",
    ),
    Option("direction", choice("ingress", "egress"), "The direction of the traffic.", default="ingress"),
    Option("ethertype", choice("IPv4", "IPv6"), "By default that of C(remote_ip_prefix), else V(IPv4)."),
    Option("description", verbatim, "Set when the rule is made. Neutron cannot change it afterwards."),
)


class _Entry(NamedTuple):
    """An entry of a list of rules. It stands for a rule for each pair of its ports and prefixes."""

    options: Options
    parsed: Parsed
    ports: Sequence[Bounds | None]
    prefixes: Sequence[Prefix | None]


def _entry(options: Options, parsed: Parsed) -> _Entry:
    # An unset variable may give null. Read as left out, it would open the rule further than was meant.
    for what, keys in _NARROWING.items():
        for key in keys:
            if options.values.get(key, "") is None and not any(map(options.given, keys)):
                options.complain(key, f"has no value; give it one, or leave it out to allow every {what}")
    return _Entry(options, parsed, parsed.get("port", [None]), parsed.get("remote_ip_prefix", [None]))


def _rules(entries: Sequence[_Entry]) -> tuple[Rule, ...]:
    if (count := sum(len(entry.ports) * len(entry.prefixes) for entry in entries)) > MAX_RULES:
        raise ValueError(f"stands for {count} rules, and the limit is {MAX_RULES}")
    return tuple(
        _rule(options, parsed, port, prefix)
        for options, parsed, ports, prefixes in entries
        for port, prefix in product(ports, prefixes)
    )


def _rule(options: Options, parsed: Parsed, port: Bounds | None, prefix: Prefix | None) -> Rule:
    protocol, remote_group = parsed.get("protocol"), parsed.get("remote_group")
    implied = f"IPv{prefix.version}" if prefix else "IPv6" if protocol_number(protocol) in _IPV6_ONLY else "IPv4"
    ethertype = parsed.get("ethertype", implied)
    if prefix and remote_group:
        options.complain("remote_group", "cannot be combined with remote_ip_prefix; write two rules")
    if "remote_address_group" in parsed and (prefix or remote_group):
        options.complain("remote_address_group", "cannot be combined with another remote; write two rules")
    if prefix and ethertype != implied:
        options.complain("ethertype", f"is {ethertype}, but remote_ip_prefix {prefix} is {implied}")
    if ethertype == "IPv4" and protocol_number(protocol) in _IPV6_ONLY:
        options.complain("protocol", f"{protocol} exists only in IPv6")
    low, high = _bounds(options, parsed, port)
    return Rule(
        direction=parsed["direction"],
        ethertype=ethertype,
        protocol=protocol,
        port_range_min=low,
        port_range_max=high,
        remote_ip_prefix=str(prefix) if prefix else None,
        remote_group_id=remote_group,
        remote_address_group_id=parsed.get("remote_address_group"),
        description=parsed.get("description"),
    )


def _bounds(options: Options, parsed: Parsed, port: Bounds | None) -> Bounds:
    low, high = parsed.get("port_range_min"), parsed.get("port_range_max")
    key = "port" if options.given("port") else "port_range_min"
    if key == "port":
        if (low, high) != (None, None):
            options.complain(key, "cannot be combined with port_range_min or port_range_max")
        low, high = port or (None, None)
    number = protocol_number(parsed.get("protocol"))
    if (low, high) == (None, None):
        return None, None
    if number in _WITH_PORTS:
        high = low if high is None else high
        if low is None or high is None or not 1 <= low <= high:
            options.complain(key, f"{low} to {high} is not a range of ports from 1 to 65535, lowest first")
    elif number in {ICMP, ICMP_V6}:
        if key == "port" or low is None or max(low, high or 0) > 255:
            options.complain(key, "ICMP has no ports; port_range_min is its type and port_range_max its code, to 255")
    else:
        options.complain(key, "needs a protocol that has ports, such as tcp or udp")
    return low, high


_RULES = SectionList(Section(_OF_RULE, _entry), limit=MAX_RULES, finish=_rules)
SECURITY_GROUP_OPTIONS = declare(
    Option(
        "security_groups",
        texts,
        """Groups for each port that has no list of its own, managed or existing, by name or ID. V([]) means none.
        With neither these nor O(security_group_rules), the cloud's C(default) group applies.""",
    ),
    Option(
        "security_group_rules",
        _RULES,
        """Gives the instance a group of its own, on all its own ports, with these rules beside the cloud's defaults.
        New rules are added before old ones are removed.""",
    ),
)

_OF_GROUP = IDENTITY | declare(
    Option("rules", _RULES, "Its rules."),
    Option(
        "default_rules",
        boolean,
        """V(false) removes the rules that the cloud gives a new group, usually all egress, and V(true) puts them back.
        When left out, they stay as they are.""",
    ),
    Option(
        "stateful",
        boolean,
        "V(false) for a group that tracks no connections. It cannot change while a port uses the group.",
        since="1.1.0",
    ),
    ignore_changes("Options that are set when the group is made, and never changed afterwards.", "rules", "tags"),
)


def _group(options: Options, parsed: Parsed) -> GroupSpec:
    if parsed.get("cloud_name", "").lower() == "default":
        options.complain(
            "cloud_name", "default is the cloud's own group; name it in security_groups, and do not declare it"
        )
    return GroupSpec(**parsed)


MANAGED_SECURITY_GROUPS = SharedOption(
    "managed_security_groups",
    shared_list(Section(_OF_GROUP, _group, shorthand="name")),
    """Groups that the deployment's instances share. They stay while the deployment has an instance or a managed port,
    and go with the last.""",
    noun="group",
)
