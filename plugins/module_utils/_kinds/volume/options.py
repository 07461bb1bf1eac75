"""The options of volumes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._model.marks import BOOT_VOLUME
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated
from ..._schema.values import boolean, integer, or_false, resource_id, text, text_up_to
from .record import VolumeSpec

_GIGABYTES = integer(1, 2**31 - 1).after(lambda value: re.sub(r"(?i)(?<=\d)\s*g(i?b)?\s*$", "", str(value)))
KEEP = Option(
    "keep",
    boolean,
    """With V(true) the volume outlasts the instance, and the next instance of that name gets it back. A removal obeys
    it even if no provision has stored it.""",
    refuses_blank=True,
)
_OF_BOOT_VOLUME = declare(
    Option("size", _GIGABYTES, "The size in GiB. Required, unless C(existing) is given."),
    Option("type", text, "The volume type."),
    Option("availability_zone", text, "Cinder's availability zone."),
    KEEP,
    Option("cloud_name", text, "The name in the cloud. By default C(INSTANCE-NAME).", since="1.1.0"),
    # Not verbatim, since Cinder trims it.
    Option("description", or_false(text), "The volume's description. V(false) clears it.", since="1.1.0"),
    Option("id", resource_id, "The ID of the volume for O(adopt=all) to take.", since="1.1.0"),
    Option(
        "existing",
        text,
        "In place of all other options, a volume of yours, by name or ID. It is attached, and never deleted.",
    ),
)
_OF_DATA_VOLUME = declare(
    Option("name", text_up_to(60), "The name within the instance. Required, unless C(existing) is given."),
    *_OF_BOOT_VOLUME.values(),
)


def _check_source(options: Options, parsed: Parsed, *required: str) -> None:
    """A volume is either borrowed, or has all that it takes to make it."""
    if options.given("existing"):
        for key in (key for key in parsed if key != "existing"):
            options.complain(key, "cannot be combined with existing, since such a volume is never edited")
    else:
        for key in required:
            options.require(key)


def _boot_volume(options: Options, parsed: Parsed) -> VolumeSpec:
    _check_source(options, parsed, "size")
    return VolumeSpec("boot_volume", BOOT_VOLUME, **parsed)


def _data_volume(options: Options, parsed: Parsed) -> VolumeSpec:
    if parsed.get("name") == BOOT_VOLUME:
        options.complain("name", f"{BOOT_VOLUME!r} is the name of boot_volume")
    _check_source(options, parsed, "name", "size")
    return VolumeSpec("volumes", **parsed)


def _conflicts(volumes: Sequence[VolumeSpec]) -> Iterator[str]:
    for name in repeated(volume.name or None for volume in volumes):
        yield f"two volumes are called {name!r}"
    for name in repeated(given for volume in volumes for given in (volume.cloud_name, volume.id)):
        yield f"two volumes have the cloud_name or id {name!r}"


VOLUME_OPTIONS = declare(
    Option(
        "boot_volume",
        Section(_OF_BOOT_VOLUME, _boot_volume, shorthand="size"),
        "Boot from a volume made from O(image).",
        synonyms=("volume_size",),
    ),
    Option(
        "volumes",
        SectionList(Section(_OF_DATA_VOLUME, _data_volume), limit=64, named=True, check=_conflicts),
        """Data volumes, attached in the boot request. One that is added later is attached to the running server. One
        that is no longer declared is drift, and stays.""",
    ),
)
