"""What every resource has, whatever its kind."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import datetime, timezone
from typing import Any, ClassVar, NamedTuple, TypeVar

from .._base.frozen import Frozen
from .marks import HAS_TAG, KEEP_KEY, MARK_KEY, NAME_TAG, NOTICE_KEY, PROTECT_KEY, WAS_TAG, Mark, is_other_version

Json = dict[str, Any]


def is_uuid(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", value, re.IGNORECASE))


def noun_of(kind: str) -> str:
    return kind.replace("_ip", " IP").replace("dns_", "DNS ").replace("_", " ")


def timestamp(iso: str | None) -> float:
    """Seconds since the epoch. An unknown time is infinitely recent, so that nothing counts as old by default."""
    if not iso:
        return float("inf")
    return datetime.fromisoformat(iso[:19]).replace(tzinfo=timezone.utc).timestamp()


class Resource(Frozen, kw_only=True):
    """Something that we may create or delete."""

    kind: ClassVar[str]
    # One that the cloud lets nobody edit is never adopted, and keeps its mark in a release.
    editable: ClassVar[bool] = True
    # Whether its name is only a label.
    renamable: ClassVar[bool] = True
    # Whether its mark is stored with a fingerprint of itself, so that a copy is read as no mark.
    is_own_witness: ClassVar[bool] = False
    id: str
    name: str = ""
    project_id: str = ""
    description: str = ""
    mark: Mark | None = None
    tags: tuple[str, ...] = ()
    created: float = 0
    updated: float = 0
    revision: int | None = None

    @property
    def name_tags(self) -> list[str]:
        return [tag for tag in self.tags if tag.startswith(NAME_TAG)]

    @property
    def misnamed(self) -> bool:
        """It has a deployment's mark, and neither the name nor the tag of something that it shares."""
        mark = self.mark
        return bool(mark and not (mark.instance or self.name_tags or self.name.startswith(mark.group_name(""))))

    @property
    def protected(self) -> bool:
        return PROTECT_KEY in self.tags

    @property
    def keep(self) -> bool:
        """Whether it outlasts its owner, and waits for the next of that name."""
        return KEEP_KEY in self.tags

    @property
    def was_tags(self) -> list[str]:
        return [tag for tag in self.tags if tag.startswith(WAS_TAG)]

    @property
    def notices(self) -> Sequence[str]:
        """The texts of those that it carries, sound or not."""
        return [tag for tag in self.tags if tag.startswith(NOTICE_KEY)]

    @property
    def is_unclaimed(self) -> bool:
        """No release of ours has marked it, or its mark is only a copy."""
        return not (self.mark or is_other_version(getattr(self, "metadata", {}).get(MARK_KEY, self.description)))

    @property
    def attached_to(self) -> str | None:
        """The ID of the one resource that it is on."""
        return None

    @property
    def addresses(self) -> tuple[str, ...]:
        """Those that are released with it."""
        return ()

    @property
    def targets(self) -> tuple[str, ...]:
        """The addresses that it sends clients to."""
        return ()

    @property
    def noted_kinds(self) -> Sequence[str]:
        """Those that its owner has in a service that is asked only on such a note."""
        return [tag.removeprefix(HAS_TAG) for tag in self.tags if tag.startswith(HAS_TAG)]

    @property
    def own_port_id(self) -> str | None:
        """For a kind that answers on a port of its own."""
        return None

    @property
    def pending_run(self) -> str | None:
        """For a kind that records it: the run that may still take its work on this resource back."""
        return None

    @property
    def contents(self) -> Json:
        """What is lost with it, as a plan says it."""
        return {}

    def __str__(self) -> str:
        noun = noun_of(self.kind)
        return f"{noun} {self.name} ({self.id})" if self.name else f"{noun} {self.id}"


R = TypeVar("R", bound=Resource)


class MetadataResource(Resource, kw_only=True):
    """A resource whose mark is in its metadata. Any other's is its description."""

    metadata: Mapping[str, str] = field(default_factory=dict)

    @property
    def protected(self) -> bool:
        return self.metadata.get(PROTECT_KEY, "false") != "false"

    @property
    def notices(self) -> Sequence[str]:
        return [f"{key}:{value}" for key, value in self.metadata.items() if key.startswith(NOTICE_KEY)]

    def derived_from(self, metadata: Mapping[str, str]) -> Json:
        """Its other fields that are read from the metadata."""
        return {}


class Named(Frozen, kw_only=True):
    """Something that we only refer to."""

    id: str
    name: str
    # Whether the project may use it. An admin also sees every other project's, which must not answer to a name.
    usable: bool = True
    project_id: str = ""


class Quota(NamedTuple):
    """A negative limit means none."""

    used: int
    limit: int
