"""The claim that outlasts a server while it is being replaced: a port without an address, whose tags say the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from .marks import MAX_TAGS, PREFIX
from .records import Port, Resource

SUFFIX = "-replacement"
_FIELDS = ("replaces", "address", "wipes", "image", "power")
MAX_PORTS = MAX_TAGS - len(_FIELDS)


class Reservation(NamedTuple):
    # The old server's ID, and its primary address.
    replaces: str
    address: str = ""
    # The ID of the boot volume that goes with it, or else the fingerprint of the image that its boot volume has.
    wipes: str = ""
    image: str = ""
    power: str = ""
    ports: Sequence[str] = ()

    def as_tags(self) -> list[str]:
        values = {
            **{key: getattr(self, key) for key in _FIELDS},
            **{f"nic.{n}": key for n, key in enumerate(self.ports)},
        }
        return [f"{PREFIX}{key}:{value}" for key, value in values.items() if value]


def reservation_on(resource: Resource) -> Reservation | None:
    if not (isinstance(resource, Port) and resource.tags and resource.mark and resource.mark.instance):
        return None
    values = dict(tag.removeprefix(PREFIX).partition(":")[::2] for tag in resource.tags if tag.startswith(PREFIX))
    ports = [values[key] for key in takewhile(values.__contains__, (f"nic.{n}" for n in count()))]
    return Reservation(**{key: values.get(key, "") for key in _FIELDS}, ports=ports) if "replaces" in values else None


def reservations(resources: Iterable[Resource]) -> list[tuple[Resource, Reservation]]:
    return [(resource, found) for resource in resources if (found := reservation_on(resource))]
