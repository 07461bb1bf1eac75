"""What forbids a deletion, whoever wants it. Pure: check mode and the second look both come from `holds`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._kinds.registry import KINDS
from .._model.doomed import Doomed
from .._model.records import FloatingIp, Volume
from .._model.snapshot import CHANGED, KEPT, PROTECTED, Hold, Snapshot


def holds(doomed: Sequence[Doomed], snapshot: Snapshot) -> dict[str, Hold]:
    """For resources of one kind that all still exist. What the snapshot lacks holds: it never frees."""
    found = {item.resource.id: hold for item in doomed if (hold := _stale(item, snapshot))}
    grounds = {item.resource.id: item.why for item in doomed if item.resource.id not in found}
    if grounds:
        resources = [snapshot.records[key] for key in grounds]
        # What has lost its reason goes on holding the rest.
        snapshot = replace(snapshot, leaving=set(snapshot.leaving) - found.keys()) if found else snapshot
        for key, hold in KINDS[type(resources[0])].holds(resources, grounds, snapshot):
            if hold:
                found.setdefault(key, hold)
    return found


def _stale(doomed: Doomed, snapshot: Snapshot) -> Hold | None:
    seen, now = doomed.resource, snapshot.records[doomed.resource.id]
    if now.mark != seen.mark or (not now.mark and now.description != seen.description):
        return CHANGED
    if now.project_id != snapshot.project_id:
        return Hold("other_project", "belongs to another project")
    if isinstance(now, Volume) and isinstance(seen, Volume) and now.keep and not seen.keep:
        return KEPT
    if isinstance(now, FloatingIp) and isinstance(seen, FloatingIp) and now.port_id not in {None, seen.port_id}:
        return Hold("in_use", f"was moved to port {now.port_id} while it was being examined")
    return doomed.why.doubt(now, snapshot) or (PROTECTED if now.protected and not doomed.why.unprotected else None)


def holds_against_wiping(doomed: Sequence[Doomed], snapshot: Snapshot) -> list[str]:
    """A rebuild deletes nothing, and needs the proof of a deletion all the same."""
    causes = []
    for item in doomed:
        now = snapshot.records.get(item.resource.id)
        hold = _stale(item, snapshot) if now else CHANGED
        causes += [f"{item.resource} {hold.detail}"] if hold else []
    return causes
