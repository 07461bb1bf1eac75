"""Glance: finds images."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from math import ceil

from .._base.errors import tolerating
from .._base.parallel import each
from .._kinds.server.record import Image
from .._model.resource import Json, is_uuid
from .service import Query, Service

# A sparse image is larger on a disk than in Glance.
_SIZES = ("size", "virtual_size")


class Glance(Service):
    title = "Glance"
    catalog_type = "image"
    version_path = "/v2"

    def images_called(self, reference: str) -> list[Image]:
        if is_uuid(reference):
            with tolerating(404):
                return [self._image(self.request("GET", f"/images/{reference}"))]
        # Glance reads the text before a colon as an operator.
        query = {"name": f"eq:{reference}" if ":" in reference else reference}
        # Operators hide an image's old builds, so those answer to its name only if no other does.
        return self._usable(reference, query) or self._usable(reference, {**query, "os_hidden": "true"})

    def images(self) -> list[Image]:
        return [self._image(raw) for raw in self.listing("/images", "images", {"limit": 1000})]

    def by_snapshot(self) -> dict[str, str]:
        """By the ID of a volume's snapshot, the name of an image that consists of it."""
        others = [{"visibility": "community"}] * self._transport.login.is_admin
        queries = [{"limit": 1000, **one, **hidden} for one in ({}, *others) for hidden in ({}, {"os_hidden": "true"})]
        images = chain(*each(partial(self.listing, "/images", "images"), queries if self.available else []))
        # Whatever else its owner has written there, the ID counts.
        return {
            key: raw.get("name") or raw["id"]
            for raw in images
            for key in re.findall(r"[0-9a-f-]{36}", f"{raw.get('block_device_mapping')} {raw.get('mappings')}")
        }

    def _usable(self, name: str, query: Query) -> list[Image]:
        named = [raw for raw in self.listing("/images", "images", query) if raw.get("name") == name]
        return [image for raw in named if (image := self._image(raw)).usable and self._is_open_to_us(raw)]

    def _is_open_to_us(self, raw: Json) -> bool:
        """`shared` is every image's default, with members or none, and an admin is shown them all."""
        if (
            not self._transport.login.is_admin
            or raw.get("visibility") != "shared"
            or raw.get("owner") == self.project_id
        ):
            return True
        with tolerating(404):
            return bool(self.request("GET", f"/images/{raw['id']}/members/{self.project_id}")["status"] == "accepted")
        return False

    def _image(self, raw: Json) -> Image:
        ours = raw.get("visibility") != "private" or raw.get("owner") == self.project_id
        image = Image(
            id=raw["id"],
            name=raw.get("name") or "",
            usable=ours and raw.get("status") == "active",
            project_id=raw.get("owner") or "",
            min_ram=raw.get("min_ram") or 0,
            min_disk=max(raw.get("min_disk") or 0, *(ceil((raw.get(key) or 0) / 2**30) for key in _SIZES)),
            status=raw.get("status") or "",
            properties={
                key: value for key, value in raw.items() if key.startswith(("hw_", "os_secure_boot", "cinder_"))
            },
        )
        # Its owner can put any text there. What does not look like Nova's own work is left to Nova.
        with suppress(ValueError, TypeError, AttributeError):
            mappings = json.loads(raw.get("block_device_mapping", "[]"))
            disks = tuple(disk for disk in mappings if disk.get("source_type") == "snapshot")
            if raw.get("root_device_name") and all(d.get("device_name") and d.get("volume_size") > 0 for d in disks):
                return replace(image, disks=disks)
        return image
