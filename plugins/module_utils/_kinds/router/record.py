"""What a router is, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field, fields, replace
from typing import ClassVar, NamedTuple

from ..._model.marks import PREFIX, Mark
from ..._model.naming import SharedSpec
from ..._model.resource import Json, R, Resource
from ..network.record import Network, Subnet
from ..port.record import FixedIp, Port

ROUTES_TAG = PREFIX + "routes:"
JOINING_TAG = PREFIX + "joining:"


class Route(NamedTuple):
    destination: str
    nexthop: str

    def __str__(self) -> str:
        return f"{self.destination} via {self.nexthop}"


class Router(Resource, kw_only=True):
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

    @property
    def others_routes(self) -> list[Route]:
        own = self.own_routes
        return [route for route in self.routes if route not in own]


class StaticRoute(Resource, kw_only=True):
    """A route that someone else has added to a router."""

    kind: ClassVar[str] = "route"
    router_id: str = ""
    route: Route = field(default=Route("", ""))
    # That of its next hop, where it is known.
    port_id: str | None = None

    @staticmethod
    def of(router: Router, route: Route) -> StaticRoute:
        return StaticRoute(
            id=f"{router.id} {route}", name=str(route), project_id=router.project_id, router_id=router.id, route=route
        )

    @property
    def attached_to(self) -> str | None:
        return self.port_id

    def __str__(self) -> str:
        return f"the route {self.name} of router {self.router_id}"


class Interface(Resource, kw_only=True):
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


class RouterSpec(SharedSpec, kw_only=True):
    # "" means none.
    external_network: str | None = None
    subnets: tuple[str, ...] | None = None
    routes: tuple[Route, ...] | None = None
    # Each of those subnets that is not joined at its gateway, with the router's address there.
    addresses: tuple[tuple[str, str], ...] = ()


NETWORKING: tuple[type[Resource], ...] = (Interface, Router, Subnet, Network)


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
