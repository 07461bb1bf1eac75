"""The claim that outlasts a server while it is being replaced: a port without an address, whose tags say the rest."""

from __future__ import annotations

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from itertools import count, takewhile
from typing import Any, NamedTuple

from .._base.frozen import Frozen
from .._kinds.port.record import Port
from .._model.deletion import Blocker
from .._model.marks import PREFIX, TAG_LENGTH, sound_fields
from .._model.resource import Resource

SUFFIX = "-replacement"
_FIELDS = ("replaces", "address", "wipes", "image", "power")
_INHERITED = f"{PREFIX}had."
_PIECE_LENGTH = TAG_LENGTH - len(f"{_INHERITED}00:")


class Inherited(Frozen):
    """What the old server had. The names are stored data: see docs/development/formats.md."""

    tags: list[str] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    description: str = ""
    image: str = ""
    flavor: str = ""
    key_name: str = ""
    config_drive: bool = False
    availability_zone: str = ""
    server_group: str = ""
    scheduler_hints: dict[str, Any] = field(default_factory=dict)
    # Of the boot volume that goes with it.
    volume_type: str = ""
    # From its manifest.
    own_tags: list[str] = field(default_factory=list)
    own_keys: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    expires: int = 0

    def encoded(self) -> str:
        given = {key: value for key, value in vars(self).items() if value}
        packed = zlib.compress(json.dumps(given, separators=(",", ":")).encode(), 9)
        return urlsafe_b64encode(packed).decode().rstrip("=") if given else ""

    @staticmethod
    def decoded(text: str) -> Inherited:
        try:
            return Inherited(**sound_fields(Inherited, json.loads(zlib.decompress(urlsafe_b64decode(text + "==")))))
        except (ValueError, zlib.error, RecursionError):
            return Inherited()


class Reservation(NamedTuple):
    """What a new server is to take over from the one that it replaces."""

    # The old server's ID, and its primary address.
    replaces: str
    address: str = ""
    # The ID of the boot volume that goes with it.
    wipes: str = ""
    # The fingerprint of its image, if the new server is to have the same.
    image: str = ""
    power: str = ""
    ports: Sequence[str] = ()
    inherited: Inherited = Inherited()

    def as_tags(self) -> list[str]:
        text = self.inherited.encoded()
        values = {
            **{key: getattr(self, key) for key in _FIELDS},
            **{f"nic.{n}": key for n, key in enumerate(self.ports)},
            **{f"had.{n}": text[at : at + _PIECE_LENGTH] for n, at in enumerate(range(0, len(text), _PIECE_LENGTH))},
        }
        return [f"{PREFIX}{key}:{value}" for key, value in values.items() if value]


def reservation_on(resource: Resource) -> Reservation | None:
    if not (isinstance(resource, Port) and resource.tags and resource.mark and resource.mark.instance):
        return None
    values = dict(tag.removeprefix(PREFIX).partition(":")[::2] for tag in resource.tags if tag.startswith(PREFIX))
    if "replaces" not in values:
        return None
    ports, inherited = _numbered(values, "nic"), Inherited.decoded("".join(_numbered(values, "had")))
    return Reservation(**{key: values.get(key, "") for key in _FIELDS}, ports=ports, inherited=inherited)


def shown_tags(resource: Resource) -> list[str]:
    """Without those that hold an old server's metadata, which may be secret."""
    return [tag for tag in resource.tags if not tag.startswith(_INHERITED)]


def _numbered(values: Mapping[str, str], name: str) -> list[str]:
    return [values[key] for key in takewhile(values.__contains__, (f"{name}.{n}" for n in count()))]


def reservations(resources: Iterable[Resource]) -> list[tuple[Resource, Reservation]]:
    return [(resource, found) for resource in resources if (found := reservation_on(resource))]


def reserved_by(claim: Resource) -> Blocker:
    return Blocker(
        "reserved", f"is reserved by {claim} for a new server; provision it again, or tear it down", (claim,)
    )
