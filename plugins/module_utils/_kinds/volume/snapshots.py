"""Snapshots of volumes. We make none, so only a cleanup deletes one, and only one of a volume that is an orphan."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._base.parallel import each
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, Users
from ..._model.deletion import UNPROVEN, Blocker
from ..._model.labels import Labels
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence
from ..port.record import Port
from .kind import StorageKind, await_deletion
from .record import Volume, VolumeSnapshot


class Snapshots(StorageKind[VolumeSnapshot]):
    record = VolumeSnapshot
    optional = True
    protectable = False

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[VolumeSnapshot]:
        return []

    def reread(self, reader: Reader, ids: list[str]) -> list[VolumeSnapshot | None]:
        return each(reader.cloud.cinder.snapshot, ids, reader.cloud.concurrency)

    def read_users(self, reader: Reader, resources: Sequence[VolumeSnapshot], reasons: Reasons) -> Users:
        return Users()

    def blockers(self, resources: Sequence[VolumeSnapshot], reasons: Reasons, state: CloudState) -> Blockers:
        for snapshot in (one for one in resources if one.status not in {"available", "error"}):
            yield snapshot.id, Blocker("in_use", f"has the status {snapshot.status}")

    def read_needs(self, cloud: Cloud, resources: Sequence[VolumeSnapshot]) -> dict[str, Blocker | None]:
        images = cloud.glance.by_snapshot()
        needs = {key: Blocker("in_image", f"holds the data of image {name}") for key, name in images.items()}
        return {snapshot.id: needs.get(snapshot.id) for snapshot in resources}

    def orphan_blockers(self, resources: Sequence[VolumeSnapshot], evidence: Evidence) -> Blockers:
        clones = {} if evidence.project_gone else {volume.snapshot_id: volume for volume in evidence.all(Volume)}
        for snapshot in resources:
            yield snapshot.id, evidence.need_of(snapshot)
            if not self.source(snapshot, evidence):
                yield snapshot.id, Blocker(UNPROVEN, f"is of volume {snapshot.volume_id}, which cannot be seen")
            if clone := clones.get(snapshot.id):
                yield snapshot.id, Blocker("in_use", f"is what {clone} was made from", (clone,))

    def source(self, resource: VolumeSnapshot, evidence: Evidence) -> Resource | None:
        return evidence.get(Volume, resource.volume_id)

    def why_unused(self, resource: VolumeSnapshot, port: Port | None) -> tuple[str, str]:
        return "unattached", f"is of volume {resource.volume_id}, which no server has"

    def delete(self, cloud: Cloud, resource: VolumeSnapshot) -> None:
        cinder = cloud.cinder
        await_deletion(partial(cinder.snapshot, resource.id), partial(cinder.delete, f"/snapshots/{resource.id}"))

    def relabel(self, cloud: Cloud, resource: VolumeSnapshot, labels: Labels) -> VolumeSnapshot:
        raise NotImplementedError

    def quota(self, resource: VolumeSnapshot) -> dict[str, int]:
        return {"snapshots": 1, "gigabytes": resource.size}
