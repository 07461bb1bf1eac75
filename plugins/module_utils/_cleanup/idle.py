"""What costs quota, seems to serve nobody, and is never ours to delete. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._base.words import span
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume, VolumeSnapshot
from .._orphans.evidence import Evidence
from .request import CleanupRequest
from .verdicts import Verdicts

LONG_STOPPED = 7 * 24 * 3600
_STOPPED = {"SHUTOFF", "SUSPENDED", "PAUSED", "SHELVED", "SHELVED_OFFLOADED"}
_OWNERLESS = "project_gone", "belongs to a deleted project"

# With a stable code, and a clause that can follow its name.
Idle = tuple[Server | Volume | VolumeSnapshot, str, str]


def unattached(evidence: Evidence) -> list[Volume]:
    return [v for v in evidence.all(Volume) if not v.server_ids and v.status.startswith(("available", "error"))]


def idle(plan: Verdicts, request: CleanupRequest) -> Iterator[Idle]:
    evidence, going = plan.evidence, {resource.id for resource in plan.going}
    for server in evidence.listed_servers.values():
        min_age = request.min_age_of(server)
        if evidence.project_gone:
            yield server, *_OWNERLESS
        elif server.status == "ERROR" and evidence.age(server) >= min_age:
            yield server, "error", f"is in ERROR: {server.fault}" if server.fault else "is in ERROR"
        elif server.status in _STOPPED and evidence.age(server) >= max(min_age, LONG_STOPPED):
            yield server, "stopped", f"has been {server.status} for {span(evidence.age(server))}"
    volumes = {v.id: v for v in unattached(evidence) if v.id not in going and evidence.age(v) >= request.min_age_of(v)}
    for volume in volumes.values():
        yield volume, *(_OWNERLESS if evidence.project_gone else ("unattached", "is attached to no server"))
    for snapshot in evidence.all(VolumeSnapshot):
        if source := volumes.get(snapshot.volume_id):
            reason = "project_gone" if evidence.project_gone else "unattached"
            yield replace(snapshot, project_id=source.project_id), reason, f"is of {source}, which no server has"
