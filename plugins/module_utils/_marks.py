"""What we write on cloud resources to recognise them later. This is stored data: see docs/marks.md."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from itertools import count, takewhile
from typing import Any

PREFIX = "portkeeper:"
MARK_KEY = PREFIX + "mark"
MANIFEST_KEY = PREFIX + "manifest."
DEPLOYMENT_KEY = PREFIX + "deployment"
VOLUME_KEY = PREFIX + "volume"
KEEP_KEY = PREFIX + "keep"
SERVED_KEY = PREFIX + "served"
BOOT_VOLUME = "boot"
DEFAULT_DEPLOYMENT = "default"

VALUE_LENGTH = 255
TAG_LENGTH = 60
MAX_DEPLOYMENT_LENGTH = TAG_LENGTH - len(PREFIX)
MAX_INSTANCE_LENGTH = 190

_FAR_FUTURE = 10**11
_MARK = re.compile(r"portkeeper/1 ([^\s/,]+)(?:/(\S(?:.*\S)?))?")


@dataclass(frozen=True, slots=True)
class Mark:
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

    @property
    def server_tag(self) -> str:
        return PREFIX + self.deployment

    def group_name(self, name: str) -> str:
        return f"{self.deployment}-{name}"

    def fingerprint(self, *values: object) -> str:
        """Lets a later run tell whether a boot option changed, without storing the option."""
        return hashlib.sha256(json.dumps([str(self), *values], sort_keys=True).encode()).hexdigest()[:12]


def is_other_version(text: str | None) -> bool:
    """Whether text is a mark that this release cannot read, which makes its resource someone else's."""
    return (text or "").startswith("portkeeper/") and Mark.parse(text) is None


@dataclass(frozen=True, slots=True)
class Manifest:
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

    def as_metadata(self) -> dict[str, str]:
        text = json.dumps({key: value for key, value in asdict(self).items() if value}, separators=(",", ":"))
        starts = range(0, len(text), VALUE_LENGTH)
        return {f"{MANIFEST_KEY}{n}": text[start : start + VALUE_LENGTH] for n, start in enumerate(starts)}

    @staticmethod
    def read(metadata: Mapping[str, str]) -> Manifest:
        keys = takewhile(metadata.__contains__, (f"{MANIFEST_KEY}{n}" for n in count()))
        try:
            # Text after the JSON is the tail of a longer manifest. Ignoring it makes an update one atomic write.
            stored = json.JSONDecoder().raw_decode("".join(metadata[key] for key in keys))[0]
        except ValueError:
            stored = None
        blank = Manifest()
        if not isinstance(stored, dict):
            return blank
        names = (known.name for known in fields(Manifest))
        return Manifest(**{name: stored[name] for name in names if _is_like(stored.get(name), getattr(blank, name))})


def _is_like(value: Any, blank: object) -> bool:
    """Anyone in the project can edit metadata, so a damaged field reads as a missing one."""
    if isinstance(value, list):
        return isinstance(blank, list) and all(isinstance(item, str) for item in value)
    return type(value) is type(blank) and (not isinstance(value, int) or 0 <= value < _FAR_FUTURE)
