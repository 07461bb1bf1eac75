"""Reads the rules of a security group."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any, TypeVar

from .._kinds.security_group.record import Rule
from .._kinds.security_group.rules import ICMP, ICMP_V6, PROTOCOL_NUMBERS, protocol_number
from .reading import Options, choice, integer, list_of, text, verbatim

MAX_RULES = 2000
_WITH_PORTS = {6, 17, 33, 132, 136}
_IPV6_ONLY = {41, 43, 44, 58, 59, 60}

_KEYS = ("protocol", "port_range_min", "port_range_max", "remote_group", "direction", "ethertype", "description")
_NARROWING = {
    "address": ("remote_ip_prefix", "remote_group"),
    "port": ("port", "port_range_min"),
    "protocol": ("protocol",),
}

T = TypeVar("T")
Bounds = tuple[int | None, int | None]
Prefix = IPv4Network | IPv6Network


def read_rules(options: Options, key: str) -> tuple[Rule, ...] | None:
    entries = options.sections(key, _read_entry, limit=MAX_RULES)
    if entries is None:
        return None
    if (count := sum(len(ports) * len(prefixes) for _, ports, prefixes in entries)) > MAX_RULES:
        options.complain(key, f"stands for {count} rules, and the limit is {MAX_RULES}")
        return ()
    return tuple(
        _read_rule(entry, port, prefix) for entry, ports, prefixes in entries for port in ports for prefix in prefixes
    )


def _read_entry(options: Options) -> tuple[Options, Sequence[Bounds | None], Sequence[Prefix | None]]:
    """With its ports and prefixes. It stands for a rule for each pair of those."""
    for key in _KEYS:
        options.given(key)
    ports, prefixes = options.get("port", _some(_port_range)), options.get("remote_ip_prefix", _some(_prefix))
    return options, ports or [None], prefixes or [None]


def _some(parse: Callable[[Any], T]) -> Callable[[Any], list[T]]:
    def parse_some(value: Any) -> list[T]:
        with suppress(ValueError):
            return [parse(value)]
        if not (values := list_of(parse)(value)):
            raise ValueError("must not be empty")
        return values

    return parse_some


def _read_rule(options: Options, port: Bounds | None, prefix: Prefix | None) -> Rule:
    protocol = options.get("protocol", _protocol)
    remote_group = options.get("remote_group", text)
    implied = f"IPv{prefix.version}" if prefix else "IPv6" if protocol_number(protocol) in _IPV6_ONLY else "IPv4"
    ethertype = options.get("ethertype", choice("IPv4", "IPv6"), implied)
    if prefix and remote_group:
        options.complain("remote_group", "cannot be combined with remote_ip_prefix; write two rules")
    if prefix and ethertype != implied:
        options.complain("ethertype", f"is {ethertype}, but remote_ip_prefix {prefix} is {implied}")
    if ethertype == "IPv4" and protocol_number(protocol) in _IPV6_ONLY:
        options.complain("protocol", f"{protocol} exists only in IPv6")
    _refuse_widening(options)
    low, high = _read_bounds(options, protocol, port)
    return Rule(
        direction=options.get("direction", choice("ingress", "egress"), "ingress"),
        ethertype=ethertype,
        protocol=protocol,
        port_range_min=low,
        port_range_max=high,
        remote_ip_prefix=str(prefix) if prefix else None,
        remote_group_id=remote_group,
        description=options.get("description", verbatim),
    )


def _refuse_widening(options: Options) -> None:
    """An unset variable gives null or empty text. Read as left out, it would open the rule further than was meant."""
    for what, keys in _NARROWING.items():
        for key in keys:
            options.refuse_blank(key)
            if options.values.get(key, "") is None and not any(map(options.given, keys)):
                options.complain(key, f"has no value; give it one, or leave it out to allow every {what}")


def _read_bounds(options: Options, protocol: str | None, port: Bounds | None) -> Bounds:
    low, high = (options.get(key, _bound) for key in ("port_range_min", "port_range_max"))
    key = "port" if options.given("port") else "port_range_min"
    if key == "port":
        if (low, high) != (None, None):
            options.complain(key, "cannot be combined with port_range_min or port_range_max")
        low, high = port or (None, None)
    number = protocol_number(protocol)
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


def _protocol(value: Any) -> str | None:
    name = text(value).lower()
    if name in {"-1", "any", "all"}:
        return None
    if name not in PROTOCOL_NUMBERS and not (re.fullmatch(r"[0-9]{1,3}", name) and int(name) <= 255):
        raise ValueError(f"{value!r} is not a protocol; give a name such as tcp, a number up to 255, or -1 for any")
    return name.lstrip("0") or "0"


def _prefix(value: Any) -> Prefix:
    return ip_network(text(value), strict=False)


def _bound(value: Any) -> int | None:
    number = integer(-1, 65535)(value)
    return None if number == -1 else number


def _port_range(value: Any) -> Bounds:
    if found := re.fullmatch(r"\s*(\d+)\s*[-\N{EN DASH}:]\s*(\d+)\s*", str(value)):
        return _bound(found[1]), _bound(found[2])
    try:
        return _bound(value), _bound(value)
    except ValueError:
        raise ValueError(f"must be one port such as 22, or one range such as 8000-8100, not {value!r}") from None
