"""What any resource is called and marked by: its name, description, tags and metadata."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any
from urllib.parse import unquote

from .._base.frozen import Frozen
from .._base.words import percent_encoded
from .marks import MARK_KEY, TAG_LENGTH, WAS_TAG, Mark
from .resource import MetadataResource, R, Resource


class Labels(Frozen):
    """An edit to them. None leaves a field as it is."""

    name: str | None = None
    description: str | None = None
    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    remove_keys: Sequence[str] = ()

    @property
    def fields(self) -> dict[str, str]:
        given = {"name": self.name, "description": self.description}
        return {key: value for key, value in given.items() if value is not None}

    def inverse(self, before: Resource) -> Labels:
        old = metadata_of(before)
        return Labels(
            None if self.name is None else before.name,
            None if self.description is None else before.description,
            [tag for tag in self.remove_tags if tag in before.tags],
            [tag for tag in self.add_tags if tag not in before.tags],
            {key: old[key] for key in (*self.metadata, *self.remove_keys) if key in old},
            [key for key in self.metadata if key not in old],
        )

    def applied_to(self, resource: R) -> R:
        edits: dict[str, Any] = {**self.fields}
        edits["tags"] = tuple(sorted({*resource.tags, *self.add_tags}.difference(self.remove_tags)))
        if isinstance(resource, MetadataResource):
            merged = {**resource.metadata, **self.metadata}
            edits["metadata"] = metadata = {key: value for key, value in merged.items() if key not in self.remove_keys}
            if MARK_KEY in (*self.metadata, *self.remove_keys):
                edits["mark"] = Mark.parse(metadata.get(MARK_KEY))
            edits |= resource.derived_from(metadata)
        elif self.description is not None:
            edits["mark"] = Mark.parse(self.description)
        return replace(resource, **edits)


def metadata_of(resource: Resource) -> Mapping[str, str]:
    return resource.metadata if isinstance(resource, MetadataResource) else {}


def description_as_tags(description: str) -> list[str]:
    """Where a description is kept while the mark has its place."""
    encoded, size = percent_encoded(description, r"[^\w.:-]"), TAG_LENGTH - len(f"{WAS_TAG}00:")
    return [
        f"{WAS_TAG}{n}:{encoded[start : start + size]}" for n, start in enumerate(range(0, len(encoded) or 1, size))
    ]


def former_description(resource: Resource) -> str:
    pieces = filter(None, (re.fullmatch(re.escape(WAS_TAG) + r"(\d\d?):(.*)", tag) for tag in resource.tags))
    return unquote("".join(piece[2] for piece in sorted(pieces, key=lambda piece: int(piece[1]))))
