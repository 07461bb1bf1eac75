"""What is printed while a module runs: its progress, and after an interruption that its rollback goes on."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from ansible.utils.display import Display

from .._ansible import setting

LOOK_SECONDS = 5
REPEAT_SECONDS = 30
_DIRECTORY = Path(setting("DEFAULT_LOCAL_TMP"))
_PREFIX = "portkeeper-running-"
NOTICE = (
    "[WARNING]: The interrupted task goes on in the background, to roll back what it has made, for up to its "
    "rollback_timeout. It is safe to run again at once: the new run waits for that, or takes the work over."
)


@contextmanager
def progress_file() -> Iterator[str]:
    """Yield the path of a file, whose last line is printed from time to time until the block ends."""
    with NamedTemporaryFile("r", encoding="utf-8", dir=setting("DEFAULT_LOCAL_TMP")) as file:
        finished = threading.Event()
        thread = threading.Thread(target=_print_progress, args=(file, finished), daemon=True)
        thread.start()
        try:
            yield file.name
        finally:
            finished.set()
            thread.join()


def _print_progress(file: IO[str], finished: threading.Event) -> None:
    started = printed = time.monotonic()
    latest = shown = ""
    while not finished.wait(LOOK_SECONDS):
        latest = (file.read().splitlines() or [latest])[-1]
        now = time.monotonic()
        if latest != shown or now - printed >= REPEAT_SECONDS:
            # Standard output may be a callback's JSON.
            Display().display(f"[{now - started:.0f} s] {latest or 'working'}", stderr=True)
            shown, printed = latest, now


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
