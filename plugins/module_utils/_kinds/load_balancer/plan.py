"""Plans managed load balancers.

The address is a marked port of ours, which we give to Octavia: the port that Octavia makes by itself has no mark, and
is left behind if it then refuses a listener. OVN's provider fails on a port that it is given, so there the load
balancer is requested bare, and its parts follow.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._engine.kind import quota_of
from ..._model.deletion import Blocker, DeleteReason, Deletion
from ..._model.marks import HAS_TAG, OWN_TAGS_TAG, PROTECT_KEY, Mark
from ..._model.naming import managed_ref
from ..._model.plan import Change
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.named import find_named, plan_identity, plan_notes, plan_taking_over
from ..._planning.questions import HAS_OCTAVIA
from ..._planning.request import Request
from ..port.clashes import claim_addresses
from ..port.record import FixedIpSpec, Port, PortSpec
from ..port.targets import fixed_target
from .listeners import ListenerPlanner
from .operations import AwaitBalancer, CreateBalancer
from .provider import OPTION, check_features, offered, provider_of
from .record import (
    ACTIVE,
    CREATING,
    DELETING,
    ERROR,
    OVN,
    Listener,
    LoadBalancer,
    LoadBalancerSpec,
    OctaviaResource,
    Pool,
    is_octavias,
    listener_tag,
    never_ran,
    tree_of,
)

_NEW_BALANCER = "only a new load balancer could have it; declare one under a new name, and prune this one"


class NeverActive(DeleteReason):
    """A load balancer that Octavia could not build, with its parts."""

    reason = "never_ran"

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        is_mended = isinstance(now, LoadBalancer) and now.status != ERROR
        return Blocker("changed", "has come out of ERROR since it was examined") if is_mended else None


def port_name(mark: Mark, spec: LoadBalancerSpec) -> str:
    return mark.group_name(f"{spec.name}-vip")


def place_balancers(
    plan: Draft, specs: Sequence[LoadBalancerSpec], ports: Sequence[PortSpec], *, prunes: bool
) -> list[PortSpec]:
    if specs and not plan.catalog.facts[HAS_OCTAVIA]:
        plan.complain(OPTION, "the cloud has no Octavia")
        return [port for port in ports if port.part_of != LoadBalancer.kind]
    by_name = {port.name: port for port in ports}
    for spec in specs:
        name, balancer = port_name(plan.mark, spec), _find(plan, spec, specs)
        if balancer:
            by_name[name] = _port_of(plan, spec, balancer, by_name[name])
        elif provider_of(plan, spec) == OVN and not any(plan.mark.name_tag(name) in p.tags for p in plan.marked(Port)):
            by_name[name] = replace(by_name[name], made_by_cloud=True)
    plan.surplus += plan.remaining(plan.unclaimed(LoadBalancer)) if prunes else []
    plan.surplus += [
        part for going in plan.surplus if isinstance(going, LoadBalancer) for part in _own_parts(plan, going)
    ]
    return list(by_name.values())


def _own_parts(plan: Draft, balancer: LoadBalancer) -> list[OctaviaResource]:
    return [part for part in tree_of(plan.state, balancer.id) if part.mark == plan.mark]


def _find(plan: Draft, spec: LoadBalancerSpec, declared: Sequence[LoadBalancerSpec]) -> LoadBalancer | None:
    seen, ref = plan.state, managed_ref(LoadBalancer, spec.name)

    def has_members(twin: LoadBalancer) -> bool:
        return any(pool.member_count for pool in seen.on(Pool, twin.id))

    plan.surplus += find_named(plan, LoadBalancer, ref, spec, declared, option=OPTION, in_use=has_members)
    balancer = plan.find(LoadBalancer, ref)
    if balancer and balancer.status == DELETING:
        plan.waits_for = f"{balancer}, which is being deleted"
    # One that fails during this run fails the run, and is not tried over and over.
    at_first = balancer and (plan.first_state or seen).get(LoadBalancer, balancer.id)
    if balancer and balancer.mark and at_first and at_first.status == ERROR and never_ran(seen, balancer):
        going = [balancer, *_own_parts(plan, balancer)]
        plan.needs.subtract(quota_of(going))
        plan.add_removal(
            "removing an earlier attempt", [Deletion(r, NeverActive(unprotected=True)) for r in going], clearing=True
        )
        if not any(port.id == balancer.vip_port_id for port in plan.marked(Port)):
            plan.freed.add((balancer.network_id, balancer.address))
        del plan.existing[ref]
        return None
    return balancer


def _port_of(plan: Draft, spec: LoadBalancerSpec, balancer: LoadBalancer, declared: PortSpec) -> PortSpec:
    """As it is, since a load balancer keeps its address. Whatever else is declared is drift."""
    fixed = next(iter(declared.fixed_ips or ()), FixedIpSpec())
    flavor = spec.flavor
    if flavor and flavor != balancer.settings.get("flavor_id"):
        flavor = offered(plan, "flavor", "flavors", flavor)
    for option, wanted, actual in (
        ("network", declared.network, balancer.network_id),
        ("subnet", fixed.subnet, balancer.subnet_id),
        ("ip_address", fixed.ip_address, balancer.address),
        ("provider", spec.provider, balancer.provider),
        ("flavor", flavor, balancer.settings.get("flavor_id")),
        ("availability_zone", spec.availability_zone, balancer.settings.get("availability_zone")),
    ):
        if wanted not in {None, actual}:
            plan.report_drift(
                f"load balancer {spec.name}: {option}", plan.label(wanted or ""), actual, why=_NEW_BALANCER
            )
    port, pinned = (
        plan.state.get(Port, balancer.vip_port_id),
        replace(declared, network=balancer.network_id, fixed_ips=None),
    )
    if not port and balancer.status != DELETING:
        advice = "prune the load balancer, and then declare it again"
        plan.complain(OPTION, f"{balancer} has lost the port of its address, {balancer.vip_port_id}; {advice}")
    if port and (port.mark == plan.mark or (plan.adopts_all and port.is_unclaimed and not is_octavias(port))):
        return replace(pinned, id=port.id)
    plan.existing[declared.ref] = port or Port(id=balancer.vip_port_id)
    return replace(pinned, made_by_cloud=True)


def plan_balancers(plan: Draft, request: Request, specs: Sequence[LoadBalancerSpec], ports: Sequence[PortSpec]) -> None:
    by_name = {port.name: port for port in ports}
    for spec in (spec for spec in specs if port_name(plan.mark, spec) in by_name):
        ref, port = managed_ref(LoadBalancer, spec.name), by_name[port_name(plan.mark, spec)]
        # A port of ours has these itself.
        notes = [HAS_TAG + kind for kind in port.published or () if port.made_by_cloud]
        if balancer := plan.find(LoadBalancer, ref):
            _plan_existing(plan, request, spec, balancer, notes)
        else:
            _plan_new(plan, request, spec, port, notes)
        if request.wait and (not balancer or balancer.status == CREATING or never_ran(plan.state, balancer)):
            plan.add(f"load balancer {plan.labels[ref]}", AwaitBalancer(ref))
    declared = {listener_tag(plan.mark, name): name for spec in specs for name in spec.part_names}
    for listener in plan.remaining(plan.unclaimed(Listener)):
        if name := next(filter(None, map(declared.get, listener.name_tags)), None):
            plan.complain(OPTION, f"listener {name}: another load balancer of the deployment has {listener}")
        else:
            plan.catalog.provide(listener, *listener.name_tags)


def _plan_new(plan: Draft, request: Request, spec: LoadBalancerSpec, port: PortSpec, notes: Sequence[str]) -> None:
    ref, mark, provider = managed_ref(LoadBalancer, spec.name), plan.mark, provider_of(plan, spec)
    name, network = plan.labels[ref], plan.catalog.network(port.network or "")
    if not (vip := fixed_target(plan, port)):
        plan.complain(OPTION, f"{spec.name}: network {network.name} has no subnet")
        return
    if provider != OVN and not network.port_security_enabled:
        plan.complain(OPTION, f"{spec.name}: Octavia needs port security, which network {network.name} has off")
    planned = LoadBalancer(id=ref, name=name, network_id=network.id, ip_version=vip.version, provider=provider)
    check_features(plan, spec, planned)
    plan.catalog.provide(planned)
    # All in the one request, since an edit would have to wait until it is built.
    is_protected = request.guards.protect if spec.protect is None else spec.protect
    own_tags = [mark.name_tag(mark.group_name(spec.name)), *mark.recording(OWN_TAGS_TAG, spec.tags or ()), *notes]
    optional = {
        "provider": provider,
        "flavor_id": spec.flavor and offered(plan, "flavor", "flavors", spec.flavor),
        "availability_zone": spec.availability_zone
        and offered(plan, "zone", "availability_zones", spec.availability_zone),
    }
    body: Json = {key: value for key, value in optional.items() if value}
    body |= {
        "name": name,
        "description": str(mark),
        "tags": [*own_tags, *(spec.tags or ()), *[PROTECT_KEY] * bool(is_protected)],
    }
    shown: Json = {"network": network.name, **({"provider": provider} if provider else {})}
    planners = [ListenerPlanner(plan, planned, listener) for listener in spec.listeners or ()]
    if port.made_by_cloud:
        plan.needs["ports"] += 1
        claim_addresses(plan, OPTION, network.id, [vip.address])
    else:
        body["listeners"] = [planner.as_branch() for planner in planners]
        shown["listeners"] = [f"{one.name} ({one.protocol.lower()} {one.port})" for one in spec.listeners or ()]
        # Octavia would take one port for two load balancers.
        plan.wait_for_rivals(filter(None, [None if plan.losses else plan.find(Port, port.ref)]))
    plan.needs["load_balancers"] += 1
    plan.add(f"load balancer {name}", CreateBalancer(ref, body, vip), Change.creation(LoadBalancer, name, shown))
    for planner in planners if port.made_by_cloud else ():
        planner.plan(())


def _plan_existing(
    plan: Draft, request: Request, spec: LoadBalancerSpec, balancer: LoadBalancer, notes: Sequence[str]
) -> None:
    ref = managed_ref(LoadBalancer, spec.name)
    check_features(plan, spec, balancer)
    plan.catalog.provide(balancer)
    if balancer.status == ERROR and not (balancer.mark and never_ran(plan.state, balancer)):
        why = "Octavia lets only its operator mend it; ask for a failover, or prune it and declare it again"
        plan.report_drift(f"load balancer {spec.name}: status", ACTIVE, ERROR, why=why)
    with plan.editing(balancer) as draft:
        taken = plan_taking_over(draft, ref, spec, balancer)
        plan_identity(draft, ref, spec, taken)
        plan_notes(draft, ref, taken, notes)
    tags = [listener_tag(plan.mark, name) for name in spec.part_names]
    for listener in spec.listeners or ():
        ListenerPlanner(plan, balancer, listener).plan(tags)
    found = {resource.id for resource in plan.existing.values()}
    going = [part for part in _own_parts(plan, balancer) if part.id not in found and spec.listeners is not None]
    plan.surplus += going
    is_protected = balancer.protected or (request.guards.protect if spec.protect is None else spec.protect)
    if is_protected and request.guards.unprotect.isdisjoint([spec.name, balancer.name]):
        for lost in (part for part in going if isinstance(part, Listener)):
            plan.complain("protect", f"{balancer} would lose {lost}; to let it, name {spec.name} in unprotect")
