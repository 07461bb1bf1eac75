"""What a volume is, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import ClassVar

from ..._base.frozen import Frozen
from ..._model.marks import EXPIRES_KEY, KEEP_KEY, SERVED_KEY, SIZE_KEY, VOLUME_KEY
from ..._model.resource import Json, MetadataResource, Named
from ..server.record import Image

# From these microversions a boot volume gets a new image, and an attached volume grows.
CINDER_REIMAGES, CINDER_GROWS = 68, 42


class Volume(MetadataResource, kw_only=True):
    kind: ClassVar[str] = "volume"
    status: str = "available"
    size: int = 0
    type: str = ""
    image_id: str = ""
    # What Cinder has noted of that image.
    image_properties: Mapping[str, str] = field(default_factory=dict)
    bootable: bool = True
    zone: str = ""
    multiattach: bool = False
    server_ids: tuple[str, ...] = ()
    # Where it is attached, such as /dev/vda.
    device: str = ""
    # The one that it was made from.
    snapshot_id: str = ""

    @property
    def contents(self) -> Json:
        return {"size": self.size}

    @property
    def declared_name(self) -> str:
        return self.metadata.get(VOLUME_KEY, "")

    @property
    def image(self) -> Image:
        noted = self.image_properties
        min_ram = int(text) if (text := str(noted.get("min_ram"))).isdecimal() else 0
        return Image(id=self.image_id, name=noted.get("image_name", self.image_id), min_ram=min_ram, properties=noted)

    @property
    def being_made(self) -> bool:
        return self.status in {"creating", "downloading"}

    @property
    def is_unattached(self) -> bool:
        return not self.server_ids and self.status.startswith(("available", "error"))

    @property
    def being_attached(self) -> bool:
        return self.status in {"reserved", "attaching"}

    def was_made_as(self, size: int) -> bool:
        """Some back ends round a size up."""
        asked, _, given = self.metadata.get(SIZE_KEY, "").partition("/")
        return size == self.size or (given == str(self.size) and asked.isdecimal() and int(asked) <= size < self.size)

    @property
    def expires(self) -> int:
        """The end of its server's lease, or 0."""
        stored = self.metadata.get(EXPIRES_KEY, "")
        return int(stored) if stored.isdecimal() else 0

    def has_expired(self, now: float) -> bool:
        return 0 < self.expires <= now

    # Only an explicit "false" permits a deletion.
    @property
    def keep(self) -> bool:
        return self.metadata.get(KEEP_KEY) != "false"

    @property
    def served(self) -> bool:
        return self.metadata.get(SERVED_KEY) != "false"


class VolumeSnapshot(MetadataResource, kw_only=True):
    kind: ClassVar[str] = "snapshot"
    volume_id: str = ""
    status: str = ""
    size: int = 0

    @property
    def attached_to(self) -> str:
        return self.volume_id


class VolumeType(Named, kw_only=True):
    # Empty for a type that every zone has.
    zones: tuple[str, ...] = ()


class VolumeSpec(Frozen):
    option: str
    name: str = ""
    existing: str | None = None
    size: int = 0
    type: str | None = None
    availability_zone: str | None = None
    keep: bool | None = None
    cloud_name: str | None = None
    description: str | None = None
    # Of the one to adopt.
    id: str | None = None


def volume_ref(name: str) -> str:
    return f"volume {name}"


def ref_of(volume: VolumeSpec) -> str:
    return volume.existing or volume_ref(volume.name)
