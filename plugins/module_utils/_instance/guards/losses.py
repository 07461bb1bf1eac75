"""Refuses a plan that takes something from an instance, or from what is shared, which nobody plainly gave up."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from ..._kinds.floating_ip.operations import CreateAddress, LinkAddress, UnlinkAddress
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.clashes import addresses_of
from ..._kinds.port.operations import DetachPort, EditPort
from ..._kinds.port.plan import default_name, expected
from ..._kinds.port.record import PORT_IPS, Port, PortSpec
from ..._kinds.registry import publishing_kinds
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import REBUILD, REPLACE, Server
from ..._kinds.trunk.record import Trunk
from ..._model.approval import as_action, differences
from ..._model.deletion import PROTECTED, Deletion, Undeclared
from ..._model.plan import Change
from ..._model.resource import Resource, is_uuid, noun_of
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec, Request
from .limits import is_guarded

BLANK = "is empty text or has an empty entry, as an unset variable gives"
# By kind, the options whose absence takes one away.
_DECLARED_BY = {
    FloatingIp.kind: {"floating_ip", "floating_ips", "ports", "defaults"},
    SecurityGroup.kind: {"security_group_rules", "defaults"},
    Trunk.kind: {"trunk", "ports"},
    Port.kind: {"ports", "existing", "trunk", "subports", "network", "subnet"},
    **{kind.record.kind: {kind.option.name, "defaults"} for kind in publishing_kinds()},
}


def refuse_blanks(plan: Draft, ports: Sequence[PortSpec], blanks: Collection[str]) -> None:
    """Empty text is what an unset variable gives, so it never means "none"."""
    deletions = (Change.deletion(Deletion(going, Undeclared())) for going in plan.surplus)
    staying = {step.operation.address.id for step in plan.steps if isinstance(step.operation, LinkAddress)}
    meant = staying | {address.id for address in _declined(plan, ports)}
    for change in (c for c in (*plan.changes, *deletions) if c.id not in meant) if blanks else ():
        causes = _options_behind(change)
        for path in (path for path in blanks if re.split(r"\W", path)[-1] in causes):
            advice = "give the value, or [] or false for none, or leave the option out"
            cost = f"{'take something from' if change.action == 'update' else 'cost'} {noun_of(change.kind)}"
            plan.complain(path, f"{BLANK}, and that would {cost} {change.name}; {advice}")


def _options_behind(change: Change) -> Collection[str]:
    """Those that could be why the change takes something away."""
    if change.reason == "undeclared" or change.action == "detach" or change.after == {"port": None}:
        return _DECLARED_BY.get(change.kind, ())
    if change.action in {REBUILD, REPLACE}:
        return {*(change.after or ()), *(["user_data_template"] if "user_data" in (change.after or ()) else [])}
    if change.action != "update" or not change.id:
        return ()
    shrinking = {key for key, (taken, _) in differences(as_action(None, change)).items() if any(taken)}
    return shrinking | ({"security_group_rules"} if "rules" in shrinking else set())


def _declined(plan: Draft, ports: Sequence[PortSpec]) -> list[FloatingIp]:
    """Those that floating_ip: false lets go: on its own port, or on none that is declared."""
    declining = {expected(plan, port).id for port in ports if port.declines_floating_ip}
    others = {expected(plan, port).id for port in ports} - declining
    addresses = (*plan.marked(FloatingIp), *(a for key in declining for a in plan.state.on(FloatingIp, key)))
    return [address for address in addresses if address.port_id not in others] if declining else []


def refuse_releases(plan: Draft, ports: Sequence[PortSpec]) -> None:
    """A public address does not come back. Without prune, only floating_ip: false lets one go."""
    with_others = {expected(plan, port).id for port in ports if port.floating_ip}
    kept = (lost for lost in _taken_away(plan) if lost.keep and lost.mark == plan.mark)
    for address in (going for going in (*plan.surplus, *kept) if isinstance(going, FloatingIp)):
        if address.id not in plan.own_ids and address not in _declined(plan, ports):
            where = f" on port {plan.label(address.port_id)}" if address.port_id else ""
            cost = "would be taken off" if address.keep else "an address that is released does not come back"
            advice = "declare it again, or " + (
                "release it with floating_ip: false"
                if address.port_id not in with_others
                else "let it go with prune: true"
            )
            plan.complain("floating_ip", f"{address}{where} is no longer declared, and {cost}; {advice}")


def _taken_away(plan: Draft) -> Iterator[Resource]:
    """What the server no longer has afterwards, though it may not be deleted: ports, and their addresses."""
    operations = [step.operation for step in plan.steps]
    relinked = {one.address.id for one in operations if isinstance(one, LinkAddress)}
    for operation in operations:
        if isinstance(operation, DetachPort):
            yield from filter(None, [plan.find(Port, operation.port_id)])
        elif isinstance(operation, UnlinkAddress) and operation.address.id not in relinked:
            yield operation.address
        elif isinstance(operation, EditPort) and PORT_IPS in operation.edits:
            port = plan.find(Port, operation.ref)
            yield from [port] if port and addresses_of(port) & plan.freed else []


def refuse_protected_losses(plan: Draft, spec: InstanceSpec) -> None:
    """The guards see to what is deleted, and show the plan beside their refusal."""
    deletions = {item.resource.id for item in plan.losses}
    if any(part.protected for part in (*plan.marked(Server), *plan.marked(Port))) and not plan.unprotected:
        for lost in (lost for lost in _taken_away(plan) if lost.id not in deletions):
            plan.complain("protect", f"it would lose {lost}, or an address of that, and {PROTECTED.detail}")
    elif plan.server and spec.protect and not plan.unprotected:
        for lost in (*_taken_away(plan), *(r for r in plan.surplus if isinstance(r, (Port, FloatingIp)))):
            plan.complain("protect", f"it is declared with protect: true; name it in unprotect to let it lose {lost}")


def refuse_protected_shared_losses(plan: Draft, request: Request) -> None:
    """A protected managed port keeps its addresses, and its floating IP stays on it."""
    unlinked = (step.operation.address for step in plan.steps if isinstance(step.operation, UnlinkAddress))
    for lost in (*_taken_away(plan), *unlinked):
        port = plan.find(Port, lost.port_id) if isinstance(lost, FloatingIp) else lost
        if port and lost not in plan.surplus and is_guarded(request, plan.state, port):
            plan.complain("protect", f"{port} would lose an address; to let it, name {port.name} in unprotect")


def refuse_moved_names(plan: Draft, spec: InstanceSpec) -> None:
    """A name that has come to mean another network, subnet or port must not cost an address."""
    manifest, catalog = plan.manifest, plan.catalog
    operations = [step.operation for step in plan.steps]
    detached = (plan.find(Port, one.port_id) for one in operations if isinstance(one, DetachPort))
    going = [port for port in (*detached, *plan.surplus) if isinstance(port, Port) and port.id in manifest.ports]
    coming = [port for port in spec.ports if expected(plan, port).id not in manifest.ports]
    advice = "give the ID of the one that you mean"
    for old, new in ((old, new) for old in going for new in coming):
        name = new.typed_network
        if name and not is_uuid(name) and old.network_id != new.network:
            catalog.learn_name("network", old.network_id)
            if name == catalog.names.get(old.network_id) or (old.mark and old.name == default_name(plan, new)):
                means = f"{old.network_id}, where {old} is, or {new.network}"
                plan.complain(f"{new.ref}.network", f"{name!r} may mean {means}; {advice}")
                return
    if not manifest.wiring or manifest.wiring != spec.wiring:
        return
    lost: list[Resource] = [*going] if coming else []
    if any(isinstance(one, CreateAddress) for one in operations):
        lost += [address for address in plan.surplus if isinstance(address, FloatingIp)]
    if (primary := plan.find(Port, manifest.primary)) and (primary.network_id, manifest.address) in plan.freed:
        lost.append(primary)
    for resource in lost[:1]:
        cause = "they are declared as before, but a name in them has come to mean another network, subnet or port"
        plan.complain("ports", f"{cause}, which would cost {resource} its address; {advice}")
