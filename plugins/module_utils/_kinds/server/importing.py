"""Declares a server that exists, with its volumes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._importing.contents import Entry, ProjectContents
from ..._importing.naming import References, free_name, given, is_sayable, said, said_verbatim, users_tags
from ..._model.marks import BOOT_VOLUME, PREFIX
from ..._model.resource import Json
from ..port.importing import PortEntries
from ..volume.record import Volume
from .lookups import root_volume
from .record import Server

MAX_VOLUME_NAME = 60


class ServerEntries:
    def __init__(self, project: ProjectContents, ports: PortEntries) -> None:
        self._project, self._seen, self._ports = project, project.seen, ports
        self._images, self._volumes = References(project.images), References(project.seen.all(Volume))
        groups = References(project.server_groups)
        self._server_groups = {key: groups[group.id] for group in project.server_groups for key in group.members}
        self._image_ids = {image.id for image in project.images}
        # Of those that the entries so far manage.
        self.volume_ids: set[str] = set()

    def entry(self, server: Server, name: str, *, by_id: bool) -> Entry:
        root = root_volume(self._seen, server)
        image_id = server.image_id or (root.image_id if root else "")
        attached = sorted(
            filter(None, (self._seen.get(Volume, key) for key in server.volume_ids)), key=lambda v: (v.device, v.id)
        )
        # Kubernetes moves its volumes from node to node.
        attached = [volume for volume in attached if volume.id not in self._project.kubernetes_ids or volume == root]
        taken = {BOOT_VOLUME}
        options = {
            "name": name,
            "id": server.id if by_id else None,
            "image": self._images[image_id] if image_id else None,
            "flavor": said(server.flavor_name),
            "key_name": said(server.key_name or ""),
            "availability_zone": said(server.pinned_zone or ""),
            "server_group": self._server_groups.get(server.id),
            "config_drive": server.config_drive or None,
            # Nova's default.
            "description": None if server.description == server.name else said_verbatim(server.description),
            "metadata": _metadata(server) or None,
            "tags": users_tags(server),
            **self._ports.of(server, name),
            "boot_volume": root and self._volume(root, server, name, attached, None),
            "volumes": [self._volume(volume, server, name, attached, taken) for volume in attached if volume != root]
            or None,
        }
        return Entry(given(options), list(self._notes(server, name, image_id)))

    def _volume(
        self, volume: Volume, server: Server, instance: str, attached: Sequence[Volume], taken: set[str] | None
    ) -> Json:
        """`taken` has the names of the instance's other volumes, and is None for its boot volume."""
        if not self._project.may_take(
            volume, "several servers have it, so it is only borrowed" * (len(volume.server_ids) > 1)
        ):
            return {"existing": self._volumes[volume.id]}
        self.volume_ids.add(volume.id)
        name = (
            BOOT_VOLUME
            if taken is None
            else free_name(volume.name.removeprefix(f"{instance}-"), taken, MAX_VOLUME_NAME, "data")
        )
        # Adoption takes the root volume for boot_volume, whatever it is called.
        identity = (
            {} if taken is None and not volume.name else References(attached).identify(volume, f"{instance}-{name}")
        )
        contents = {
            "size": volume.size,
            "type": said(volume.type),
            "description": said(volume.description),
            "availability_zone": said(volume.zone) if volume.zone != server.availability_zone else None,
            # As Nova would have it.
            "keep": volume.id not in server.transient_volume_ids,
        }
        return given({"name": None if taken is None else name, **identity, **contents})

    def _notes(self, server: Server, name: str, image_id: str) -> Iterator[str]:
        if name != server.name:
            yield f"In the cloud it stays {server.name!r}, which is taken or cannot be an instance's name."
        if image_id and image_id not in self._image_ids:
            yield "Its image is given by ID, since this project does not list it."


def _metadata(server: Server) -> dict[str, str]:
    """Any other key stays on the server undeclared, as someone else's."""
    keys = (k for k in server.metadata if is_sayable(k) and re.fullmatch(r"[\w:. -]+", k, re.ASCII))
    return {key: server.metadata[key] for key in sorted(keys) if not key.lower().startswith(PREFIX)}
