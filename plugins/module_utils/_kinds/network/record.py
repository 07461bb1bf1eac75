"""What a network and a subnet are, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from ipaddress import ip_address, ip_network
from typing import Any, ClassVar

from ..._model.naming import SharedSpec
from ..._model.resource import Json, Named, Resource


class Network(Resource, kw_only=True):
    kind: ClassVar[str] = "network"
    usable: bool = True
    external: bool = False
    shared: bool = False
    port_security_enabled: bool = True
    routed: bool = False
    # Neutron's attributes that can be declared, with their lists in the order in which they are compared.
    settings: Mapping[str, Any] = field(default_factory=dict)


class Subnet(Resource, kw_only=True):
    kind: ClassVar[str] = "subnet"
    usable: bool = True
    network_id: str = ""
    cidr: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def contents(self) -> Json:
        return {"cidr": self.cidr}

    @property
    def automatic(self) -> bool:
        """SLAAC: Neutron gives every port of the network an address here, asked or not."""
        modes = {self.settings.get("ipv6_address_mode"), self.settings.get("ipv6_ra_mode")}
        return bool(modes & {"slaac", "dhcpv6-stateless"})

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.cidr or self.settings.get("ip_version") == 6

    def covers(self, address: str) -> bool:
        return bool(self.cidr) and ip_address(address) in ip_network(self.cidr)


class SubnetPool(Named, kw_only=True):
    ip_version: int = 4


class SubnetSpec(SharedSpec, kw_only=True):
    # Neutron's attributes, as far as they are declared.
    settings: Mapping[str, Any]
    subnet_pool: str | None = None
    # "" means none.
    router: str | None = None


class NetworkSpec(SharedSpec, kw_only=True):
    settings: Mapping[str, Any]
    subnets: tuple[SubnetSpec, ...] | None = None
