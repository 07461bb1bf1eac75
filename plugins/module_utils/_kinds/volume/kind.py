"""How volumes are listed, and what blocks their deletion."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TypeVar

from ..._base.budget import pause
from ..._base.errors import CloudError
from ..._base.parallel import each
from ..._base.polling import POLL_SECONDS
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, Users
from ..._model.deletion import Blocker
from ..._model.labels import Labels
from ..._model.marks import KEEP_KEY, NOTICE_KEY
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence, unproven
from ..._orphans.swept_kind import SweptKind
from ..._planning.questions import VOLUME_SNAPSHOTS
from ..port.record import Port
from .record import Volume, VolumeSnapshot

_SETTLED = {"available", "error", "error_deleting", "error_extending", "error_restoring"}
_RELEASE_POLLS = 60
# Of Glance's store, and of Cinder's cache of images.
_OF_AN_IMAGE = re.compile(r"image-[0-9a-f-]{36}")
_KEYS_OF_GLANCE = frozenset({"glance_image_id", "image_owner"})
KEPT = Blocker("kept_volume", "has been set to keep")


Stored = TypeVar("Stored", Volume, VolumeSnapshot)


class StorageKind(SweptKind[Stored]):
    """Cinder has no tags, so a notice is in the metadata."""

    must_be_named = holds_data = True

    def put_notice(self, cloud: Cloud, resource: Stored, old: Collection[str], new: str | None) -> None:
        cloud.cinder.set_key(resource, NOTICE_KEY, new and new.removeprefix(f"{NOTICE_KEY}:"))

    def particulars(self, resource: Stored, evidence: Evidence) -> str:
        return f"{resource.size} GiB"


def await_deletion(read: Callable[[], Volume | VolumeSnapshot | None], ask: Callable[[], None]) -> None:
    try:
        ask()
    except CloudError:
        # A repeated request finds it already going, and is refused.
        if (now := read()) and now.status != "deleting":
            raise
    while now := read():
        if now.status != "deleting":
            raise CloudError(f"Cinder left it in status {now.status}")
        pause(POLL_SECONDS / 2, f"waiting for {now} to go")


class Volumes(StorageKind[Volume]):
    record = Volume

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Volume]:
        return cloud.cinder.volumes(deployment)

    def reread(self, reader: Reader, ids: list[str]) -> list[Volume | None]:
        return each(partial(_once_released, reader), ids, reader.cloud.concurrency)

    def read_users(self, reader: Reader, resources: Sequence[Volume], reasons: Reasons) -> Users:
        return Users(uses=snapshot_blockers(reader, (volume.id for volume in resources)))

    def blocker_since(self, seen: Volume, now: Volume) -> Blocker | None:
        return KEPT if now.keep and not seen.keep else None

    def blockers(self, resources: Sequence[Volume], reasons: Reasons, state: CloudState) -> Blockers:
        for volume in resources:
            if others := sorted(key for key in volume.server_ids if not state.is_gone(key)):
                yield volume.id, Blocker("in_use", f"is attached to server {', '.join(others)}")
            yield volume.id, state.uses.get(volume.id)

    def is_candidate(self, resource: Volume, named: Collection[str]) -> bool:
        return bool(resource.mark) or Volume.kind in named or VolumeSnapshot.kind in named

    def is_selectable(self, resource: Volume, keys: Collection[str], *, server_gone: bool) -> bool:
        if "project_gone" in keys:
            return "kind" in keys
        return bool(resource.mark) or ("kind" in keys and resource.is_unattached)

    def orphan_blockers(self, resources: Sequence[Volume], evidence: Evidence) -> Blockers:
        is_offboarded = evidence.project_gone and Volume.kind in evidence.named_kinds
        for volume in resources:
            if volume.mark and (volume.keep or volume.served) and not is_offboarded:
                cause = "was declared with keep" if volume.keep else "has served a server, and may hold data"
                yield volume.id, Blocker("kept_volume", cause)
            elif volume.server_ids:
                yield volume.id, Blocker("in_use", f"is attached to server {', '.join(volume.server_ids)}")
            elif volume.status not in {"available", "error"} and not (volume.mark and volume.being_made):
                yield volume.id, Blocker("in_use", f"has the status {volume.status}")
            elif _OF_AN_IMAGE.fullmatch(volume.name) or not _KEYS_OF_GLANCE.isdisjoint(volume.metadata):
                yield volume.id, Blocker("in_image", "is where Glance or Cinder keeps an image")
            elif not volume.mark and (unknown := evidence.unknown(VolumeSnapshot)):
                yield volume.id, unproven("may have a snapshot", unknown)
            for snapshot in (one for one in evidence.on(VolumeSnapshot, volume.id) if one.id not in evidence.leaving):
                yield volume.id, Blocker("has_snapshot", f"has {snapshot}, which stays", (snapshot,))

    def why_unused(self, resource: Volume, port: Port | None) -> tuple[str, str]:
        return "unattached", "is attached to no server"

    def delete(self, cloud: Cloud, resource: Volume) -> None:
        await_deletion(partial(cloud.cinder.volume, resource.id), partial(cloud.cinder.delete_volume, resource.id))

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


def snapshot_blockers(reader: Reader, volume_ids: Iterable[str]) -> dict[str, Blocker]:
    """By a volume's ID. One reading is enough, since Cinder itself refuses a volume that has a newer snapshot."""
    snapshots = reader.facts[VOLUME_SNAPSHOTS]
    return {
        key: Blocker("has_snapshot", f"has the snapshot {one.name or one.id}; delete that, or set {KEEP_KEY} to true")
        for key in volume_ids
        for one in snapshots.get(key, ())
        if one.id not in reader.leaving
    }


def _once_released(reader: Reader, volume_id: str) -> Volume | None:
    """Cinder refuses to delete a volume that is being made, or that a deleted server has yet to let go of."""
    polls = 0
    while (volume := reader.cloud.cinder.volume(volume_id)) and volume.status not in _SETTLED:
        if not volume.being_made and volume.status != "deleting":
            polls += 1
            if polls > _RELEASE_POLLS or set(volume.server_ids) - reader.deleted - reader.gone:
                break
        pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
    return volume
