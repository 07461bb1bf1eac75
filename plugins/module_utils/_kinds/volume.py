"""Volumes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from .._base.budget import pause
from .._base.errors import CloudError
from .._base.parallel import each
from .._base.polling import POLL_SECONDS
from .._model.labels import Labels
from .._model.marks import KEEP_KEY
from .._model.records import Json, Volume
from .._model.snapshot import Hold, Snapshot
from .base import Grounds, Holds, Kind, Surroundings
from .lookout import Lookout

if TYPE_CHECKING:
    from .._cloud.client import Cloud

_SETTLED = {"available", "error", "error_deleting", "error_extending", "error_restoring"}
_RELEASE_POLLS = 60


class Volumes(Kind[Volume]):
    record = Volume

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Volume]:
        return cloud.cinder.volumes(deployment)

    def reread(self, look: Lookout, ids: list[str]) -> list[Volume | None]:
        return each(partial(_once_released, look), ids, look.cloud.concurrency)

    def surroundings(self, look: Lookout, doomed: Sequence[Volume], serving: Collection[str]) -> Surroundings:
        return Surroundings([], volume_snapshots=look.volume_snapshots())

    def holds(self, doomed: Sequence[Volume], grounds: Grounds, snapshot: Snapshot) -> Holds:
        for volume in doomed:
            if others := sorted(key for key in volume.server_ids if not snapshot.is_gone(key)):
                yield volume.id, Hold("in_use", f"is attached to server {', '.join(others)}")
            if volume.id in snapshot.volume_snapshots:
                yield volume.id, Hold("has_snapshot", has_snapshot(volume, snapshot))

    def delete(self, cloud: Cloud, resource: Volume) -> None:
        cinder = cloud.cinder
        try:
            cinder.delete_volume(resource.id)
        except CloudError:
            # A repeated request finds the volume already going, and is refused.
            if (now := cinder.volume(resource.id)) and now.status != "deleting":
                raise
        while now := cinder.volume(resource.id):
            if now.status != "deleting":
                raise CloudError(f"Cinder left it in status {now.status}")
            pause(POLL_SECONDS / 2, f"waiting for {resource} to go")

    def create(self, cloud: Cloud, body: Json) -> Volume:
        return cloud.cinder.create_volume(body)

    def relabel(self, cloud: Cloud, resource: Volume, labels: Labels) -> Volume:
        """The mark comes last, so that the next run finishes what a killed one left."""
        if labels.fields:
            cloud.cinder.update(resource.id, labels.fields)
        if labels.metadata:
            cloud.cinder.set_metadata(resource.id, labels.metadata)
        cloud.cinder.delete_metadata(resource.id, labels.remove_keys)
        return labels.applied_to(resource)

    def quota(self, resource: Volume) -> dict[str, int]:
        return {"volumes": 1, "gigabytes": resource.size}


def has_snapshot(volume: Volume, snapshot: Snapshot) -> str:
    return f"has the snapshot {snapshot.volume_snapshots[volume.id]}; delete that, or set {KEEP_KEY} to true"


def _once_released(look: Lookout, volume_id: str) -> Volume | None:
    """Cinder refuses to delete a volume that is being made, or that a deleted server has yet to let go of."""
    polls = 0
    while (volume := look.cloud.cinder.volume(volume_id)) and volume.status not in _SETTLED:
        if volume.status not in {"creating", "downloading", "deleting"}:
            polls += 1
            if polls > _RELEASE_POLLS or set(volume.server_ids) - look.seen_going - look.unknown_to_nova:
                break
        pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
    return volume
