"""Prints the progress that a module writes to a file."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import IO

from ansible.utils.display import Display

from .._ansible import setting

LOOK_SECONDS = 5
REPEAT_SECONDS = 30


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
