"""Undo files: a line of JSON for each deletion, on disk before its request. See docs/development/formats.md."""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._base.errors import InputError, PortkeeperError
from .._model.approval import checksum
from .._model.deletion import Deletion
from .._model.resource import Json, Resource
from .._orphans.evidence import Evidence
from .._orphans.restorer import Definition
from .._orphans.swept_kind import swept_kind_of

FORMAT = 1


def as_stored(definition: Definition) -> Json:
    stored = json.loads(json.dumps({"format": FORMAT, **definition._asdict()}))
    return {**stored, "checksum": checksum(stored)}


def read_definition(stored: Any) -> Definition:
    """Raises ValueError with the cause."""
    if not isinstance(stored, dict) or "format" not in stored:
        raise ValueError("is not what a cleanup writes")
    if stored["format"] != FORMAT:
        raise ValueError(f"has the format {stored['format']!r}, and this release reads {FORMAT}")
    if stored.get("checksum") != checksum(stored) or not stored.keys() >= {*Definition._fields}:
        raise ValueError("has been edited or damaged")
    return Definition(*(stored[name] for name in Definition._fields))


def read_undo_file(path: Path) -> list[Definition]:
    """Raises ValueError with the cause."""
    try:
        lines = path.read_text("utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    definitions = []
    for number, line in enumerate(lines, 1):
        try:
            definitions += [read_definition(json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError) as cause:
            words = cause if type(cause) is ValueError else "is damaged, or is no undo file's"
            raise ValueError(f"line {number} of {path} {words}") from None
    return definitions


def refuse_another_clouds(option: str, definitions: Iterable[Definition], here: Mapping[str, str]) -> None:
    for other in (one for one in definitions if (one.keystone, one.region) != (here["keystone"], here["region"])):
        places = (
            f"{other.keystone}, region {other.region!r}, and this run has {here['keystone']}, region {here['region']!r}"
        )
        raise InputError([f"{option}: is of the cloud at {places}"])


def body_of(resource: Resource, evidence: Evidence) -> Json:
    restorer = swept_kind_of(resource).restorer
    return restorer.body(resource, evidence) if restorer and not evidence.project_gone else {}


class UndoLog:
    """The definitions of one run's deletions. The file is made with the first, and otherwise added to."""

    def __init__(self, path: str | None, here: Mapping[str, str]) -> None:
        self._path, self._here = Path(path).expanduser().absolute() if path else None, here
        self._lock = threading.Lock()
        # By ID.
        self.stored: dict[str, Json] = {}

    @property
    def written(self) -> str | None:
        return str(self._path) if self._path and self.stored else None

    def check(self, *, will_write: bool) -> None:
        """Before any write to the cloud."""
        if not (path := self._path):
            return
        try:
            if path.exists() and not path.is_file():
                raise ValueError(f"{path} is not a regular file")
            if path.exists():
                refuse_another_clouds("undo", read_undo_file(path), self._here)
                path.open("a").close()
            elif will_write:
                path.parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path.parent).close()
        except ValueError as cause:
            raise InputError([f"undo: {cause}"]) from None
        except OSError as error:
            raise InputError([f"undo: {path} cannot be written: {error.strerror}"]) from None

    def record(self, evidence: Evidence, deletion: Deletion) -> None:
        """Only once: by a second attempt, other deletions may have taken some of its rules."""
        gone = deletion.resource
        if gone.id not in self.stored:
            place = self._here["keystone"], self._here["region"], gone.project_id
            stored = as_stored(Definition(*place, gone.kind, gone.id, gone.name, body_of(gone, evidence)))
            if self._path:
                self._append(self._path, (json.dumps(stored) + "\n").encode())
            self.stored[gone.id] = stored

    def _append(self, path: Path, line: bytes) -> None:
        try:
            with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                with self._lock:
                    if (size := file.write(line)) < len(line):
                        # Half a line would make the whole file count as damaged.
                        file.truncate(file.tell() - size)
                        raise PortkeeperError(f"undo: {path} has no room for it")
                os.fsync(file.fileno())
        except OSError as error:
            raise PortkeeperError(f"undo: {path} cannot be written: {error.strerror}") from None
