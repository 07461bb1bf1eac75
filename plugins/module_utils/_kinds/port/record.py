"""What a port is, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

from ..._base.frozen import Frozen
from ..._model.marks import PART_TAG
from ..._model.resource import Json, Resource
from ..floating_ip.record import FloatingIpSpec

SUBPORT_OWNER = "trunk:subport"
# Of a port that we made for a router, until the router has it.
JOINING_OWNER = "network:portkeeper"
ROUTER_OWNERS = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
    JOINING_OWNER,
]
# Neutron deletes these with their network, subnet or interface.
CLOUDS_OWN = {
    "network:dhcp",
    "network:distributed",
    "network:floatingip_agent_gateway",
    "network:router_centralized_snat",
}
# These come and go with a network, a router or a floating IP.
BY_NEUTRON = {*CLOUDS_OWN, "network:floatingip", "network:router_gateway"}
PORT_GROUPS = "security_groups"
PORT_PAIRS = "allowed_address_pairs"
PORT_IPS = "fixed_ips"
PORT_SECURITY = "port_security_enabled"
PORT_DHCP = "extra_dhcp_opts"


class FixedIp(NamedTuple):
    subnet_id: str
    ip_address: str


class DhcpOption(NamedTuple):
    opt_name: str
    opt_value: str
    ip_version: int


class AddressPair(NamedTuple):
    ip_address: str
    mac_address: str


class Port(Resource, kw_only=True):
    kind: ClassVar[str] = "port"
    network_id: str = ""
    device_id: str = ""
    device_owner: str = ""
    status: str = "DOWN"
    mac_address: str = ""
    fixed_ips: tuple[FixedIp, ...] = ()
    security_groups: tuple[str, ...] = ()
    address_pairs: tuple[AddressPair, ...] = ()
    port_security_enabled: bool | None = None
    qos_policy_id: str | None = None
    dns_name: str = ""
    dns_domain: str = ""
    admin_state_up: bool = True
    dhcp_options: tuple[DhcpOption, ...] = ()
    vnic_type: str = "normal"
    binding_profile: Mapping[str, Any] | None = None
    # None where policy hides it.
    host: str | None = None
    # On a routed network, a port gets its address only once it is bound to a host.
    awaits_address: bool = False

    @property
    def attached_to(self) -> str | None:
        return self.device_id

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(fixed.ip_address for fixed in self.fixed_ips)

    @property
    def part_of(self) -> str:
        """For a port that we made for a shared resource, the kind of that."""
        return next((tag.removeprefix(PART_TAG) for tag in self.tags if tag.startswith(PART_TAG)), "")

    @property
    def contents(self) -> Json:
        return {"fixed_ips": [fixed.ip_address for fixed in self.fixed_ips]}

    @property
    def place_ids(self) -> set[str]:
        """Those of its network, subnets and groups."""
        return {self.network_id, *self.security_groups, *(fixed.subnet_id for fixed in self.fixed_ips)}

    @property
    def bound_by_nova(self) -> bool:
        # Containers' ports look like Nova's, but Nova's 404 on their device proves nothing.
        return self.device_owner.startswith("compute:") and self.device_owner not in {"compute:zun", "compute:kuryr"}

    @property
    def server_id(self) -> str | None:
        return self.device_id if self.device_id and self.bound_by_nova else None


class FixedIpSpec(Frozen):
    subnet: str | None = None
    ip_address: str | None = None


class PairSpec(Frozen):
    ip_address: str | None = None
    port: str | None = None
    mac_address: str | None = None


class PortSpec(Frozen):
    # Where it was declared, such as `ports[0]`. It is also the port's symbol.
    ref: str
    name: str | None = None
    existing: str | None = None
    primary: bool = False
    device_tag: str | None = None
    network: str | None = None
    fixed_ips: tuple[FixedIpSpec, ...] | None = None
    security_groups: tuple[str, ...] | None = None
    port_security_enabled: bool | None = None
    allowed_address_pairs: tuple[PairSpec, ...] | None = None
    mac_address: str | None = None
    vnic_type: str | None = None
    binding_profile: Mapping[str, Any] | None = None
    # For these three, "" means none.
    dns_name: str | None = None
    qos_policy: str | None = None
    dns_domain: str | None = None
    admin_state_up: bool | None = None
    extra_dhcp_opts: tuple[DhcpOption, ...] | None = None
    tags: tuple[str, ...] | None = None
    floating_ip: FloatingIpSpec | None = None
    # Those after the first.
    more_floating_ips: tuple[FloatingIpSpec, ...] = ()
    # None for a port that is not a trunk's parent.
    subports: tuple[PortSpec, ...] | None = None
    trunk_name: str | None = None
    segmentation_id: int | None = None
    segmentation_type: str = "vlan"
    ignore_changes: frozenset[str] = frozenset()
    # Of a managed port, as in a SharedSpec.
    protect: bool | None = None
    id: str | None = None
    only_referred_to: bool = field(default=False, compare=False)
    # Of a managed port: as in an InstanceSpec.
    published: Mapping[str, tuple[Any, ...]] | None = None
    # For the port of a shared resource: the kind of that, and whether the cloud makes the port with it.
    part_of: str = ""
    made_by_cloud: bool = False
    # Whether it says floating_ip: false, which lets an address go.
    declines_floating_ip: bool = field(default=False, compare=False)
    # The name or ID that `network` was resolved from.
    typed_network: str = field(default="", compare=False)

    @property
    def floating_ips(self) -> tuple[FloatingIpSpec, ...]:
        return (self.floating_ip, *self.more_floating_ips) if self.floating_ip else ()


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
