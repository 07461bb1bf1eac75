"""The entries of `select` and `exclude`: resolving their names, and matching."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from typing import TypeVar

from .._base.errors import Unusable
from .._model.infrastructure import Network, Subnet
from .._model.naming import one
from .._model.records import FloatingIp, Port, Resource, SecurityGroup, Trunk, Volume
from .recognisers.registry import is_made_by

SWEPT_KINDS = tuple(kind.kind for kind in (Port, SecurityGroup, FloatingIp, Trunk, Volume))

Target = TypeVar("Target", Network, Subnet, SecurityGroup)


@dataclass(frozen=True, kw_only=True)
class Selector:
    """Matches what all of its keys match. `network`, `subnet` and `security_group` are IDs once resolved."""

    where: str = ""
    made_by: str | None = None
    server_gone: bool = False
    kind: str | None = None
    name: re.Pattern[str] | None = None
    description: re.Pattern[str] | None = None
    tag: re.Pattern[str] | None = None
    network: str | None = None
    subnet: str | None = None
    cidr: str | None = None
    security_group: str | None = None

    def matches(self, resource: Resource, port: Port | None, *, server_gone: bool) -> bool:
        """`port` is the resource itself, a trunk's parent, or what a floating IP points at."""
        return bool(
            (not self.kind or self.kind == resource.kind)
            and (not self.server_gone or server_gone)
            and (not self.name or self.name.match(resource.name))
            and (not self.description or self.description.match(resource.description))
            and (not self.tag or any(map(self.tag.match, resource.tags)))
            and (not self.made_by or is_made_by(self.made_by, resource, port))
            and self._is_in_place(resource, port)
            and self._is_in_group(resource, port)
        )

    def may_nominate(self, resource: Resource) -> bool:
        """What is costly to lose, or is only referred to, must be asked for in so many words."""
        if isinstance(resource, FloatingIp) and not resource.mark:
            return bool(self.kind or self.made_by)
        if isinstance(resource, SecurityGroup) and self.security_group:
            return bool(self.kind)
        return not isinstance(resource, Volume) or bool(resource.mark)

    def _is_in_place(self, resource: Resource, port: Port | None) -> bool:
        if isinstance(resource, FloatingIp):
            on_subnet = not self.cidr or ip_address(resource.name) in ip_network(self.cidr)
            return on_subnet and self.network in {None, resource.network_id}
        if port is None:
            return not self.network and not self.subnet
        on_subnet = not self.subnet or any(fixed.subnet_id == self.subnet for fixed in port.fixed_ips)
        return on_subnet and self.network in {None, port.network_id}

    def _is_in_group(self, resource: Resource, port: Port | None) -> bool:
        return self.security_group in {None, resource.id, *(port.security_groups if port else ())}


class Resolver:
    """Turns the names in selectors into IDs, and collects what is wrong with them."""

    def __init__(self, networks: Sequence[Network], subnets: Sequence[Subnet], groups: Sequence[SecurityGroup]) -> None:
        unusable = {network.id for network in networks if not network.usable}
        self._networks = networks
        self._subnets = [replace(subnet, usable=subnet.network_id not in unusable) for subnet in subnets]
        self._groups = groups
        self.problems: list[str] = []

    def resolve(self, selector: Selector) -> Selector:
        network = self._find(selector.where, "network", selector.network, self._networks)
        nearby = [subnet for subnet in self._subnets if not network or subnet.network_id == network.id]
        subnet = self._find(selector.where, "subnet", selector.subnet, nearby, " on that network" if network else "")
        group = self._find(selector.where, "security_group", selector.security_group, self._groups)
        return replace(
            selector,
            network=subnet.network_id if subnet else network.id if network else None,
            subnet=subnet.id if subnet else None,
            cidr=subnet.cidr if subnet else None,
            security_group=group.id if group else None,
        )

    def _find(
        self, where: str, key: str, reference: str | None, known: Sequence[Target], place: str = ""
    ) -> Target | None:
        if reference is None:
            return None
        noun = key.replace("_", " ")
        try:
            if found := one(noun, reference, known):
                return found
            self.problems.append(f"{where}{key}: there is no {noun} {reference!r}{place}")
        except Unusable as cause:
            self.problems.append(f"{where}{key}: {cause}")
        return None
