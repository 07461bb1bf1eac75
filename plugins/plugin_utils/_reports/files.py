"""The files that the cleanup role writes on the controller. A mistake is a ValueError that names the variable."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...module_utils._schema.option import is_blank
from .._ansible import Json
from .document import as_json
from .metrics import metrics
from .options import PREFIX
from .page import page

RENDERERS: dict[str, Callable[[Json], str]] = {"report": page, "json": as_json, "metrics": metrics}
SURVEY_REPORT = "portkeeper-survey.html"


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
