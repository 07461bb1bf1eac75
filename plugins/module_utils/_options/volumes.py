"""Reads the options of volumes."""

from __future__ import annotations

import re
from typing import Any

from .._kinds.volume.record import VolumeSpec
from .._model.marks import BOOT_VOLUME
from .ports import as_tuple, or_false, repeated
from .reading import Options, boolean, integer, resource_id, text

MAX_VOLUMES = 64


def read_boot_volume(options: Options) -> VolumeSpec:
    return _volume(options, "boot_volume", BOOT_VOLUME)


def _data_volume(options: Options) -> VolumeSpec:
    name = "" if options.given("existing") else options.get("name", lambda value: text(value, 60), "")
    if name == BOOT_VOLUME:
        options.complain("name", f"{BOOT_VOLUME!r} is the name of boot_volume")
    if not options.given("existing"):
        options.require("name")
    return _volume(options, "volumes", name)


def _volume(options: Options, option: str, name: str) -> VolumeSpec:
    if options.given("existing"):
        return VolumeSpec(option, name, existing=options.get("existing", text, ""))
    options.require("size")
    options.refuse_blank("keep")
    return VolumeSpec(
        option,
        name,
        size=options.get("size", _gigabytes, 0),
        type=options.get("type", text),
        availability_zone=options.get("availability_zone", text),
        keep=options.get("keep", boolean),
        cloud_name=options.get("cloud_name", text),
        # Cinder trims it too.
        description=options.get("description", or_false(text)),
        id=options.get("id", resource_id),
    )


def _gigabytes(value: Any) -> int:
    return integer(1, 2**31 - 1)(re.sub(r"(?i)(?<=\d)\s*g(i?b)?\s*$", "", str(value)))


def read_volumes(options: Options) -> tuple[VolumeSpec, ...] | None:
    volumes = options.sections("volumes", _data_volume, limit=MAX_VOLUMES, named=True)
    for name in repeated(volume.name or None for volume in volumes or ()):
        options.complain("volumes", f"two volumes are called {name!r}")
    for name in repeated(given for volume in volumes or () for given in (volume.cloud_name, volume.id)):
        options.complain("volumes", f"two volumes have the cloud_name or id {name!r}")
    return as_tuple(volumes)
