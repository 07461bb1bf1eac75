"""What we write on cloud resources to recognise them later. This is stored data: see docs/development/formats.md."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from itertools import count, takewhile
from typing import Any

from .._base.frozen import Frozen

PREFIX = "portkeeper:"
MARK_KEY = PREFIX + "mark"
MANIFEST_KEY = PREFIX + "manifest."
DEPLOYMENT_KEY = PREFIX + "deployment"
VOLUME_KEY = PREFIX + "volume"
SERVED_KEY = PREFIX + "served"
# Each is a key of metadata in Nova and Cinder, and a tag in Neutron.
KEEP_KEY = PREFIX + "keep"
PROTECT_KEY = PREFIX + "protect"
NOTICE_KEY = PREFIX + "due"
EXPIRES_KEY = PREFIX + "expires"
SIZE_KEY = PREFIX + "size"
GROWING_KEY = PREFIX + "growing"
SNAPSHOT_KEY = PREFIX + "snapshot"
IMAGE_KEY = PREFIX + "image"
ID_KEY = PREFIX + "id"
KEPT_FOR_TAG = PREFIX + "for:"
NAME_TAG = PREFIX + "name:"
PORT_TAG = PREFIX + "port:"
WAS_TAG = PREFIX + "was."
OWN_TAGS_TAG = PREFIX + "tags:"
# Each is followed by a kind: one that the owner has in another service, and the one whose own port this is.
HAS_TAG = PREFIX + "has:"
PART_TAG = PREFIX + "part-of:"
# Put before a server's description, the only thing that Nova lets us edit in any state.
ROLLBACK_NOTICE = "[portkeeper: rolling back] "
# A notice that is older was left by a run that was killed.
NOTICE_SECONDS = 90
BOOT_VOLUME = "boot"
DEFAULT_DEPLOYMENT = "default"

VALUE_LENGTH = 255
TAG_LENGTH = 60
MAX_TAGS = 50
MAX_DEPLOYMENT_LENGTH = TAG_LENGTH - len(PREFIX)
MAX_INSTANCE_LENGTH = 190

_FAR_FUTURE = 10**11
_MARK = re.compile(r"portkeeper/1 ([^\s/,]+)(?:/(\S(?:.*\S)?))?")


class Mark(Frozen):
    """Whose a resource is: one instance's, or with no instance, its whole deployment's."""

    deployment: str
    instance: str | None = None

    @staticmethod
    def parse(text: str | None) -> Mark | None:
        found = _MARK.fullmatch(text or "")
        return Mark(found[1], found[2]) if found else None

    def __str__(self) -> str:
        return f"portkeeper/1 {self.deployment}" + (f"/{self.instance}" if self.instance else "")

    @property
    def shared(self) -> Mark:
        return Mark(self.deployment)

    def of(self, instance: str | None) -> Mark:
        return Mark(self.deployment, instance)

    @property
    def server_tag(self) -> str:
        return PREFIX + self.deployment

    @property
    def leaving_tag(self) -> str:
        """It outlasts the mark during a release, so that the next run finds the tags that a killed one left."""
        return f"{PREFIX}leaving:{self.shared.fingerprint()}"

    def group_name(self, name: str) -> str:
        return f"{self.deployment}-{name}"

    def name_tag(self, cloud_name: str) -> str:
        """What a deployment shares is told apart by name, and has no manifest to remember it."""
        return NAME_TAG + self.fingerprint(cloud_name)

    def recording(self, prefix: str, values: Iterable[str]) -> list[str]:
        """Tags that say which of a shared resource's tags or routes we set."""
        digests = sorted(self.fingerprint(value)[:8] for value in values)
        return [prefix + ".".join(digests[start : start + 4]) for start in range(0, len(digests), 4)]

    def has_recorded(self, tags: Iterable[str], prefix: str, value: str) -> bool:
        digest = self.fingerprint(value)[:8]
        return any(digest in tag.removeprefix(prefix).split(".") for tag in tags if tag.startswith(prefix))

    def fingerprint(self, *values: object) -> str:
        """Lets a later run tell whether a boot option changed, without storing the option."""
        return hashlib.sha256(json.dumps([str(self), *values], sort_keys=True).encode()).hexdigest()[:12]


def is_other_version(text: str | None) -> bool:
    """Whether text is a mark that this release cannot read, which makes its resource someone else's."""
    return (text or "").startswith("portkeeper/") and Mark.parse(text) is None


class Manifest(Frozen):
    """What a server's metadata remembers, since Nova does not."""

    ports: list[str] = field(default_factory=list)
    primary: str = ""
    address: str = ""
    floating_ips: list[str] = field(default_factory=list)
    port_tags: dict[str, list[str]] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    boot: dict[str, str] = field(default_factory=dict)
    expires: int = 0
    server: str = ""
    # By ID, the name of each resource that the instance owns. Empty where that is not known.
    own: dict[str, str] = field(default_factory=dict)
    # The run that may still take its work on this server back.
    pending: str = ""
    # The IDs of what had a copy of the mark when that run began.
    strangers: list[str] = field(default_factory=list)
    # After a move: the mark that is in the fingerprints, and until the move is whole, the one that it is from.
    born: str = ""
    moving: str = ""
    # The resize or rebuild that a run has asked for, and has yet to see through.
    underway: dict[str, str] = field(default_factory=dict)
    # By ID, the DNS name that a borrowed port came with. Nova erases it when it lets go of the port.
    dns_names: dict[str, str] = field(default_factory=dict)
    # A fingerprint of how the ports were declared, with the names that the user typed.
    wiring: str = ""
    # By ID, the device owner of each port that was taken from Nova so that it outlasts the server.
    unbound: dict[str, str] = field(default_factory=dict)
    # The kinds that the instance has ever been declared with in a service that most deployments do not use.
    has: list[str] = field(default_factory=list)

    @property
    def adopted(self) -> bool:
        """Only a boot of ours records what the hints were."""
        return "scheduler_hints" not in self.boot

    def as_metadata(self) -> dict[str, str]:
        given = {known.name: value for known in fields(self) if (value := getattr(self, known.name))}
        text = json.dumps(given, separators=(",", ":"))
        starts = range(0, len(text), VALUE_LENGTH)
        return {f"{MANIFEST_KEY}{n}": text[start : start + VALUE_LENGTH] for n, start in enumerate(starts)}

    @staticmethod
    def read(metadata: Mapping[str, str]) -> Manifest:
        keys = takewhile(metadata.__contains__, (f"{MANIFEST_KEY}{n}" for n in count()))
        try:
            # Text after the JSON is the tail of a longer manifest. Ignoring it makes an update one atomic write.
            stored = json.JSONDecoder().raw_decode("".join(metadata[key] for key in keys))[0]
        except (ValueError, RecursionError):
            stored = None
        return Manifest(**sound_fields(Manifest, stored))


def sound_fields(kind: Any, stored: Any) -> dict[str, Any]:
    """Of a dataclass. Anyone in the project can edit what we store, so a damaged field reads as a missing one."""
    known = fields(kind) if isinstance(stored, dict) else ()
    return {one.name: stored[one.name] for one in known if _SHAPES[str(one.type)](stored.get(one.name))}


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _maps_to(value: Any, is_sound: Callable[[Any], bool]) -> bool:
    return isinstance(value, dict) and all(_is_text(key) and is_sound(item) for key, item in value.items())


_SHAPES: dict[str, Callable[[Any], bool]] = {
    "str": _is_text,
    "int": lambda value: type(value) is int and 0 <= value < _FAR_FUTURE,
    "bool": lambda value: type(value) is bool,
    "dict[str, Any]": lambda value: isinstance(value, dict),
    "list[str]": _are_texts,
    "dict[str, str]": lambda value: _maps_to(value, _is_text),
    "dict[str, list[str]]": lambda value: _maps_to(value, _are_texts),
}


def flag(value: bool | None) -> str:
    return "true" if value else "false"
