"""Reads the options of ports."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from ipaddress import ip_address, ip_interface
from typing import Any, TypeVar

from .._kinds.floating_ip.record import FloatingIpSpec
from .._kinds.port.record import DhcpOption, FixedIpSpec, PairSpec, PortSpec
from .._model.marks import PREFIX, TAG_LENGTH
from .guards import IGNORABLE_OF_PORT, read_ignored, read_protect
from .reading import Options, boolean, choice, integer, list_of, text, texts, verbatim
from .structures import free_form

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

MAX_PORTS = 64
MAX_SUBPORTS = 4094
MAX_MANAGED = 1000
MAX_TAGS = 49
_OF_THE_ATTACHMENT = {"existing", "primary", "device_tag", "floating_ip"}


def as_tuple(values: Iterable[T] | None) -> tuple[T, ...] | None:
    return None if values is None else tuple(values)


def repeated(values: Iterable[H | None]) -> list[H]:
    return [value for value, count in Counter(values).items() if count > 1 and value is not None]


def or_false(parse: Callable[[Any], str]) -> Callable[[Any], str]:
    """Blank means left out, so `false` is how an attribute is cleared."""
    return lambda value: "" if str(value).strip().lower() == "false" else parse(value)


def _tag(value: Any) -> str:
    tag = text(value, TAG_LENGTH)
    if re.search("[/,]", tag) or not tag.strip(".") or tag.lower().startswith(PREFIX):
        raise ValueError(f"{tag!r} must not hold a slash or comma, be only dots, or begin with {PREFIX}")
    return tag


def read_tags(value: Any) -> tuple[str, ...]:
    tags = list_of(_tag)(value)
    if len(tags) > MAX_TAGS:
        raise ValueError(f"has {len(tags)} entries, and the limit is {MAX_TAGS}")
    return tuple(tags)


def read_instance_ports(options: Options) -> tuple[PortSpec, ...] | None:
    ports = options.sections("ports", _instance_port, "network", MAX_PORTS)
    if ports is None:
        return None
    if sum(port.primary for port in ports) > 1:
        options.complain("ports", "only one port can be primary")
    for name in repeated(port.name for parent in ports for port in (parent, *(parent.subports or ()))):
        options.complain("ports", f"two ports are called {name!r}")
    return tuple(_placed(port, f"ports[{index}]") for index, port in enumerate(ports))


def read_managed_ports(options: Options) -> tuple[PortSpec, ...] | None:
    ports = options.sections("managed_ports", _managed_port, limit=MAX_MANAGED, named=True)
    if ports is None:
        return None
    for name in repeated(port.name for port in ports):
        options.complain("managed_ports", f"two ports are called {name!r}")
    return tuple(_placed(port, f"managed_ports[{index}]") for index, port in enumerate(ports))


def _placed(port: PortSpec, ref: str) -> PortSpec:
    subports = port.subports and [_placed(sub, f"{ref}.trunk.subports[{n}]") for n, sub in enumerate(port.subports)]
    return replace(port, ref=ref, subports=as_tuple(subports))


def _instance_port(options: Options) -> PortSpec:
    if options.given("existing"):
        port = PortSpec("", existing=options.get("existing", text, ""))
        for key in [key for key in options.values if key not in _OF_THE_ATTACHMENT]:
            if options.given(key):
                options.complain(key, "cannot be combined with existing, since such a port is never edited")
    else:
        trunk_name, subports = options.section("trunk", _trunk) or (None, None)
        port = replace(_port(options), trunk_name=trunk_name, subports=subports)
    return replace(
        port,
        primary=options.get("primary", boolean, False),
        device_tag=options.get("device_tag", _tag),
        **_floating_ip_fields(options),
    )


def _managed_port(options: Options) -> PortSpec:
    options.require("name")
    return replace(_port(options), **_floating_ip_fields(options), protect=read_protect(options))


def _floating_ip_fields(options: Options) -> dict[str, Any]:
    wanted = read_floating_ip(options)
    return {"floating_ip": wanted, "declines_floating_ip": options.given("floating_ip") and not wanted}


def _trunk(options: Options) -> tuple[str | None, tuple[PortSpec, ...]]:
    subports = options.sections("subports", _subport, limit=MAX_SUBPORTS) or []
    for number in repeated(subport.segmentation_id for subport in subports):
        options.complain("subports", f"two subports have segmentation_id {number}")
    return options.get("cloud_name", text), tuple(subports)


def _subport(options: Options) -> PortSpec:
    options.require("segmentation_id")
    return replace(
        _port(options),
        segmentation_id=options.get("segmentation_id", integer(1, MAX_SUBPORTS)),
        segmentation_type=options.get("segmentation_type", choice("vlan"), "vlan"),
    )


def _port(options: Options) -> PortSpec:
    port = PortSpec(
        "",
        name=options.get("name", text),
        network=options.get("network", text),
        fixed_ips=_fixed_ips(options),
        security_groups=as_tuple(options.get("security_groups", texts)),
        port_security_enabled=options.get("port_security_enabled", boolean),
        allowed_address_pairs=as_tuple(options.sections("allowed_address_pairs", _pair, "ip_address")),
        mac_address=options.get("mac_address", _mac_address),
        vnic_type=options.get("vnic_type", lambda value: text(value).lower()),
        binding_profile=options.get("binding_profile", free_form),
        dns_name=options.get("dns_name", or_false(_dns_name)),
        dns_domain=options.get("dns_domain", or_false(dns_domain)),
        admin_state_up=options.get("admin_state_up", boolean),
        extra_dhcp_opts=_dhcp_options(options),
        qos_policy=options.get("qos_policy", or_false(text)),
        tags=options.get("tags", read_tags),
        ignore_changes=read_ignored(options, IGNORABLE_OF_PORT) or frozenset(),
    )
    if not options.given("network") and not any(fixed.subnet for fixed in port.fixed_ips or ()):
        options.complain("network", "is required, unless a subnet is given")
    if port.port_security_enabled is False and (port.security_groups or port.allowed_address_pairs):
        options.complain("port_security_enabled", "cannot be false while security groups or address pairs are set")
    return port


def _dhcp_options(options: Options) -> tuple[DhcpOption, ...] | None:
    def read(option: Options) -> DhcpOption:
        option.require("opt_name")
        option.require("opt_value")
        name, value = option.get("opt_name", lambda name: text(name, 64), ""), option.get("opt_value", verbatim, "")
        return DhcpOption(name, value, int(option.get("ip_version", choice("4", "6"), "4")))

    listed = options.sections("extra_dhcp_opts", read)
    for name, _ in repeated((option.opt_name, option.ip_version) for option in listed or ()):
        options.complain("extra_dhcp_opts", f"{name!r} is given twice")
    return None if listed is None else tuple(sorted(listed))


def dns_domain(value: Any) -> str:
    """Neutron insists on the last dot."""
    return _dns_name(value).removesuffix(".") + "."


def _fixed_ips(options: Options) -> tuple[FixedIpSpec, ...] | None:
    subnet, address = options.get("subnet", text), options.get("ip_address", read_address)
    listed = options.sections("fixed_ips", _fixed_ip, "ip_address")
    if listed is None:
        return (FixedIpSpec(subnet, address),) if subnet or address else None
    if address:
        options.complain("ip_address", "cannot be combined with fixed_ips")
    return tuple(replace(fixed, subnet=fixed.subnet or subnet) for fixed in listed)


def _fixed_ip(options: Options) -> FixedIpSpec:
    if not (options.given("subnet") | options.given("ip_address")):
        options.complain("subnet", "is required, unless ip_address is given")
    return FixedIpSpec(options.get("subnet", text), options.get("ip_address", read_address))


def _pair(options: Options) -> PairSpec:
    if options.given("port") == options.given("ip_address"):
        options.complain("ip_address", "give either this or port")
    return PairSpec(
        options.get("ip_address", _address_or_prefix),
        options.get("port", text),
        options.get("mac_address", _mac_address),
    )


def read_floating_ip(options: Options) -> FloatingIpSpec | None:
    def read(section: Options) -> FloatingIpSpec:
        if not (section.given("network") | section.given("address") | section.given("subnet")):
            section.complain("network", "is required, unless address or subnet is given")
        if section.given("address") and section.given("subnet"):
            section.complain("subnet", "cannot be combined with address, which is in a subnet already")
        section.refuse_blank("address")
        return FloatingIpSpec(
            section.get("network", text), section.get("address", read_address), section.get("subnet", text)
        )

    written = str(options.values["floating_ip"]).strip().lower() if options.given("floating_ip") else "false"
    if written == "true":
        options.complain("floating_ip", "must say where from: {network: NAME}, or {address: ADDRESS} for one you have")
    if written in {"true", "false"}:
        return None
    return options.section("floating_ip", read, "address" if re.fullmatch(r"\d+(\.\d+){3}", written) else "network")


def _unquoted(value: Any, what: str) -> str:
    if isinstance(value, (int, float)):
        raise ValueError(f"YAML read this {what} as the number {value}; put it in quotes")
    return text(value)


def read_address(value: Any) -> str:
    return str(ip_address(_unquoted(value, "address")))


def _address_or_prefix(value: Any) -> str:
    written = _unquoted(value, "address")
    return str(ip_interface(written) if "/" in written else ip_address(written))


def _mac_address(value: Any) -> str:
    written = _unquoted(value, "MAC address").lower()
    if not re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", written):
        raise ValueError(f"{written!r} is not a MAC address such as fa:16:3e:00:00:01")
    return written.replace("-", ":")


def _dns_name(value: Any) -> str:
    name = text(value).lower()
    if not re.fullmatch(r"(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?(?:\.|$))+", name):
        raise ValueError(f"{name!r} is not a DNS name")
    return name
