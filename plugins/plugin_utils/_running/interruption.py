"""Tells whoever interrupts a playbook that a task's rollback outlives it. By then only Ansible's main process can."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._ansible import setting

_DIRECTORY = Path(setting("DEFAULT_LOCAL_TMP"))
_PREFIX = "portkeeper-running-"
NOTICE = (
    "[WARNING]: The interrupted task goes on in the background, to roll back what it has made, for up to its "
    "rollback_timeout. It is safe to run again at once: the new run waits for that, or takes the work over."
)


@contextmanager
def rollback_notice(may_roll_back: bool) -> Iterator[None]:
    """Have the notice printed if the playbook ends inside this block."""
    marker = _DIRECTORY / f"{_PREFIX}{os.getpid()}"
    if may_roll_back:
        marker.touch()
    yield
    marker.unlink(missing_ok=True)


# Ansible's main process loads this file, and its workers run no exit handlers.
@atexit.register
def _print_notice() -> None:
    if any(_DIRECTORY.glob(_PREFIX + "*")):
        print(NOTICE, file=sys.stderr)
