"""What forbids a deletion, whoever wants it. Check mode and the second look both come from `find_blockers`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from .._model.deletion import CHANGED, PROTECTED, Blocker, Deletion
from .._model.resource import Resource
from .._model.state import CloudState
from .kind import Blockers, Reader, by_kind, kind_of


def read_state(reader: Reader, deletions: Sequence[Deletion], records: Sequence[Resource]) -> CloudState:
    """All that `find_blockers` needs. `records` are the resources of the deletions, as they are now."""
    reasons = {item.resource.id: item.why for item in deletions}
    users = kind_of(type(records[0])).read_users(reader, records, reasons)
    reads = dict.fromkeys(read for reason in reasons.values() for read in reason.reads)
    proof = [found for read in reads for found in read(reader, [one for one in deletions if read in one.why.reads])]
    deployments = {record.mark.deployment for record in records if record.mark and record.addresses}
    deployment = next(iter(deployments)) if len(deployments) == 1 else None
    for kind in map(kind_of, reader.naming if deployments else ()):
        proof += kind.listed(reader.cloud, deployment, None)
    by_id = {found.id: reader.foreseen.get(found.id, found) for found in (*proof, *users.records, *records)}
    gone = by_kind(resource for resource in reader.would_be_gone if kind_of(type(resource)).remote)
    along = {key for some in gone for key in kind_of(type(some[0])).taken_along(some, users.records)}
    return CloudState(
        list(by_id.values()),
        reader.cloud.nova.now(),  # leases go by Nova's clock
        reader.gone,
        project_id=reader.cloud.project_id,
        leaving=reader.leaving | along if along else reader.leaving,
        deleted=reader.deleted | along if along else reader.deleted,
        uses={key: use for key, use in users.uses.items() if not (use.holders and use.holders[0].id in reader.deleted)},
    )


def find_blockers(deletions: Sequence[Deletion], state: CloudState) -> dict[str, Blocker]:
    """By ID, for resources of one kind that all still exist. Pure."""
    found = {item.resource.id: blocker for item in deletions if (blocker := _stale(item, state))}
    reasons = {item.resource.id: item.why for item in deletions if item.resource.id not in found}
    if reasons:
        resources = [state.by_id[key] for key in reasons]
        # What has lost its reason goes on blocking the rest.
        state = replace(state, leaving=set(state.leaving) - found.keys()) if found else state
        own = kind_of(type(resources[0])).blockers(resources, reasons, state)
        found |= first_blockers(chain(own, named_by_what_stays(resources, state)))
    return found


def named_by_what_stays(resources: Sequence[Resource], state: CloudState) -> Blockers:
    """An address of ours is not released while its owner, or an instance that borrows it, sends clients there."""
    ours = [resource for resource in resources if resource.mark and resource.addresses]
    staying = [r for r in state.resources if r.targets and r.id not in state.leaving] if ours else []
    naming = {
        (mark, address): r for r in staying if r.mark for mark in (r.mark, r.mark.shared) for address in r.targets
    }
    for resource in ours:
        for other in filter(None, (naming.get((resource.mark, a)) for a in resource.addresses if resource.mark)):
            yield resource.id, Blocker("in_use", f"has the address of {other}, which stays", (other,))


def _stale(deletion: Deletion, state: CloudState) -> Blocker | None:
    seen, why, now = deletion.resource, deletion.why, state.by_id[deletion.resource.id]
    if now.mark != seen.mark or (not now.mark and now.description != seen.description):
        return CHANGED
    if now.project_id != state.project_id:
        return Blocker("other_project", "belongs to another project")
    blocker = kind_of(type(seen)).blocker_since(seen, now) or why.doubt(now, state)
    return blocker or (PROTECTED if now.protected and not why.unprotected else None)


def blockers_of_wiping(deletions: Sequence[Deletion], state: CloudState) -> list[str]:
    """A rebuild deletes nothing, and needs the proof of a deletion all the same."""
    causes = []
    for item in deletions:
        now = state.by_id.get(item.resource.id)
        blocker = _stale(item, state) if now else CHANGED
        causes += [f"{item.resource} {blocker.detail}"] if blocker else []
    return causes


def first_blockers(found: Blockers) -> dict[str, Blocker]:
    first: dict[str, Blocker] = {}
    for key, blocker in found:
        if blocker:
            first.setdefault(key, blocker)
    return first
