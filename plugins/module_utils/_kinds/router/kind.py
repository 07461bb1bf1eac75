"""How routers are declared, and how they and their interfaces are listed and deleted."""

from __future__ import annotations

from collections.abc import Collection

from ..._cloud.client import Cloud
from ..._engine.kind import Reader
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence
from ..._planning.draft import Draft
from ..._planning.request import Request
from ..._schema.addresses import address
from ..._schema.common import IDENTITY, SharedOption, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated
from ..._schema.values import or_false, text
from ..network.kind import TopologyKind
from ..network.options import ROUTES
from ..port.record import ROUTER_OWNERS
from .plan import plan_routers
from .record import Interface, Router, RouterSpec, with_promised_marks

_OF_JOIN = declare(
    Option("subnet", text, "The subnet, by name or ID.", required=True),
    Option("ip_address", address, "The router's address there. By default the subnet's gateway.", since="2.0.0"),
)


def _router(options: Options, parsed: Parsed) -> RouterSpec:
    if "subnets" in parsed:
        joins = dict.fromkeys((join["subnet"], join.get("ip_address")) for join in parsed["subnets"])
        for name in repeated(name for name, _ in joins):
            options.complain("subnets", f"{name!r} is given with two addresses")
        parsed |= {"subnets": tuple(name for name, _ in joins), "addresses": tuple(join for join in joins if join[1])}
    return RouterSpec(**parsed)


_OPTIONS = IDENTITY | declare(
    Option("external_network", or_false(text), "The network of its gateway. V(false) means none."),
    Option(
        "subnets",
        SectionList(Section(_OF_JOIN, lambda _, parsed: parsed, shorthand="subnet")),
        "The subnets that it joins, managed or of the project. Others' interfaces stay.",
    ),
    Option("routes", ROUTES, "Static routes. Those that others added stay."),
)
MANAGED_ROUTERS = SharedOption(
    "managed_routers",
    shared_list(Section(_OPTIONS, _router, shorthand="name")),
    "Routers of the deployment. One goes only by O(prune), or by the rollback of the run that made it.",
    noun="router",
    returns=("external_addresses", "subnet_ids"),
    since="1.1.0",
)


class Interfaces(TopologyKind[Interface]):
    record = Interface
    # It stays with its router or subnet, and goes when a declaration parts them.
    protectable = False
    table_name = "interfaces"

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Interface]:
        return self.table(cloud).owned(device_owner=ROUTER_OWNERS)

    def reread(self, reader: Reader, ids: list[str]) -> list[Interface]:
        neutron, found = reader.cloud.neutron, super().reread(reader, ids)
        unmarked = [interface for interface in found if interface.router_id and not interface.description]
        routers = neutron.routers.visible(id=sorted({interface.router_id for interface in unmarked}))
        subnets = neutron.subnets.visible(id=sorted({key for interface in unmarked for key in interface.subnet_ids}))
        return with_promised_marks(found, [*routers, *subnets])

    def delete(self, cloud: Cloud, resource: Interface) -> None:
        neutron = cloud.neutron
        routers = neutron.routers.visible(id=[resource.router_id] if resource.router_id else [])
        if not routers:
            return super().delete(cloud, resource)
        # Neutron refuses while a route leads through it.
        subnets = neutron.subnets.visible(id=sorted(resource.subnet_ids) if routers[0].own_routes else [])
        if routes := [route for route in routers[0].own_routes if any(s.covers(route.nexthop) for s in subnets)]:
            neutron.edit_routes(resource.router_id, (), routes)
        return neutron.remove_interface(resource.router_id, resource.id)

    def selected_with(self, resource: Interface) -> Collection[str]:
        return [resource.router_id, resource.network_id]

    def quota(self, resource: Interface) -> dict[str, int]:
        return {"ports": 1}


class Routers(TopologyKind[Router]):
    record = Router
    option = MANAGED_ROUTERS
    table_name = "routers"
    must_be_named = True

    def particulars(self, resource: Router, evidence: Evidence) -> str:
        return ", ".join(resource.external_addresses)

    def judged_with(self, reader: Reader) -> list[Resource]:
        # Only through an interface does a network keep a router.
        others = super().judged_with(reader)
        return others if any(isinstance(other, Interface) for other in others) else []

    def delete(self, cloud: Cloud, resource: Router) -> None:
        # Without If-Match: Neutron takes the gateway off first, and then trips over its own new revision.
        cloud.neutron.routers.delete(resource.id)

    def plan(self, plan: Draft, request: Request) -> None:
        plan_routers(plan, request)

    def describe(self, resource: Router, state: CloudState) -> Json:
        interfaces = (i for i in state.all(Interface) if resource.id and i.router_id == resource.id)
        return {
            "external_addresses": list(resource.external_addresses),
            "subnet_ids": sorted(key for interface in interfaces for key in interface.subnet_ids),
        }
