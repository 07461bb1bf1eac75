"""Glance: finds images."""

from __future__ import annotations

from .._base.errors import CloudError
from .._model.records import Json, Named, is_uuid
from .service import Service


class Glance(Service):
    title = "Glance"
    catalog_type = "image"
    version_path = "/v2"

    def images_called(self, reference: str) -> list[Named]:
        if is_uuid(reference):
            try:
                return [self._image(self.request("GET", f"/images/{reference}"))]
            except CloudError as error:
                if error.status != 404:
                    raise
        # Glance reads the text before a colon as an operator, unless the name is quoted.
        quoted = reference.replace("\\", "\\\\").replace('"', '\\"')
        name = f'in:"{quoted}"' if ":" in reference else reference
        return [self._image(raw) for raw in self.listing("/images", "images", {"name": name})]

    def images(self) -> list[Named]:
        return [self._image(raw) for raw in self.listing("/images", "images", {"limit": 1000})]

    def _image(self, raw: Json) -> Named:
        ours = raw.get("visibility") != "private" or raw.get("owner") == self.project_id
        return Named(id=raw["id"], name=raw.get("name") or "", usable=ours and raw.get("status") == "active")
