"""Orders what sends clients to an address: it follows the address, and goes before that or its server does."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple, cast

from .._base.errors import Conflict
from .._engine.kind import kind_of, quota_of
from .._engine.run import Run
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.plan import expected
from .._kinds.port.record import Port, PortSpec
from .._kinds.port.targets import is_held
from .._kinds.registry import publishing_kinds
from .._kinds.server.actions import Rebuild, Resize, SetPower
from .._kinds.server.record import RUNNING
from .._model.deletion import DeleteReason, Deletion
from .._model.plan import Change, Step
from .._model.resource import Resource
from .._model.state import CloudState
from .._planning.draft import Draft
from .._planning.publishing_kind import Outage, PublishingKind
from .._planning.questions import PORTS_WITH_IPS
from .._planning.request import InstanceSpec, Request
from .drift.replacement import Retire
from .guards.limits import is_guarded

_STOPPING = (Resize, Rebuild, Retire)


class Readdressed(DeleteReason):
    """The address that it names is about to be given up."""

    reason = "readdressed"


class Withdraw(NamedTuple):
    deletions: Sequence[Deletion]

    def apply(self, run: Run) -> None:
        def restore(resource: Resource) -> None:
            if all(is_held(run.cloud, address) for address in resource.targets):
                cast(PublishingKind[Any], kind_of(type(resource))).restore(run.cloud, resource)

        # Only where a port stays does the rollback give its address back.
        staying = {address for port in run.resources.values() if isinstance(port, Port) for address in port.addresses}
        run.undo += [partial(restore, item.resource) for item in self.deletions if staying >= {*item.resource.targets}]
        run.remove(self.deletions, blocked=Conflict)


def _published(plan: Draft) -> list[Resource]:
    return [resource for resource in plan.state.everything(plan.mark) if resource.targets]


def _plan_withdrawal(plan: Draft, serving: Collection[str]) -> None:
    """Before all else. `serving` are the addresses that answer to the end, if they are not given up."""
    freed, why = {address for _, address in plan.freed}, Readdressed(drain_time=plan.drain_time if plan.server else 0)
    deletions = [
        Deletion(resource, why)
        for resource in _published(plan)
        if any(one in freed or (kind_of(type(resource)).drains and one not in serving) for one in resource.targets)
    ]
    if deletions:
        plan.needs.subtract(quota_of(item.resource for item in deletions))
        changes = [*map(Change.deletion, deletions)]
        plan.steps.insert(0, Step("withdrawing an address", Withdraw(deletions), changes, deletions=deletions))


def plan_publishing(plan: Draft, spec: InstanceSpec) -> None:
    """Once the instance's addresses are planned."""
    if spec.published or _published(plan):
        _plan_withdrawal(plan, {address for port in spec.all_ports for address in expected(plan, port).addresses})
        for kind in publishing_kinds():
            kind.plan(plan, spec)
            plan.surplus += plan.remaining(plan.unclaimed(kind.record))


def plan_outage(plan: Draft, power: str | None) -> None:
    """Once all else is planned. `power` is the state that the server is to be left in, if that is known."""
    if plan.error or not ((plan.spec and plan.spec.published) or _published(plan)):
        return
    operations, server = [step.operation for step in plan.steps], plan.server
    switches = [operation for operation in operations if isinstance(operation, SetPower)]
    stopping = (
        n for n, one in enumerate(operations) if isinstance(one, _STOPPING) or (one in switches and power != RUNNING)
    )
    runs = power == RUNNING if power else not server or server.status in {"ACTIVE", "ERROR"}
    is_over = runs and not any(isinstance(operation, Retire) for operation in operations)
    starts = bool(switches) or not server or any(isinstance(step.operation, SetPower) for step in plan.opening)
    outage = Outage(next(stopping, None), is_over, starts)
    for kind in publishing_kinds():
        kind.plan_outage(plan, outage)


def plan_shared_publishing(plan: Draft, request: Request, ports: Sequence[PortSpec]) -> None:
    """Once the managed ports are planned. What names an address belongs to the port that has it."""
    _refuse_stranding(plan, request)
    if not (any(port.published for port in ports) or _published(plan)):
        return
    _plan_withdrawal(plan, ())
    for kind, port in product(publishing_kinds(), ports):
        kind.plan(plan, port)
    seen, going = plan.state, _going_addresses(plan)
    holders = {a: port for port in ports for a in _addresses_at(seen, expected(plan, port))}
    held = {address for resource in seen.resources for address in resource.addresses}
    for resource in plan.remaining(one for kind in publishing_kinds() for one in plan.unclaimed(kind.record)):
        port = next(filter(None, map(holders.get, resource.targets)), None)
        if port and is_guarded(request, seen, guarded := _guarded_by(seen, expected(plan, port))):
            plan.complain("protect", f"{guarded} would lose {resource}; to let it, name {guarded.name} in unprotect")
        elif port or not going.isdisjoint(resource.targets):
            plan.surplus.append(resource)
        elif request.prunes_shared and held.isdisjoint(resource.targets):
            is_dangling = not plan.catalog.facts[PORTS_WITH_IPS.about(frozenset(resource.targets))]
            plan.surplus += [resource] if is_dangling else []


def _guarded_by(seen: CloudState, port: Port) -> Resource:
    return next((resource for resource in seen.on(Resource, port.id) if resource.own_port_id), port)


def _addresses_at(seen: CloudState, port: Port) -> list[str]:
    return [address for resource in (port, *seen.on(FloatingIp, port.id)) for address in resource.addresses]


def _going_addresses(plan: Draft) -> set[str]:
    """With the floating IPs that are kept, and lose their port. A twin's address stays with the other."""
    staying = {address for found in plan.existing.values() for address in found.addresses}
    ports = (Port(id=going.own_port_id or going.id) for going in plan.surplus)
    addresses = chain(
        *(going.addresses for going in plan.surplus), *(_addresses_at(plan.state, port) for port in ports)
    )
    return set(addresses) - staying


def _refuse_stranding(plan: Draft, request: Request) -> None:
    """An instance may name a managed port's address. It can let go in this run only if it lets go of the whole port."""
    seen, freed = plan.state, {address for _, address in plan.freed}
    if not (freed or plan.surplus):
        return
    going = freed | _going_addresses(plan)
    with_port = {address for port in plan.surplus if isinstance(port, Port) for address in _addresses_at(seen, port)}
    for mark in (mark for mark in seen.marks(plan.mark.deployment) if mark.instance):
        name = mark.instance or ""
        let_go = with_port if name in request.names else going - freed if request.prunes(name) else set()
        for resource in (one for one in seen.everything(mark) if (going - let_go).intersection(one.targets)):
            advice = "take that out of its declaration in an earlier run"
            plan.complain("managed_ports", f"{resource} of {name} names an address that would be given up; {advice}")
