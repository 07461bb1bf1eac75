"""The types of addresses, prefixes and DNS names."""

from __future__ import annotations

import re
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_interface
from typing import Any

from .values import Value, text

Prefix = IPv4Network | IPv6Network


def _quoted(value: Any, what: str) -> str:
    if isinstance(value, (int, float)):
        raise ValueError(f"YAML read this {what} as the number {value}; put it in quotes")
    return text(value)


@Value
def address(value: Any) -> str:
    return str(ip_address(_quoted(value, "address")))


@Value
def address_or_prefix(value: Any) -> str:
    written = _quoted(value, "address")
    return str(ip_interface(written) if "/" in written else ip_address(written))


@Value
def cidr(value: Any) -> Prefix:
    written = text(value)
    try:
        meant = ip_interface(written)
    except ValueError:
        raise ValueError(f"{written!r} is not a CIDR such as 10.7.0.0/24") from None
    if "/" not in written:
        raise ValueError(f"{written!r} lacks the length of its prefix, such as /24")
    if meant.ip != meant.network.network_address:
        raise ValueError(f"{written} is an address; its network is {meant.network}")
    return meant.network


@Value
def mac_address(value: Any) -> str:
    written = _quoted(value, "MAC address").lower()
    if not re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", written):
        raise ValueError(f"{written!r} is not a MAC address such as fa:16:3e:00:00:01")
    return written.replace("-", ":")


@Value
def dns_name(value: Any) -> str:
    name = text(value).lower()
    if not re.fullmatch(r"(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?(?:\.|$))+", name):
        raise ValueError(f"{name!r} is not a DNS name")
    return name


# Neutron insists on the last dot.
dns_domain = dns_name.then(lambda name: name.removesuffix(".") + ".")
