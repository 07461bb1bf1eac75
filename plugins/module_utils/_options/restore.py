"""The options of orphan_restore."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._base.words import some
from .._cleanup.restoring import RestoreRequest, by_id
from .._cleanup.undo import read_definition, read_undo_file
from .._orphans.restorer import Definition
from .._schema.option import Option, Options, declare
from .._schema.structures import items
from .._schema.values import Value, list_of, path, resource_id


def _definitions(value: Any) -> dict[str, Definition]:
    if isinstance(value, str) and not value.lstrip().startswith(("[", "{")):
        listed = read_undo_file(Path(path(value)).expanduser())
    else:
        listed = [_of_an_item(number, entry) for number, entry in enumerate(items(value), 1)]
    return by_id(filter(None, listed))


def _of_an_item(number: int, entry: Any) -> Any:
    """What the cloud deleted with another has none."""
    stored = entry.get("definition", entry) if isinstance(entry, Mapping) else entry
    try:
        return stored and read_definition(stored)
    except ValueError as cause:
        raise ValueError(f"entry {number} {cause}") from None


OPTIONS = declare(
    Option(
        "from",
        Value(_definitions, name="raw"),
        """The path of an undo file, or the items of a cleanup's C(deleted). What is damaged, or of another cloud or
        region, is refused.""",
        required=True,
    ),
    Option(
        "ids",
        list_of(resource_id),
        """Bring back only what had these IDs, and what that needs, such as a port's groups. An ID that O(from) lacks is
        an error, and so is empty text.""",
        refuses_blank=True,
    ),
)


def read_request(options: Options) -> RestoreRequest:
    parsed = options.read_all(OPTIONS)
    request = RestoreRequest(parsed.get("from", {}), parsed.get("ids"))
    if "from" in parsed and (unknown := sorted({*(request.ids or ())} - request.definitions.keys())):
        options.complain("ids", f"from has no deletion of {some(unknown)}")
    return request
