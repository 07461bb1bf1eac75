"""Which instances a teardown or prune takes, and what each of them loses and leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.errors import InputError, Problems
from ..._base.words import MAX_NAMED, did_you_mean, some
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import Port
from ..._kinds.registry import publishing_kinds
from ..._kinds.router.routes import routes_through
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.lookups import live_servers, namesakes_of
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume
from ..._model.deletion import DeleteReason, Deletion, Requested
from ..._model.marks import Mark
from ..._model.plan import InstanceRemoval
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.doubts import lost_mark, split_doubts
from ..._planning.request import Request
from ..guards.limits import protected
from .reasons import Expired, ExpiredWithoutServer

CELL_DOWN = "a cell of Nova is down, so it cannot be told whether the server exists"


def plan_teardown(request: Request, seen: CloudState, now: float, warnings: Problems) -> list[InstanceRemoval]:
    """`now` is by Nova's clock."""
    guards, names = request.guards, chosen_names(request, seen, warnings, "remove")
    if unmoved := [old for old, new in guards.moves.items() if _has_yet_to_move(request, seen, old, new, names)]:
        advice = "provision first, or tear it down by that name"
        raise InputError(
            f"moved_from: {old} has not been moved to {guards.moves[old]} yet; {advice}" for old in unmoved
        )
    if not request.expired:
        return [plan_removal(request, seen, name, Requested) for name in names]
    removals = []
    for name in names:
        servers = seen.marked(request.mark.of(name), Server)
        leased: Sequence[Server | Volume] = servers or [
            v for v in seen.marked(request.mark.of(name), Volume) if not v.keep
        ]
        if leased and all(resource.has_expired(now) for resource in leased):
            removals.append(plan_removal(request, seen, name, Expired if servers else ExpiredWithoutServer))
    spared = protected(guards, seen, (item for removal in removals for item in removal.deletions))
    for name, cause in spared.items():
        warnings.add(name, f"its lease has ended, and it stays: {cause}")
    return [removal for removal in removals if removal.mark.instance not in spared]


def _has_yet_to_move(request: Request, seen: CloudState, old: str, new: str, names: Sequence[str]) -> bool:
    """Whether the teardown of the new name would find nothing, and leave the server running under the old one."""
    is_missed = new in names and old not in names and not request.expired
    return is_missed and bool(live_servers(seen, request.mark.of(old))) and not seen.everything(request.mark.of(new))


def chosen_names(request: Request, seen: CloudState, warnings: Problems, verb: str) -> list[str]:
    guards, names = request.guards, request.names
    if request.instances is None:
        present = seen.instance_names(request.mark.deployment)
        if unmatched := guards.unmatched_patterns({*present, *filter(None, guards.vetoes)}):
            raise InputError(unmatched)
        names = [name for name in present if guards.allows(name) and (request.batch is None or name in request.batch)]
    _warn_of_slips(warnings, request, seen, names, verb)
    return names


def undeclared(request: Request, seen: CloudState, leaving: Sequence[InstanceRemoval]) -> list[str]:
    """The instances that have a server, that the task does not mention, and that it leaves."""
    marks = set(seen.marks(request.mark.deployment)) - {removal.mark for removal in leaving}
    names = (mark.instance for mark in marks if any(s.status != "SOFT_DELETED" for s in seen.marked(mark, Server)))
    has_list = request.instances is not None or any(request.guards.vetoes)
    if request.state != "present" and request.batch is not None:
        return []  # other calls may declare the rest
    whole = request.whole or request
    return sorted(name for name in names if name and has_list and not (whole.mentions(name) or whole.prunes(name)))


def plan_removal(request: Request, seen: CloudState, name: str, reason: type[DeleteReason]) -> InstanceRemoval:
    mark = request.mark.of(name)
    servers = seen.marked(mark, Server)
    ports = [p for s in servers for p in seen.on(Port, s.id) if p.mark == mark or p.id in s.manifest.ports]
    why = reason(
        serving={port.id for port in ports},
        unprotected=name in request.guards.unprotect,
        drain_time=request.drain_time if servers else 0,
    )
    recorded = {key: own_name for server in servers for key, own_name in server.manifest.own.items()}
    declared = {volume.name for volume in request.guards.declared(name).all_volumes if volume.keep}
    vetoed: list[Resource] = [
        resource
        for resource in belongings(seen, mark)
        if (isinstance(resource, Volume) and declared & {resource.declared_name, recorded.get(resource.id)})
        or (isinstance(resource, (Volume, Port, FloatingIp)) and request.guards.borrowed & {resource.id, resource.name})
    ]
    unstored, given_up = addresses_by_keep(seen, mark, request.guards.declared(name).address_keeps)
    vetoed += [address for address in unstored if address not in vetoed]
    deletions = [resource for resource in (*belongings(seen, mark), *given_up) if resource not in vetoed]
    deletions += routes_through(seen, deletions)

    errors, warnings = split_doubts(seen, mark)
    errors += [CELL_DOWN] if seen.cell_down and not servers else []
    if Volume in seen.unread and (declared or any(server.volume_ids for server in servers)):
        errors.append(f"it has volumes, so it stays until Cinder answers: {seen.unread[Volume]}")
    if not servers and any(resource.addresses for resource in deletions):
        causes = (seen.unread.get(kind.record) for kind in publishing_kinds())
        errors += [f"it stays until it is known what names its addresses: {cause}" for cause in causes if cause]
    warnings += [lost_mark(r, mark) for key in recorded if (r := seen.get(Resource, key)) and r.mark != mark]

    volume_ids = (key for server in servers for key in server.volume_ids if key not in server.transient_volume_ids)
    addresses = (address for port in ports for address in seen.on(FloatingIp, port.id))
    had = (*seen.everything(mark), *ports, *addresses, *filter(None, (seen.get(Volume, key) for key in volume_ids)))
    for server in (server for server in servers if server.manifest.adopted):
        novas = [port for port in seen.on(Port, server.id) if port not in ports and server.seems_to_have_made(port)]
        warnings += [f"{port} looks like one that Nova made, and Nova deletes those with the server" for port in novas]
        had = tuple(resource for resource in (*had, *_attachments_of(seen, server)) if resource not in novas)
    kept = list({resource.id: resource for resource in had if resource not in deletions}.values())
    return InstanceRemoval(
        mark, why, [Deletion(resource, why) for resource in deletions], vetoed, kept, errors, warnings
    )


def _attachments_of(seen: CloudState, server: Server) -> Iterator[Resource]:
    """What an adopted server came with, and nobody has declared."""
    for port in seen.on(Port, server.id):
        trunks = seen.on(Trunk, port.id)
        subports = (seen.get(Port, subport.port_id) for trunk in trunks for subport in trunk.subports)
        groups = (seen.get(SecurityGroup, key) for key in port.security_groups)
        yield from filter(None, (port, *seen.on(FloatingIp, port.id), *trunks, *subports))
        yield from (group for group in groups if group and not group.mark and group.name != "default")


def addresses_by_keep(
    seen: CloudState, mark: Mark, declared: Sequence[bool | None]
) -> tuple[list[Resource], list[Resource]]:
    """Those that a teardown has to keep though they do not say so, and the kept ones that it gives up.

    It cannot tell which address an entry means. So in doubt all stay, and kept ones go only if every entry says so.
    """
    addresses = seen.marked(mark, FloatingIp)
    kept: list[Resource] = [address for address in addresses if address.keep]
    is_unstored = declared.count(True) > len(kept)
    return [a for a in addresses if is_unstored and not a.keep], kept if set(declared) == {False} else []


def shared_belongings(request: Request, seen: CloudState) -> list[Resource]:
    """All that the deployment shares, but for an address that is kept, or declared as the user's own."""
    staying, given_up = addresses_by_keep(seen, request.mark, request.guards.address_keeps)
    staying += [address for address in seen.marked(request.mark, FloatingIp) if address.name in request.guards.borrowed]
    return [resource for resource in (*belongings(seen, request.mark), *given_up) if resource not in staying]


def belongings(seen: CloudState, mark: Mark) -> list[Resource]:
    return [resource for resource in seen.everything(mark) if not resource.keep]


def _warn_of_slips(warnings: Problems, request: Request, seen: CloudState, names: Sequence[str], verb: str) -> None:
    """Finding nothing to remove is a success, and also what a mistyped name looks like."""
    deployment = request.mark.deployment
    present = seen.instance_names(deployment)
    for name in names:
        mark = Mark(deployment, name)
        if not seen.marked(mark, Server) and (namesakes := namesakes_of(seen, mark)):
            advice = "it was left alone; provisioning with adopt: true takes it over"
            warnings.add(name, f"{namesakes[0]} is not ours, so {advice}")
        elif present and name not in present:
            hint = did_you_mean(name, present) if len(names) <= MAX_NAMED else ""
            warnings.add(name, f"there is nothing to {verb}: {deployment} has {some(present)}{hint}")
    if not seen.marks(deployment) and not present and (names or request.instances is None):
        others = sorted({mark.deployment for mark in seen.marks(None)})
        rest = f"the project has {some(others)}" if others else "the project has no server of ours"
        hint = did_you_mean(deployment, others)
        warnings.add(None, f"there is nothing to {verb} in deployment {deployment}: {rest}{hint}")
