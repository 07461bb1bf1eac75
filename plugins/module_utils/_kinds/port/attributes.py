"""A port's attributes, as Neutron takes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..._model.resource import Json
from .record import Port

PORT_GROUPS = "security_groups"
PORT_PAIRS = "allowed_address_pairs"
PORT_IPS = "fixed_ips"
PORT_SECURITY = "port_security_enabled"
PORT_DHCP = "extra_dhcp_opts"


def port_attributes(port: Port) -> Json:
    return {
        "name": port.name,
        "description": port.description,
        PORT_SECURITY: port.port_security_enabled,
        "mac_address": port.mac_address,
        "binding:vnic_type": port.vnic_type,
        "binding:profile": port.binding_profile,
        "qos_policy_id": port.qos_policy_id,
        "dns_name": port.dns_name,
        "dns_domain": port.dns_domain,
        "admin_state_up": port.admin_state_up,
        PORT_DHCP: [option._asdict() for option in port.dhcp_options],
        PORT_IPS: [fixed._asdict() for fixed in port.fixed_ips],
        PORT_PAIRS: [pair._asdict() for pair in port.address_pairs],
        PORT_GROUPS: list(port.security_groups),
    }


def address_pairs(declared: Sequence[Any], find: Callable[[str], Port | None]) -> list[Json]:
    """Address pairs as Neutron takes them. A port that is yet to be made stands for its addresses."""
    pairs = {}
    for pair in declared:
        if isinstance(pair, dict):
            pairs[pair["ip_address"], pair["mac_address"]] = pair
            continue
        port = find(pair.port) if pair.port else None
        for address in [fixed.ip_address for fixed in port.fixed_ips] if port else [pair.ip_address or pair.port]:
            mac = {"mac_address": pair.mac_address} if pair.mac_address else {}
            pairs[address, pair.mac_address] = {"ip_address": address, **mac}
    return list(pairs.values())
