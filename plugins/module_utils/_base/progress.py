"""Counts of finished work, appended to a file that the action plugin follows."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path


class Progress:
    def __init__(self, path: str | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._noun = ""
        self._total = self._done = self._failed = 0

    def start(self, total: int, noun: str) -> None:
        self._noun, self._total, self._done, self._failed = noun, total, 0, 0
        self.advance()

    def advance(self, done: int = 0, failed: int = 0) -> None:
        with self._lock:
            self._done += done
            self._failed += failed
            waiting = self._total - self._done - self._failed
            if self._path and self._total:
                # An interrupted Ansible removes the file's directory, and the rollback has to go on.
                with suppress(OSError), Path(self._path).open("a", encoding="utf-8") as file:
                    file.write(f"{self._noun}: {self._done} done, {self._failed} failed, {waiting} waiting\n")
