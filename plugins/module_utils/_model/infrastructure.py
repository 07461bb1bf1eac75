"""What a deployment can have beneath its instances: networks, routers, key pairs and server groups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from ipaddress import ip_address, ip_network
from typing import Any, ClassVar, NamedTuple, TypeVar

from .marks import PREFIX, Mark
from .records import FixedIp, Json, Port, Resource

R = TypeVar("R", bound=Resource)

ROUTES_TAG = PREFIX + "routes:"
JOINING_TAG = PREFIX + "joining:"


class Route(NamedTuple):
    destination: str
    nexthop: str

    def __str__(self) -> str:
        return f"{self.destination} via {self.nexthop}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Network(Resource):
    kind: ClassVar[str] = "network"
    usable: bool = True
    external: bool = False
    shared: bool = False
    port_security_enabled: bool = True
    routed: bool = False
    # Neutron's attributes that can be declared, with their lists in the order in which they are compared.
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Subnet(Resource):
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

    def covers(self, address: str) -> bool:
        return bool(self.cidr) and ip_address(address) in ip_network(self.cidr)


@dataclass(frozen=True, slots=True, kw_only=True)
class Router(Resource):
    kind: ClassVar[str] = "router"
    # The first is that of its gateway.
    external_network_ids: tuple[str, ...] = ()
    external_addresses: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    # Its project has been deleted, so its routes are nobody's.
    abandoned: bool = False

    @property
    def contents(self) -> Json:
        return {"fixed_ips": list(self.external_addresses)}

    @property
    def own_routes(self) -> list[Route]:
        mark = self.mark
        return [r for r in self.routes if self.abandoned or (mark and mark.has_recorded(self.tags, ROUTES_TAG, str(r)))]


@dataclass(frozen=True, slots=True, kw_only=True)
class StaticRoute(Resource):
    """A route as something that holds. Its `id` is its router's."""

    kind: ClassVar[str] = "route"

    def __str__(self) -> str:
        return f"the route {self.name} of router {self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Interface(Resource):
    """A router's port on a subnet. One with a mark and no description is half made: see `with_promised_marks`."""

    kind: ClassVar[str] = "router_interface"
    router_id: str = ""
    network_id: str = ""
    fixed_ips: tuple[FixedIp, ...] = ()

    @staticmethod
    def of(port: Port) -> Interface:
        common = {known.name: getattr(port, known.name) for known in fields(Resource)}
        return Interface(**common, router_id=port.device_id, network_id=port.network_id, fixed_ips=port.fixed_ips)

    @property
    def subnet_ids(self) -> set[str]:
        return {fixed.subnet_id for fixed in self.fixed_ips}


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyPair(Resource):
    """Its ID is its name."""

    kind: ClassVar[str] = "key_pair"
    # Without its comment.
    public_key: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerGroup(Resource):
    kind: ClassVar[str] = "server_group"
    members: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


NETWORKING: tuple[type[Resource], ...] = (Interface, Router, Subnet, Network)
# These cannot be edited, and so are never adopted or marked again.
FIXED: tuple[type[Resource], ...] = (ServerGroup, KeyPair)
INFRASTRUCTURE = (*NETWORKING, *FIXED)


def joining_tag(mark: Mark, router_id: str, subnet_id: str) -> str:
    return JOINING_TAG + mark.fingerprint(router_id, subnet_id)


def with_promised_marks(resources: Iterable[R], ends: Iterable[Resource]) -> list[R]:
    """Neutron makes an interface without a mark. Until it has one, a tag on our router or subnet stands in."""
    promises = {tag: end.mark for end in ends for tag in end.tags if end.mark and tag.startswith(JOINING_TAG)}

    def marked(resource: R) -> R:
        if isinstance(resource, Interface) and not resource.description:
            for tag, mark in promises.items():
                if any(tag == joining_tag(mark, resource.router_id, key) for key in resource.subnet_ids):
                    return replace(resource, mark=mark)
        return resource

    return list(map(marked, resources))


def key_pair_name(mark: Mark, name: str, project_id: str) -> str:
    """A key pair is a user's, in all of their projects."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{mark.group_name(name)}-{project_id}")


def key_comment(mark: Mark, name: str, project_id: str) -> str:
    return f"{mark} {project_id} {name}"


def mark_of_key(cloud_name: str, comment: str, project_id: str) -> Mark | None:
    """The name is the second witness."""
    found = re.fullmatch(rf"(\S+ \S+) {re.escape(project_id)} (.+)", comment)
    mark = Mark.parse(found[1]) if found else None
    return (
        mark
        if found and mark and not mark.instance and cloud_name == key_pair_name(mark, found[2], project_id)
        else None
    )


def server_group_name(mark: Mark, name: str) -> str:
    return f"{mark} {name}"


def mark_of_server_group(cloud_name: str) -> Mark | None:
    found = re.fullmatch(r"(\S+ [^\s/]+) .+", cloud_name)
    return Mark.parse(found[1]) if found else None
