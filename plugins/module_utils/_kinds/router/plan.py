"""Plans managed routers with their routes, and joins subnets to them or to anyone's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import cast

from ..._base.errors import Unusable
from ..._engine.operations import Relabel, Update
from ..._model.labels import Labels
from ..._model.marks import VALUE_LENGTH
from ..._model.naming import managed_ref
from ..._model.plan import Change
from ..._model.resource import Resource
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from ..._planning.named import find_named, plan_creation, plan_identity, plan_taking_over
from ..._planning.request import Request
from ..floating_ip.record import FloatingIp
from ..network.plan import refuse_overlap
from ..network.record import Subnet
from ..port.clashes import claim_addresses
from .operations import CreateInterfacePort, GiveToRouter, JoinRouter, SetRoutes
from .record import JOINING_TAG, ROUTES_TAG, Interface, Router, RouterSpec

OPTION = "managed_routers"


def plan_routers(plan: Draft, request: Request) -> None:
    """After the networks. A router or subnet that is yet to be made has its symbol for an ID."""
    declared = request.managed_routers or ()
    if (declared or any(s.router for s in request.managed_subnets)) and not plan.require_extension(OPTION, "router"):
        return
    start = len(plan.steps)
    _finish_joins(plan)
    routers = {spec.name: _plan_router(plan, spec, declared) for spec in declared}
    if request.prunes_shared and request.managed_routers is not None:
        plan.surplus += plan.unclaimed(Router)
    joins: dict[str, list[Subnet]] = defaultdict(list)
    # By the IDs of a router and a subnet, where it is not the gateway's.
    addresses: dict[tuple[str, str], str] = {}
    by_id, taken = {router.id: router for router in routers.values()}, set[tuple[str, str]]()
    for spec in declared:
        for reference in spec.subnets or ():
            with plan.problems.blaming(None, f"{OPTION}: subnets of {spec.name}"):
                joins[routers[spec.name].id].append(joining := plan.catalog.subnet(reference, None))
                addresses[routers[spec.name].id, joining.id] = _own_address(
                    joining, dict(spec.addresses).get(reference)
                )
    for subnet in (subnet for subnet in request.managed_subnets if subnet.router):
        with plan.problems.blaming(None, f"managed_networks: router of {subnet.name}"):
            router = routers.get(subnet.router or "") or _other_router(plan, subnet.router or "")
            by_id.setdefault(router.id, router)
            joins[router.id].append(plan.catalog.subnet(subnet.name, None))
    for key, named in joins.items():
        subnets = list({subnet.id: subnet for subnet in named}.values())
        _check_joins(plan, by_id[key], subnets)
        for joining in subnets:
            if (joining.id, own := addresses.get((key, joining.id), "")) in taken:
                cause = f"has {own} only once" if own else "has one gateway address, and so can join only one router"
                plan.complain(OPTION, f"subnet {joining.name} {cause}; give the other an ip_address of its own")
            taken.add((joining.id, own))
            _plan_interface(plan, by_id[key], joining, own, router_is_ours=by_id[key] in routers.values())
            plan.catalog.join(joining, by_id[key])
    _plan_partings(plan, request, routers)
    for spec in declared:
        with plan.editing(routers[spec.name]) as draft:
            _plan_routes(draft, spec, routers[spec.name], joins[routers[spec.name].id])
    steps = plan.steps[start:]
    # An address of the router's own choice has to be taken before a port gets it.
    if not any(isinstance(s.operation, CreateInterfacePort) or any(c.id for c in s.changes) for s in steps):
        plan.alongside += steps


def _plan_router(plan: Draft, spec: RouterSpec, declared: Sequence[RouterSpec]) -> Router:
    ref, seen = managed_ref(Router, spec.name), plan.state
    used = {interface.router_id for interface in seen.all(Interface)}
    plan.surplus += find_named(plan, Router, ref, spec, declared, option=OPTION, in_use=lambda twin: twin.id in used)
    router = plan.find(Router, ref) or Router(id="", name=plan.labels[ref])
    present = wanted = next(iter(router.external_network_ids), "")
    with plan.problems.blaming(None, f"{OPTION}: external_network of {spec.name}"):
        wanted = (
            present
            if spec.external_network is None
            else spec.external_network and _external(plan, spec.external_network)
        )
    before, after = ({"external_gateway_info": {"network_id": key} if key else {}} for key in (present, wanted))
    shown = [{"external_network": plan.label(key) or None} for key in (present, wanted)]
    if not router.id:
        plan_creation(plan, Router, ref, spec, after if wanted else {}, shown[1] if wanted else {})
    with plan.editing(router) as draft:
        router = plan_taking_over(draft, ref, spec, router)
        if router.id and wanted != present:
            if address := next((a for a in seen.all(FloatingIp) if a.router_id == router.id), None):
                plan.complain(OPTION, f"the gateway of {router} cannot change while {address} goes through it")
            draft.add(f"router {router.name}", Update(ref, before, after), Change.update(router, shown[0], shown[1]))
        plan_identity(draft, ref, spec, router)
    others = router.external_network_ids[1:]
    return replace(router, id=router.id or ref, name=plan.labels[ref], external_network_ids=(wanted, *others))


def _external(plan: Draft, reference: str) -> str:
    if not (network := plan.catalog.network(reference)).external:
        raise Unusable(f"network {network.name!r} is not external")
    return network.id


def _other_router(plan: Draft, reference: str) -> Router:
    seen = plan.state
    managed = [router for router in plan.marked(Router) if router.name == plan.mark.group_name(reference)]
    router = managed[0] if managed else plan.catalog.find("router", reference, seen.all(Router), Router)
    if router in plan.surplus:
        raise Unusable(f"{router} is a managed router that this task prunes")
    return router


def _finish_joins(plan: Draft) -> None:
    """Those that a killed run began: the marks first, and then the tags that stood in for them."""
    seen = plan.state
    for found in (interface for interface in plan.marked(Interface) if not interface.description):
        ends = (seen.get(Resource, key) or Resource(id=key, name=key) for key in (found.router_id, *found.subnet_ids))
        labels = Labels(found.name or _interface_name(plan, *ends), str(plan.mark))
        plan.add(str(found), Relabel(found.id, labels, lasting=True), Change.finishing(found))
    for end in (*plan.marked(Router), *plan.marked(Subnet)):
        if tags := [tag for tag in end.tags if tag.startswith(JOINING_TAG)]:
            plan.add(str(end), Relabel(end.id, Labels(remove_tags=tags), lasting=True), Change.finishing(end))


def _interface_name(plan: Draft, *ends: Resource) -> str:
    prefix = plan.mark.group_name("")
    return (prefix + "-".join(end.name.removeprefix(prefix) for end in ends))[:VALUE_LENGTH]


def _check_joins(plan: Draft, router: Router, subnets: Sequence[Subnet]) -> None:
    seen = plan.state
    others = [seen.get(Subnet, key) for i in seen.all(Interface) if i.router_id == router.id for key in i.subnet_ids]
    joined = [subnet for subnet in others if subnet]
    for subnet in subnets:
        if subnet.id not in {other.id for other in joined}:
            refuse_overlap(plan, OPTION, subnet, joined, f"of router {router.name}")
            if subnet.is_ipv6 and any(other.is_ipv6 and other.network_id == subnet.network_id for other in joined):
                plan.complain(OPTION, f"router {router.name} can be given only one IPv6 subnet of a network")
            joined.append(subnet)


def _gateway_of(subnet: Subnet) -> str | None:
    default = str(ip_network(subnet.cidr).network_address + (not subnet.is_ipv6)) if subnet.cidr else "the first"
    return cast(str | None, subnet.settings.get("gateway_ip", default))


def _own_address(subnet: Subnet, declared: str | None) -> str:
    """Empty for the gateway's."""
    if declared in {None, _gateway_of(subnet)}:
        return ""
    if subnet.automatic:
        raise Unusable(f"subnet {subnet.name} uses SLAAC, so a router can have only its gateway address")
    if declared and subnet.cidr and not subnet.covers(declared):
        raise Unusable(f"{declared} is outside subnet {subnet.name} ({subnet.cidr})")
    return declared or ""


def _plan_interface(plan: Draft, router: Router, subnet: Subnet, own: str, *, router_is_ours: bool) -> None:
    """`own` is the address that it is to have in place of the gateway's."""
    ref, name = f"interface of {router.id} on {subnet.id}", _interface_name(plan, router, subnet)
    on_it = [interface for interface in plan.state.all(Interface) if subnet.id in interface.subnet_ids]
    if found := next((interface for interface in on_it if interface.router_id == router.id), None):
        plan.existing[ref] = found
        if own and (subnet.id, own) not in found.fixed_ips:
            why = "only a new interface could have it; leave the subnet out for one run"
            plan.report_drift(
                f"router {router.name}: address on {subnet.name}", own, found.fixed_ips[0].ip_address, why=why
            )
        if plan.adopts_all and found.is_unclaimed:
            plan_adoption(plan, ref, found, [plan.mark.name_tag("")])
        return
    subject, change = f"router interface {name}", Change.creation(Interface, name, {"address": own} if own else {})
    if half_made := next(
        (i for i in on_it if i.mark == plan.mark and not i.router_id and (subnet.id, own) in i.fixed_ips), None
    ):
        plan.existing[ref] = half_made
        plan.wait_for_rivals([half_made])
        plan.add(subject, GiveToRouter(ref, router.id), Change.finishing(half_made))
        return
    if not (address := own or _gateway_of(subnet)):
        plan.complain(OPTION, f"subnet {subnet.name} has no gateway address, so a router needs an ip_address there")
    option = f"{OPTION}: subnet {subnet.name}"
    claim_addresses(plan, option, subnet.network_id, [address] if subnet.cidr else [], router_id=router.id)
    plan.needs["ports"] += 1
    if own:
        plan.add(subject, CreateInterfacePort(ref, name, subnet, own), change)
        plan.add(subject, GiveToRouter(ref, router.id))
    else:
        plan.add(subject, JoinRouter(ref, name, router.id, subnet.id, router_is_ours), change)


def _plan_partings(plan: Draft, request: Request, routers: dict[str, Router]) -> None:
    """An interface of ours goes with its router or subnet, or when a declaration that could name it does not."""
    going = {resource.id for resource in plan.surplus}
    going.update(routers[spec.name].id for spec in request.managed_routers or () if spec.subnets is not None)
    going.update(
        plan.id_of(managed_ref(Subnet, spec.name)) for spec in request.managed_subnets if spec.router is not None
    )
    plan.surplus += [i for i in plan.unclaimed(Interface) if going & {i.router_id, *i.subnet_ids}]


def _plan_routes(plan: Draft, spec: RouterSpec, router: Router, subnets: Sequence[Subnet]) -> None:
    """Those that others added stay. The tags know of a route before the router has it, and until it is gone."""
    if spec.routes is None:
        return
    ref, seen = managed_ref(Router, spec.name), plan.state
    staying = (i for i in seen.all(Interface) if i.router_id == router.id and i not in plan.surplus)
    reached = [
        *subnets,
        *filter(None, (seen.get(Subnet, key) for interface in staying for key in interface.subnet_ids)),
    ]
    for route in spec.routes:
        if not any(router.external_network_ids) and all(s.cidr and not s.covers(route.nexthop) for s in reached):
            plan.complain(OPTION, f"the next hop of {route} is in no subnet of router {router.name}")
    if spec.routes and not (plan.catalog.supports("extraroute") and plan.catalog.has_tags):
        plan.complain(OPTION, "routes need the Neutron extensions extraroute and standard-attr-tag")
    add = [route for route in spec.routes if route not in router.routes]
    remove = [route for route in router.own_routes if route not in spec.routes]
    old, new = (
        [tag for tag in router.tags if tag.startswith(ROUTES_TAG)],
        plan.mark.recording(ROUTES_TAG, map(str, spec.routes)),
    )
    subject, real = f"routes of {router.name}", replace(router, id="" if router.id == ref else router.id)
    is_unsaid = (
        set(old) != set(new) and not (add or remove) and not any(change.id == router.id for change in plan.changes)
    )
    if recording := [tag for tag in new if tag not in old]:
        plan.add(subject, Relabel(ref, Labels(add_tags=recording)))
    if add or remove:
        after = sorted({*router.routes, *add}.difference(remove))
        change = Change.update(real, {"routes": list(map(str, router.routes))}, {"routes": list(map(str, after))})
        plan.foresee(real, routes=tuple(after), tags=tuple(new))
        plan.add(subject, SetRoutes(ref, add, remove), change)
    if set(old) != set(new):
        stale = Labels(remove_tags=[tag for tag in old if tag not in new])
        plan.add(subject, Relabel(ref, stale), *([Change.update(real, {}, {})] if is_unsaid else []))
