"""Makes one run's instances take turns at what the cloud cannot give to two at once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class Queues:
    """One for each server group and each multiattach volume, by its ID."""

    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = {}
        # The server that was last requested in each server group.
        self.newest_member: dict[str, str] = {}

    @contextmanager
    def turn(self, keys: Iterable[str], idle: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
        with ExitStack() as held:
            for key in sorted(set(keys)):
                with idle():
                    held.enter_context(self._locks.setdefault(key, threading.Lock()))
            yield
