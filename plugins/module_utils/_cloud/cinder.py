"""Cinder: volumes. Only growing an attached one, and mending an attachment, need a microversion."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from functools import partial

from .._base.errors import tolerating
from .._base.polling import SharedPoll
from .._kinds.volume.record import CINDER_GROWS, Volume, VolumeSnapshot, VolumeType
from .._model.marks import DEPLOYMENT_KEY, ID_KEY, IMAGE_KEY, MARK_KEY, SNAPSHOT_KEY, Mark
from .._model.resource import Json, Quota, timestamp
from .service import Service, segment

# From this microversion an attachment can be completed.
_COMPLETES = 44


class Cinder(Service):
    title = "Cinder"
    catalog_type = "block-storage"
    api_version = "3"

    def volumes(self, deployment: str | None = None) -> list[Volume]:
        """The project's volumes, or at least those of one deployment. A cloud without Cinder has none."""
        if not self.available:
            return []
        query = {"metadata": json.dumps({DEPLOYMENT_KEY: deployment}, ensure_ascii=False)} if deployment else {}
        return [self._volume(raw) for raw in self.listing("/volumes/detail", "volumes", {**self._owner, **query})]

    def volume(self, volume_id: str) -> Volume | None:
        raw = self.get(f"/volumes/{segment(volume_id)}", "volume")
        return self._volume(raw) if raw else None

    def snapshots(self) -> dict[str, list[VolumeSnapshot]]:
        """By their volume's ID. Where policy hides them, Cinder still refuses to delete that."""
        found: dict[str, list[VolumeSnapshot]] = {}
        for snapshot in self.all_snapshots():
            found.setdefault(snapshot.volume_id, []).append(snapshot)
        return found

    def all_snapshots(self) -> list[VolumeSnapshot]:
        listed = self.listing_if_allowed("/snapshots/detail", "snapshots", self._owner) if self.available else []
        return list(map(self._snapshot, listed))

    def snapshot(self, snapshot_id: str) -> VolumeSnapshot | None:
        raw = self.get(f"/snapshots/{segment(snapshot_id)}", "snapshot")
        return self._snapshot(raw) if raw else None

    def set_key(self, resource: Volume | VolumeSnapshot, key: str, value: str | None) -> None:
        """Of its metadata, atomically. None removes it."""
        path = f"/{resource.kind}s/{resource.id}/metadata"
        if value is None:
            self.delete(f"{path}/{key}")
        else:
            self.request("POST", path, {"metadata": {key: value}}, repeatable=True)

    def poll(self, mark: Mark) -> SharedPoll[dict[str, Volume]]:
        return self.shared_poll(mark.deployment, lambda _: {one.id: one for one in self.volumes(mark.deployment)})

    def create_volume(self, body: Json) -> Volume:
        return self._volume(self._part(self.request("POST", "/volumes", {"volume": body}), "volume"))

    def set_metadata(self, volume_id: str, metadata: Mapping[str, str]) -> None:
        send = partial(self.request, "POST", f"/volumes/{volume_id}/metadata", {"metadata": metadata}, repeatable=True)
        stored = self._part(send(), "metadata")
        # Two requests that add a key at once leave two rows. Cinder then updates the first and shows the second.
        if stuck := [key for key, value in metadata.items() if stored.get(key, value) != value]:
            self.delete_metadata(volume_id, stuck)
            send()

    def update(self, volume_id: str, fields: Mapping[str, str]) -> None:
        self.request("PUT", f"/volumes/{volume_id}", {"volume": fields})

    def delete_metadata(self, volume_id: str, keys: Collection[str]) -> None:
        self.delete_keys(f"/volumes/{volume_id}/metadata", keys)

    def grow(self, volume: Volume, size: int) -> None:
        headers = {"OpenStack-API-Version": f"volume 3.{CINDER_GROWS}"} if volume.server_ids else {}
        self.request("POST", f"/volumes/{volume.id}/action", {"os-extend": {"new_size": size}}, headers=headers)

    def complete_attachments(self, volume_id: str, server_id: str) -> None:
        """Turns a volume that is reserved for the server into one that is in use."""
        send = partial(self.request, headers={"OpenStack-API-Version": f"volume 3.{_COMPLETES}"})
        for raw in self._part(send("GET", f"/attachments?volume_id={segment(volume_id)}"), "attachments", list):
            if (raw["volume_id"], raw["instance"]) == (volume_id, server_id):
                send("POST", f"/attachments/{raw['id']}/action", {"os-complete": None}, repeatable=True)

    def highest_version(self) -> int:
        root = re.sub(r"(/v3)/[^/]+$", r"\1", self.url)
        reply, _ = self._transport.send(self.title, "GET", root + "/", None, {}, repeatable=True)
        offered = (version.get("version") or "3.0" for version in self._part(reply, "versions", list))
        return max((int(version.partition(".")[2]) for version in offered), default=0)

    def delete_volume(self, volume_id: str) -> None:
        self.delete(f"/volumes/{volume_id}")

    def types(self) -> list[VolumeType]:
        return [_type(raw) for raw in self.listing("/types", "volume_types")]

    def default_type_zones(self) -> tuple[str, ...]:
        raw = self.get("/types/default", "volume_type")
        return _type(raw).zones if raw else ()

    def zones(self) -> list[str]:
        listed = self.listing_if_allowed("/os-availability-zone", "availabilityZoneInfo")
        return [raw["zoneName"] for raw in listed if raw["zoneState"]["available"]]

    def quotas(self) -> dict[str, Quota]:
        if not self.available:
            return {}
        limits = self._part(self.request("GET", "/limits"), "limits")["absolute"]
        if "totalVolumesUsed" not in limits:
            return {}
        return {
            "volumes": Quota(limits["totalVolumesUsed"], limits["maxTotalVolumes"]),
            "gigabytes": Quota(limits["totalGigabytesUsed"], limits["maxTotalVolumeGigabytes"]),
        }

    def detailed_quotas(self) -> dict[str, Quota]:
        with tolerating(403, 404):
            shown = self._part(self.request("GET", f"/os-quota-sets/{self.project_id}?usage=true"), "quota_set")
            return {name: Quota(raw["in_use"], raw["limit"]) for name, raw in shown.items() if isinstance(raw, dict)}
        return {}

    def _volume(self, raw: Json) -> Volume:
        metadata = raw.get("metadata") or {}
        # We clone only an image's snapshot, and say which. A mark on any other clone was copied there.
        from_other_snapshot = raw.get("snapshot_id") not in {None, "", metadata.get(SNAPSHOT_KEY)}
        is_copy = from_other_snapshot or raw.get("source_volid") or metadata.get("src_backup_id")
        # An adopted volume may be anyone's clone, and so has its own ID beside the mark.
        is_copy = metadata[ID_KEY] != raw["id"] if ID_KEY in metadata else is_copy
        return Volume(
            id=raw["id"],
            name=raw.get("name") or "",
            project_id=raw.get("os-vol-tenant-attr:tenant_id") or self.project_id,
            description=raw.get("description") or "",
            mark=None if is_copy else Mark.parse(metadata.get(MARK_KEY)),
            created=timestamp(raw.get("created_at")),
            updated=timestamp(raw.get("updated_at") or raw.get("created_at")),
            status=raw["status"],
            size=raw["size"],
            type=raw.get("volume_type") or "",
            image_id=metadata.get(IMAGE_KEY) or (raw.get("volume_image_metadata") or {}).get("image_id", ""),
            image_properties=raw.get("volume_image_metadata") or {},
            bootable=raw.get("bootable") != "false",
            zone=raw.get("availability_zone") or "",
            multiattach=bool(raw.get("multiattach")),
            server_ids=tuple(item["server_id"] for item in raw.get("attachments") or () if item.get("server_id")),
            device=next((item.get("device") or "" for item in raw.get("attachments") or ()), ""),
            snapshot_id=raw.get("snapshot_id") or "",
            metadata=metadata,
        )

    def _snapshot(self, raw: Json) -> VolumeSnapshot:
        return VolumeSnapshot(
            id=raw["id"],
            name=raw.get("name") or "",
            project_id=raw.get("os-extended-snapshot-attributes:project_id") or self.project_id,
            description=raw.get("description") or "",
            updated=timestamp(raw.get("updated_at") or raw.get("created_at")),
            volume_id=raw["volume_id"],
            status=raw.get("status") or "",
            size=raw.get("size") or 0,
            metadata=raw.get("metadata") or {},
        )


def _type(raw: Json) -> VolumeType:
    zones = (raw.get("extra_specs") or {}).get("RESKEY:availability_zones", "")
    return VolumeType(id=raw["id"], name=raw["name"], zones=tuple(filter(None, map(str.strip, zones.split(",")))))
