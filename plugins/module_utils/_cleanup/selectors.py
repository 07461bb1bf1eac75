"""The entries of `select` and `exclude`, and what they match."""

from __future__ import annotations

import re
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from .._kinds.floating_ip.record import FloatingIp
from .._kinds.network.record import Network, Subnet
from .._kinds.port.record import CLOUDS_OWN, Port
from .._kinds.router.record import NETWORKING, Router
from .._kinds.security_group.record import SecurityGroup
from .._kinds.trunk.record import Trunk
from .._kinds.volume.record import Volume
from .._model.resource import Resource
from .recognisers.registry import is_made_by

_SWEPT: tuple[type[Resource], ...] = (Port, SecurityGroup, FloatingIp, Trunk, Volume, *NETWORKING)
SWEPT_KINDS = tuple(kind.kind for kind in _SWEPT)

BLOCKED_KINDS = tuple(kind.kind for kind in (Network, Subnet, Router, SecurityGroup))

# These come and go with a network, a router or a floating IP.
_BY_NEUTRON = {*CLOUDS_OWN, "network:floatingip", "network:router_gateway"}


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
    project_gone: bool = False
    # A kind and a name or ID, and once resolved, what they mean.
    blocking: tuple[str, str] | None = None
    blocked: Resource | None = None

    @property
    def references(self) -> list[tuple[str, str]]:
        """The kind and the name or ID of each thing that it names."""
        named = [(kind, getattr(self, kind)) for kind in ("network", "subnet", "security_group") if getattr(self, kind)]
        return [*named, *([self.blocking] if self.blocking else [])]

    def matches(self, resource: Resource, port: Port | None, *, server_gone: bool, project_gone: bool = False) -> bool:
        """`port` is the resource itself, a trunk's parent, or what a floating IP points at."""
        return bool(
            (not self.kind or self.kind == resource.kind)
            and (not self.server_gone or server_gone)
            and (not self.project_gone or project_gone)
            and (not self.blocked or _stands_in_the_way(resource, port, self.blocked))
            and (not self.name or self.name.match(resource.name))
            and (not self.description or self.description.match(resource.description))
            and (not self.tag or any(map(self.tag.match, resource.tags)))
            and (not self.made_by or is_made_by(self.made_by, resource, port))
            and self._is_in_place(resource, port)
            and self._is_in_group(resource, port)
        )

    def may_nominate(self, resource: Resource, *, server_gone: bool = False) -> bool:
        """What is costly to lose, or is only referred to, must be asked for in so many words."""
        if isinstance(resource, NETWORKING):
            return self.project_gone
        if isinstance(resource, Port) and (self.project_gone or self.blocked) and resource.device_owner in _BY_NEUTRON:
            return False
        if isinstance(resource, Volume) and self.project_gone:
            return False
        if isinstance(resource, FloatingIp) and not resource.mark:
            return bool(self.kind or self.made_by or self.project_gone or (self.blocked and server_gone))
        if isinstance(resource, SecurityGroup) and self.security_group:
            return bool(self.kind)
        return not isinstance(resource, Volume) or bool(resource.mark)

    def _is_in_place(self, resource: Resource, port: Port | None) -> bool:
        if isinstance(resource, FloatingIp):
            on_subnet = not self.cidr or ip_address(resource.name) in ip_network(self.cidr)
            return on_subnet and self.network in {None, resource.network_id}
        if isinstance(resource, (Network, Subnet)):
            network_id = resource.network_id if isinstance(resource, Subnet) else resource.id
            return self.network in {None, network_id} and self.subnet in {None, resource.id}
        if port is None:
            return not self.network and not self.subnet
        on_subnet = not self.subnet or any(fixed.subnet_id == self.subnet for fixed in port.fixed_ips)
        return on_subnet and self.network in {None, port.network_id}

    def _is_in_group(self, resource: Resource, port: Port | None) -> bool:
        return self.security_group in {None, resource.id, *(port.security_groups if port else ())}


def _stands_in_the_way(resource: Resource, port: Port | None, blocked: Resource) -> bool:
    if isinstance(blocked, Router):
        return isinstance(resource, FloatingIp) and resource.router_id == blocked.id
    return bool(port and blocked.id in {port.network_id, *port.security_groups, *(f.subnet_id for f in port.fixed_ips)})
