"""The options of ports: an instance's, and those that the deployment shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._schema.addresses import address, address_or_prefix, dns_domain, dns_name, mac_address
from ..._schema.common import IDENTITY, SHARED_PROTECT, TAGS, SharedOption, ignore_changes, shared_list, tag
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated, take
from ..._schema.values import any_mapping, boolean, choice, or_false, text, text_up_to, texts, verbatim
from ..dns_record.options import DNS_RECORDS, with_names
from ..dns_record.record import DnsRecord
from ..floating_ip.options import PORT_FLOATING_IP, PORT_FLOATING_IPS
from ..trunk.kind import trunk_option
from .record import DhcpOption, FixedIpSpec, PairSpec, PortSpec


def _fixed_ip(options: Options, parsed: Parsed) -> FixedIpSpec:
    if not (options.given("subnet") or options.given("ip_address")):
        options.complain("subnet", "is required, unless ip_address is given")
    return FixedIpSpec(**parsed)


_FIXED_IP = Section(
    declare(
        Option("subnet", text, "The subnet, by name or ID."),
        Option("ip_address", address, "The address. Without it, the cloud chooses one."),
    ),
    _fixed_ip,
    shorthand="ip_address",
)


def _address_pair(options: Options, parsed: Parsed) -> PairSpec:
    if options.given("port") == options.given("ip_address"):
        options.complain("ip_address", "give either this or port")
    return PairSpec(**parsed)


_ADDRESS_PAIR = Section(
    declare(
        Option("ip_address", address_or_prefix, "An address or a prefix."),
        Option("port", text, "A managed port, or another of the project, whose addresses are meant."),
        Option("mac_address", mac_address, "The MAC address, by default the port's own."),
    ),
    _address_pair,
    shorthand="ip_address",
)


def _repeated_dhcp_options(listed: Sequence[DhcpOption]) -> Iterator[str]:
    for name, _ in repeated((option.opt_name, option.ip_version) for option in listed):
        yield f"{name!r} is given twice"


_IP_VERSION = replace(choice("4", "6").then(int), name="int", choices={4: "", 6: ""})
_DHCP_OPTION = Section(
    declare(
        Option("opt_name", text_up_to(64), "The option, such as V(mtu).", required=True),
        Option("opt_value", verbatim, "Its value.", required=True),
        Option("ip_version", _IP_VERSION, "The version of IP that it is for.", default=4),
    ),
    lambda _, parsed: DhcpOption(**parsed),
)

# What every port of ours takes.
_OPTIONS = declare(
    Option("name", text, "The name in the cloud. By default C(INSTANCE-NETWORK)."),
    Option("network", text, "The network, by name or ID. Not needed when a subnet is given."),
    Option("subnet", text, "The subnet to take an address from, by name or ID."),
    Option("ip_address", address, "The address. Short for one entry of C(fixed_ips)."),
    Option("fixed_ips", SectionList(_FIXED_IP), "All the addresses of the port."),
    Option("security_groups", texts, "The port's groups in place of O(security_groups). V([]) means none."),
    Option("port_security_enabled", boolean, "V(false) turns filtering off, and leaves the port without groups."),
    Option("allowed_address_pairs", SectionList(_ADDRESS_PAIR), "Further addresses that the port may use."),
    Option("mac_address", mac_address, "The MAC address, in quotes. It cannot change while the port is attached."),
    Option(
        "vnic_type",
        text.then(str.lower),
        "The VNIC type, such as V(direct). It cannot change while the port is attached.",
    ),
    Option("binding_profile", any_mapping, "Keys to set in the binding profile. Most clouds allow only an admin to."),
    Option("dns_name", or_false(dns_name), "The DNS name, set once the port is attached. V(false) clears it."),
    Option(
        "dns_domain",
        or_false(dns_domain),
        "The DNS domain, in place of the network's. V(false) clears it.",
        since="1.1.0",
    ),
    Option("admin_state_up", boolean, "V(false) takes the port down.", since="1.1.0"),
    Option(
        "extra_dhcp_opts",
        SectionList(_DHCP_OPTION, check=_repeated_dhcp_options, finish=lambda listed: tuple(sorted(listed))),
        "All the DHCP options of the port.",
        since="1.1.0",
    ),
    Option("qos_policy", or_false(text), "The QoS policy, by name or ID. V(false) removes it."),
    TAGS,
    ignore_changes(
        "Options that are set when the port is made, and never changed afterwards.",
        *("security_groups", "allowed_address_pairs", "fixed_ips", "port_security_enabled", "tags", "dns_name"),
        *("qos_policy", "binding_profile", "mac_address", "vnic_type", "dns_domain", "admin_state_up"),
        "extra_dhcp_opts",
    ),
)


def _port(options: Options, parsed: Parsed) -> PortSpec:
    subnet, single = parsed.pop("subnet", None), parsed.pop("ip_address", None)
    if "fixed_ips" in parsed:
        if single:
            options.complain("ip_address", "cannot be combined with fixed_ips")
        parsed["fixed_ips"] = tuple(replace(fixed, subnet=fixed.subnet or subnet) for fixed in parsed["fixed_ips"])
    elif subnet or single:
        parsed["fixed_ips"] = (FixedIpSpec(subnet, single),)
    port = _spec(options, parsed)
    if not options.given("network") and not any(fixed.subnet for fixed in port.fixed_ips or ()):
        options.complain("network", "is required, unless a subnet is given")
    if port.port_security_enabled is False and (port.security_groups or port.allowed_address_pairs):
        options.complain("port_security_enabled", "cannot be false while security groups or address pairs are set")
    return port


def _spec(options: Options, parsed: Parsed) -> PortSpec:
    one, several, trunk = parsed.pop("floating_ip", None), parsed.pop("floating_ips", None), parsed.pop("trunk", {})
    if one is not None and several is not None:
        options.complain("floating_ips", "cannot be combined with floating_ip")
    first, *more = [*filter(None, several or [one])] or [None]
    declines = one is False or several == ()
    return PortSpec(
        "", **parsed, **trunk, floating_ip=first, more_floating_ips=tuple(more), declines_floating_ip=declines
    )


def _with_refs(option: str, ports: Sequence[PortSpec]) -> tuple[PortSpec, ...]:
    """The ports and their subports, each with the place where it was declared."""
    placed = (replace(port, ref=f"{option}[{index}]") for index, port in enumerate(ports))
    return tuple(
        replace(port, subports=_with_refs(f"{port.ref}.trunk.subports", port.subports)) if port.subports else port
        for port in placed
    )


# What only a port of ours takes, and what any port of an instance does.
_OF_OWN_PORT = _OPTIONS | declare(trunk_option(Section(_OPTIONS, _port)))
_OF_ATTACHMENT = declare(
    Option(
        "existing",
        text,
        """A managed port, or a port of yours, by name or ID. It is attached, and never edited or deleted.
        Only C(primary), C(device_tag) and floating IPs may stand beside it.""",
    ),
    Option("primary", boolean, "Whether RV(instances[].primary_ip) is this port's. By default it is the first port's."),
    Option(
        "device_tag",
        tag,
        "A tag by which the guest finds this NIC in its metadata. It is set only when the port is attached.",
    ),
    PORT_FLOATING_IP,
    PORT_FLOATING_IPS,
)


def _instance_port(options: Options, parsed: Parsed) -> PortSpec:
    if not options.given("existing"):
        return _port(options, parsed)
    for key in filter(options.given, _OF_OWN_PORT):
        options.complain(key, "cannot be combined with existing, since such a port is never edited")
    return _spec(options, take(parsed, *_OF_ATTACHMENT))


def _conflicts(ports: Sequence[PortSpec]) -> Iterator[str]:
    if sum(port.primary for port in ports) > 1:
        yield "only one port can be primary"
    for name in repeated(port.name for parent in ports for port in (parent, *(parent.subports or ()))):
        yield f"two ports are called {name!r}"


PORTS = Option(
    "ports",
    SectionList(
        Section(_OF_OWN_PORT | _OF_ATTACHMENT, _instance_port, shorthand="network"),
        limit=64,
        check=_conflicts,
        finish=partial(_with_refs, "ports"),
    ),
    """The ports, in NIC order. At least one is required. A port is matched by its C(name) if it has one, else by its
    network and its order among that network's ports.""",
    synonyms=("nics", "network", "networks"),
)


def managed_port(options: Options, parsed: Parsed) -> PortSpec:
    records = parsed.pop(DNS_RECORDS.name, None)
    with options.blaming(DNS_RECORDS.name):
        parsed |= {"published": {DnsRecord.kind: with_names(records, parsed["name"])}} if records else {}
    return _port(options, parsed)


_OF_MANAGED_PORT = _OPTIONS | declare(
    Option("name", text, "The name in the cloud, by which the declaration refers to it too.", required=True),
    replace(
        IDENTITY["id"], description="The ID of the one for O(adopt=all) to take. It keeps its name.", since="2.0.0"
    ),
    PORT_FLOATING_IP,
    PORT_FLOATING_IPS,
    replace(DNS_RECORDS, description="Names for its address, as O(dns_records). By default the name is the port's."),
    replace(SHARED_PROTECT, description="As O(protect), which is its default. It guards its floating IP too."),
)
MANAGED_PORTS = SharedOption(
    "managed_ports",
    replace(shared_list(Section(_OF_MANAGED_PORT, managed_port)), finish=partial(_with_refs, "managed_ports")),
    """Ports of the deployment itself, such as a VIP, or an address that outlasts its server. One goes only by O(prune),
    or by the rollback of the run that made it.""",
    noun="port",
)
