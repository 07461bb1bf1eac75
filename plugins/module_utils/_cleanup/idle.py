"""What costs quota, seems to serve nobody, and does not go in this run. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._base.words import span
from .._kinds.server.orphans import LONG_DOWN
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume, VolumeSnapshot
from .._model.resource import Resource
from .._orphans.evidence import Evidence
from .request import CleanupRequest
from .verdicts import Verdicts

_OWNERLESS = "project_gone", "belongs to a deleted project"

# With a stable code, and a clause that can follow its name.
Idle = tuple[Server | Volume | VolumeSnapshot, str, str]


def idle(plan: Verdicts, request: CleanupRequest) -> list[Idle]:
    orphans = {*(resource.id for resource in (*plan.going, *plan.waiting)), *plan.parts}
    return [found for found in _idle(plan.evidence, request) if found[0].id not in orphans]


def _idle(evidence: Evidence, request: CleanupRequest) -> Iterator[Idle]:
    def is_old(resource: Resource, at_least: float = 0) -> bool:
        return evidence.age(resource) >= max(at_least, request.own_min_age if resource.mark else request.others_min_age)

    for server in evidence.listed_servers.values():
        if evidence.project_gone:
            yield server, *_OWNERLESS
        elif server.status == "ERROR" and is_old(server):
            yield server, "error", f"is in ERROR: {server.fault}" if server.fault else "is in ERROR"
        elif server.is_stopped and is_old(server, LONG_DOWN):
            yield server, "stopped", f"has been {server.status} for {span(evidence.age(server))}"
    volumes = {volume.id: volume for volume in evidence.all(Volume) if volume.is_unattached and is_old(volume)}
    for volume in volumes.values():
        yield volume, *(_OWNERLESS if evidence.project_gone else ("unattached", "is attached to no server"))
    for snapshot in evidence.all(VolumeSnapshot):
        if source := volumes.get(snapshot.volume_id):
            reason = "project_gone" if evidence.project_gone else "unattached"
            yield replace(snapshot, project_id=source.project_id), reason, f"is of {source}, which no server has"
