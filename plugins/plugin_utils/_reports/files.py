"""The files that the cleanup role writes on the controller. A mistake is a ValueError that names the variable."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils._schema.option import is_blank
from .._ansible import Json
from .._variables import is_false, is_true
from .document import as_json
from .messages import messages
from .metrics import metrics
from .options import PREFIX
from .page import page

RENDERERS: dict[str, Callable[[Json], str]] = {
    "report": page,
    "json": as_json,
    "metrics": metrics,
    "messages": lambda report: as_json(messages(report)),
}
SURVEY_REPORT = "portkeeper-survey.html"
UNDO_FOLDER = "~/.ansible/portkeeper"


def checked_paths(given: Mapping[str, Any], *, is_survey: bool) -> dict[str, str]:
    """Return the path of each file that is wanted, once it is seen that it can be written."""
    wanted = {"report": SURVEY_REPORT} if is_survey else {}
    wanted |= {name: given[name] for name in RENDERERS if not is_blank(given.get(name))}
    paths: dict[str, str] = {}
    for name, value in wanted.items():
        if not isinstance(value, str) or value.strip().lower() in {"true", "false"}:
            raise ValueError(f"{PREFIX}{name}: must be the path of a file")
        with _naming_the_variable(name, value):
            path = Path(value.strip()).expanduser().resolve()
            if value.strip().endswith("/") or (path.exists() and not path.is_file()):
                raise ValueError(f"{PREFIX}{name}: {path} is not a regular file")
            if other := next((other for other in paths if paths[other] == str(path)), None):
                raise ValueError(f"{PREFIX}{name}: is the same file as {PREFIX}{other}")
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        paths[name] = str(path)
    return paths


def undo_path(given: Mapping[str, Any], reports: Mapping[str, str], now: datetime) -> str | None:
    """Return the path of the undo file. Unasked, a run that may delete others' resources has a new one."""
    value = given.get("undo")
    if is_false(value) or (is_blank(value) and is_blank(given.get("select"))):
        return None
    if is_blank(value) or is_true(value):
        return f"{UNDO_FOLDER}/undo-{now:%Y%m%dT%H%M%SZ}-{os.getpid()}.jsonl"
    if not isinstance(value, str):
        raise ValueError(f"{PREFIX}undo: must be the path of a file, or false")
    with _naming_the_variable("undo", value):
        path = str(Path(value.strip()).expanduser().resolve())
    for name in (name for name, other in reports.items() if other == path):
        raise ValueError(f"{PREFIX}undo: is the same file as {PREFIX}{name}")
    return path


def write(name: str, path: str, report: Json) -> None:
    """Write a report so that a reader sees the old file or the new one, and no collector of `*.prom` the draft."""
    content = RENDERERS[name](report).encode(errors="replace")
    with _naming_the_variable(name, path):
        descriptor, draft = tempfile.mkstemp(dir=Path(path).parent, prefix=".portkeeper-", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                _set_mode(descriptor, Path(path), 0o644 if name == "metrics" else 0o600)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _set_mode(descriptor: int, replaced: Path, mode: int) -> None:
    """Give a new file `mode`. One that is replaced keeps its own, and if we may give them, its group and owner."""
    with suppress(FileNotFoundError):
        old = replaced.stat()
        mode = stat.S_IMODE(old.st_mode)
        with suppress(OSError):
            os.fchown(descriptor, -1, old.st_gid)
            os.fchown(descriptor, old.st_uid, -1)
    os.fchmod(descriptor, mode)


@contextmanager
def _naming_the_variable(name: str, path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # pathlib's own is for an unknown ~user, or a loop of links
        raise ValueError(f"{PREFIX}{name}: {path} cannot be written: {getattr(error, 'strerror', error)}") from None
