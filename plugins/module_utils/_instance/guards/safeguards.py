"""Copies `protect` and the lease to what outlasts a server that someone deletes, and protects what is shared."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..._engine.operations import Create, Relabel
from ..._kinds.floating_ip.operations import CreateAddress
from ..._kinds.floating_ip.record import FloatingIp, floating_ip_ref
from ..._kinds.port.operations import CreatePorts
from ..._kinds.port.record import Port
from ..._kinds.registry import shared_kinds
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume
from ..._model.labels import Labels
from ..._model.marks import EXPIRES_KEY, MAX_TAGS, PROTECT_KEY, flag
from ..._model.naming import managed_ref
from ..._model.plan import Change, Step
from ..._model.resource import Resource
from ..._planning.draft import Draft
from ..._planning.request import NO_LEASE, InstanceSpec, Request


def with_outlasting_protection(plan: Draft, spec: InstanceSpec) -> InstanceSpec:
    """The new server of a protected instance is protected, unless the declaration says otherwise."""
    # What is kept outlasts the teardown of its instance too.
    parts = (part for part in plan.state.everything(plan.mark) if not part.keep)
    is_protected = any(part.protected for part in parts)
    return replace(spec, protect=True) if is_protected and not plan.server and spec.protect is None else spec


def plan_instance_safeguards(plan: Draft) -> None:
    """After the rest of the plan. What an earlier release made gets them with its next change, and not before."""
    spec, server = plan.spec, plan.server
    has_copies = any(part.protected for part in plan.state.everything(plan.mark) if not isinstance(part, Server))
    if not spec or plan.error or not (plan.changes or has_copies):
        return
    protect = bool(server and server.protected) if spec.protect is None else spec.protect
    is_shown = bool(plan.changes)
    for ref, part, exists in list(_parts(plan)):
        if isinstance(part, (Port, FloatingIp, Volume)):
            _store(plan, ref, part, protect, exists=exists, shown=not is_shown)
        if isinstance(part, Volume) and is_shown:
            _store_lease(plan, spec, ref, part, exists=exists)


def plan_shared_safeguards(plan: Draft, request: Request, *, with_default: bool) -> None:
    """The task's own `protect` is stored only `with_default`."""
    declared = _declared_protection(request, request.guards.protect if with_default else None)
    for ref, part, exists in list(_parts(plan)):
        if (protect := declared.get(ref)) is not None and part.id not in plan.only_referred_to:
            _store(plan, ref, part, protect, exists=exists, shown=True)
            if protect and not plan.catalog.has_tags and not request.guards.protect:
                plan.complain("protect", f"storing it on {ref} needs the Neutron extension standard-attr-tag")


def _declared_protection(request: Request, default: bool | None) -> Mapping[str, bool | None]:
    declared = {managed_ref(SecurityGroup, group.name): group.protect for group in request.managed_groups or ()}
    for port in request.managed_ports or ():
        ref = managed_ref(Port, port.name)
        declared |= dict.fromkeys(
            (ref, *(floating_ip_ref(ref, n) for n in range(len(port.floating_ips)))), port.protect
        )
    for kind in shared_kinds():
        declared |= kind.declared_protection(request) if kind.protectable else {}
    return {ref: default if protect is None else protect for ref, protect in declared.items()}


def _parts(plan: Draft) -> Iterator[tuple[str, Resource, bool]]:
    """Each resource that the plan leaves with our mark: its symbol, its record, and whether it has the mark already."""
    actions = {(change.id, change.action) for change in plan.changes}
    # A volume that is no longer declared stays the instance's.
    undeclared = {volume.id: volume for volume in plan.unclaimed(Volume) if volume.status != "deleting"}
    for ref, found in (plan.existing | undeclared).items():
        if found.mark == plan.mark and not actions & {(found.id, "release"), (found.id, "delete")}:
            yield ref, found, True
        elif (found.id, "adopt") in actions:
            yield ref, found, False
    for step in plan.steps:
        name = step.changes[0].name if step.changes else ""
        match step.operation:
            case Create(kind, ref):
                yield ref, kind(id="", name=name), False
            case CreatePorts(ports):
                yield from ((ref, Port(id="", name=port["name"]), False) for ref, port in ports.items())
            case CreateAddress(wanted):
                yield wanted.ref, FloatingIp(id="", name=name), False


def _store(plan: Draft, ref: str, part: Resource, protect: bool, *, exists: bool, shown: bool) -> None:
    is_unsaid = isinstance(part, Volume) and part.mark and PROTECT_KEY not in part.metadata and not shown
    if part.protected == protect and not is_unsaid:
        return
    if isinstance(part, Volume):
        labels = Labels(metadata={PROTECT_KEY: flag(protect)})
    elif plan.catalog.has_tags and (not protect or len(part.tags) < MAX_TAGS):
        labels = Labels(add_tags=[PROTECT_KEY]) if protect else Labels(remove_tags=[PROTECT_KEY])
    else:
        return
    changes = [Change.update(part, {"protect": part.protected}, {"protect": protect})] if shown else []
    # Only towards safety: a failed run must not leave it deletable.
    _add(plan, Step(f"protect of {part.name}", Relabel(ref, labels, protect and exists), changes), first=exists)


def _store_lease(plan: Draft, spec: InstanceSpec, ref: str, volume: Volume, *, exists: bool) -> None:
    if spec.expires_in is not None:
        ends = 0 if spec.expires_in == NO_LEASE else int(plan.state.now + spec.expires_in)
    else:
        ends = volume.expires if plan.reservation else plan.manifest.expires
    if bool(ends) != bool(volume.expires) or spec.expires_in:
        labels = Labels(metadata={EXPIRES_KEY: str(ends)}) if ends else Labels(remove_keys=[EXPIRES_KEY])
        _add(plan, Step(f"lease of {volume.name}", Relabel(ref, labels)), first=exists)


def _add(plan: Draft, step: Step, *, first: bool) -> None:
    """Before the server says so, since a killed run must not leave the copy behind. A new port gets its tag only once
    its server is requested: a later run boots on a protected port that has none.
    """
    plan.steps.insert(0 if first else len(plan.steps), step)
