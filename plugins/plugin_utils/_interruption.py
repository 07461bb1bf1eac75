"""Tells whoever interrupts a playbook that a task's rollback outlives it. By then only Ansible's main process can."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible import constants

_DIRECTORY = Path(constants.DEFAULT_LOCAL_TMP)  # type: ignore[attr-defined]
_PREFIX = "portkeeper-at-work-"
NOTICE = (
    "[WARNING]: The interrupted task goes on in the background, to roll back what it has made, for up to its "
    "rollback_timeout. It is safe to run again at once: the new run waits for that, or takes the work over."
)


@contextmanager
def at_work() -> Iterator[None]:
    sign = _DIRECTORY / f"{_PREFIX}{os.getpid()}"
    sign.touch()
    yield
    sign.unlink()


# Ansible's main process loads this file, and its workers run no exit handlers.
@atexit.register
def _tell() -> None:
    if any(_DIRECTORY.glob(_PREFIX + "*")):
        print(NOTICE, file=sys.stderr)
