"""What the options of all that a deployment shares have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from .._model.marks import Mark
from .._model.naming import SharedSpec
from .guards import read_protect
from .ports import MAX_MANAGED, read_tags, repeated
from .reading import Options, resource_id, text

MAX_NAME = 200


class _Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=_Named)


def read_name(options: Options, limit: int = MAX_NAME) -> str:
    options.require("name")
    return options.get("name", lambda value: text(value, limit), "")


def read_identity(options: Options) -> dict[str, Any]:
    """The fields of a SharedSpec."""
    return {
        "name": read_name(options),
        "cloud_name": options.get("cloud_name", text),
        "id": options.get("id", resource_id),
        "tags": options.get("tags", read_tags),
        "protect": read_protect(options),
    }


def read_list(options: Options, key: str, noun: str, read: Callable[[Options], N], mark: Mark) -> tuple[N, ...] | None:
    entries = options.sections(key, read, "name", MAX_MANAGED, named=True)
    refuse_namesakes(options, key, noun, entries or (), mark)
    return None if entries is None else tuple(entries)


def refuse_namesakes(options: Options, key: str, noun: str, entries: Sequence[_Named], mark: Mark) -> None:
    for name in repeated(entry.name or None for entry in entries):
        options.complain(key, f"two {noun}s are called {name!r}")
    distinct = {entry.name: entry for entry in entries if isinstance(entry, SharedSpec)}.values()
    for name in repeated(spec.id or spec.cloud_name or mark.group_name(spec.name) for spec in distinct):
        options.complain(key, f"two {noun}s would both be {name!r} in the cloud")
