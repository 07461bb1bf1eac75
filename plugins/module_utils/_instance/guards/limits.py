"""The guards that refuse a whole run before its first write: protect, max_deletions and the cap on prune."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._base.words import some
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Subnet
from ..._kinds.port.record import Port
from ..._kinds.registry import KINDS
from ..._kinds.router.record import Interface
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.lookups import live_servers
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume
from ..._model.deletion import PROTECTED, Deletion, Undeclared
from ..._model.marks import PROTECT_KEY
from ..._model.plan import InstanceRemoval
from ..._model.resource import Resource
from ..._model.result import RunResult
from ..._model.state import CloudState
from ..._planning.request import Guards, Request
from ..removal.reasons import Leftover


def protected(guards: Guards, seen: CloudState, deletions: Iterable[Deletion]) -> dict[str, str]:
    """The instances that are protected from losing these, each with the words for it."""
    found: dict[str, str] = {}
    # An instance is named once, and by its server if that would go.
    for item in sorted(deletions, key=lambda item: not isinstance(item.resource, Server)):
        resource, name = item.resource, item.instance
        if item.why.unprotected or not (name and resource.mark) or name in found:
            continue
        if resource.protected:
            found[name] = f"protect: {resource} {PROTECTED.detail}"
        elif isinstance(item.why, Leftover) or not (
            isinstance(resource, (Server, Port, FloatingIp, Volume))
            or (resource.targets and isinstance(item.why, Undeclared))
        ):
            continue
        elif any(server.protected for server in live_servers(seen, resource.mark)):
            found[name] = f"protect: it would lose {resource}, and {PROTECTED.detail}"
        elif _may_have_been_protected(item, seen):
            cause = "its server is gone, and nothing says whether that was protected"
            found[name] = f"protect: it would lose {resource}, but {cause}; name it in unprotect to remove it"
        elif guards.declared(name).protect:
            found[name] = "protect: it is declared with protect: true; name it in unprotect to remove it"
    return found


def _may_have_been_protected(item: Deletion, seen: CloudState) -> bool:
    """Earlier releases stored it on the server alone, and for prune there is no declaration to ask."""
    volume = item.resource
    is_unsaid = isinstance(volume, Volume) and volume.served and PROTECT_KEY not in volume.metadata
    return is_unsaid and isinstance(item.why, Undeclared) and not (volume.mark and seen.marked(volume.mark, Server))


def _names_of(shared: Resource, seen: CloudState) -> list[str]:
    """What `unprotect` may call it. An address also goes by its port, a port by its owner, a subnet by its network."""
    parent_id = shared.port_id if isinstance(shared, FloatingIp) else getattr(shared, "network_id", None)
    parent = seen.get(Resource, parent_id) if isinstance(shared, (FloatingIp, Subnet, Interface)) else None
    port_id = shared.id if isinstance(shared, Port) else parent_id if isinstance(shared, FloatingIp) else None
    owners = [resource for resource in seen.on(Resource, port_id or "") if resource.own_port_id]
    prefix = shared.mark.group_name("") if shared.mark else ""
    names = [one.name for one in (*owners, parent, shared) if one and one.mark == shared.mark]
    return [*names, *(name.removeprefix(prefix) for name in names)]


def is_unprotected(request: Request, seen: CloudState, shared: Resource) -> bool:
    """In a teardown a group goes with its last user, so it needs no name of its own beside that one's."""
    named = request.guards.unprotect
    follows = bool(named) and request.state == "absent" and isinstance(shared, SecurityGroup)
    return follows or not named.isdisjoint(_names_of(shared, seen))


def is_guarded(request: Request, seen: CloudState, shared: Resource) -> bool:
    guards = request.guards
    is_declared = guards.protect or not guards.protected_shared.isdisjoint(_names_of(shared, seen))
    is_protected = shared.protected or (is_declared and KINDS[type(shared)].protectable)
    return bool(is_protected) and not is_unprotected(request, seen, shared)


def _refuse_protected_shared(request: Request, going: Iterable[Resource], run_result: RunResult) -> None:
    seen = run_result.state
    for resource in going:
        if is_guarded(request, seen, resource):
            advice = f"to remove it, name {_names_of(resource, seen)[0]} in unprotect"
            run_result.refusals.add(None, f"protect: {resource} is protected; {advice}")


def _losses(going: Iterable[Resource]) -> list[Resource]:
    """An instance counts once, whether it loses its server, its volumes or both. So does any other address."""
    disks: dict[str | None, Resource] = {}
    addresses = []
    for lost in going:
        owner = lost.mark.instance if lost.mark else None
        if isinstance(lost, Server) and not lost.never_ran:
            disks[owner] = lost
        elif isinstance(lost, Volume) and lost.served:
            disks.setdefault(owner, lost)
        elif isinstance(lost, FloatingIp):
            addresses.append((owner, lost))
    return [*disks.values(), *(address for owner, address in addresses if owner not in disks)]


def check_guards(
    request: Request, deletions: Collection[Deletion], shared: Collection[Resource], run_result: RunResult
) -> None:
    """Enter what the guards have against the instances' `deletions`, and against deleting `shared`."""
    guards = request.guards
    for name, message in protected(guards, run_result.state, deletions).items():
        run_result.refusals.add(name, message)
    _refuse_protected_shared(request, shared, run_result)
    losses = _losses([*(item.resource for item in deletions), *shared])
    run_result.deletions = count = len(losses)
    if guards.max_deletions is not None and count > guards.max_deletions:
        addresses = sum(isinstance(lost, FloatingIp) for lost in losses)
        disks = count - addresses
        costs = (
            f"destroys the disks of {disks} instance{'s' * (disks > 1)}" * bool(disks),
            f"releases {addresses} floating IP{'s' * (addresses > 1)}" * bool(addresses),
        )
        run_result.refusals.add(
            None,
            f"max_deletions: the plan {' and '.join(filter(None, costs))}, and the limit is {guards.max_deletions}, "
            f"so nothing was done: {some([*map(str, losses)])}. If that is meant, give max_deletions: {count}",
        )


def cap_prune(request: Request, pruned: Sequence[InstanceRemoval], run_result: RunResult) -> None:
    """After `check_guards`. A list that has lost most of its entries is more often a slip than a wish."""
    seen = run_result.state
    going = {one.mark for one in pruned if _losses(item.resource for item in one.deletions)}
    present = {mark for mark in seen.marks(request.mark.deployment) if live_servers(seen, mark)} | going
    if request.guards.caps_prune and len(going) >= 2 and 2 * len(going) >= len(present):
        names = sorted(mark.instance or "" for mark in going)
        run_result.refusals.add(
            None,
            f"prune: it would destroy {len(going)} of the {len(present)} instances of {request.mark.deployment}, so "
            f"nothing was done: {some(names)}. If that is meant, give max_deletions: {run_result.deletions}",
        )
