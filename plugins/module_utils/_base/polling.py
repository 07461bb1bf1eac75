"""Waiting for the cloud, at a cost that does not grow with the number of waiters."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from copy import copy
from typing import Generic, TypeVar

from .budget import pause, seconds_left
from .errors import PortkeeperError, Stopped

T = TypeVar("T")

POLL_SECONDS = 1.0
# A long wait polls less often: so many times in as long as it has lasted.
POLLS_PER_WAIT = 15

# How far a read may be behind our own write, where it is served from a replica of the database.
LAG_SECONDS = 5

# True for the requests of a poll, which must not queue behind the slow writes that it waits for.
is_polling: ContextVar[bool] = ContextVar("is_polling", default=False)


def despite_lag(read: Callable[[], T], is_behind: Callable[[T], object], seconds: float = LAG_SECONDS) -> T:
    ends = time.monotonic() + seconds
    while is_behind(found := read()) and time.monotonic() < ends:
        pause(POLL_SECONDS / 2, "waiting for the cloud to show a change")
    return found


class SharedPoll(Generic[T]):
    """One listing per interval, however many threads wait on it. `fetch` gets the IDs that they wait for."""

    def __init__(self, fetch: Callable[[set[str]], T]) -> None:
        self._fetch = fetch
        self._joining = threading.Lock()
        self._leading = threading.Lock()
        self._next: tuple[set[str], Future[T]] | None = None
        self._newest_wait = self._began = self._ended = float("-inf")

    def listings(self, doing: str, *awaited: str) -> Iterator[T]:
        """Yield listings, each begun after it was asked for, until the caller's budget ends."""
        self._newest_wait = time.monotonic()
        while True:
            with self._joining:
                leads = self._next is None
                ids, listing = self._next = self._next or (set(), Future())
                ids.update(awaited)
            if leads:
                with self._leading:
                    self._lead(ids, listing, doing)
            error = listing.exception()
            # A leader whose own budget ended leaves the next poll to whoever still has time.
            if not isinstance(error, PortkeeperError):
                yield listing.result()
            elif not isinstance(error, Stopped):
                raise copy(error)  # each waiter words it for its own instance
            seconds_left(doing)

    def _lead(self, ids: set[str], listing: Future[T], doing: str) -> None:
        token = is_polling.set(True)
        try:
            try:
                while (early := self._due() - time.monotonic()) > 0:
                    pause(min(early, POLL_SECONDS / 2), doing)
            finally:
                with self._joining:
                    self._next = None
            self._began = time.monotonic()
            listing.set_result(self._fetch(ids))
        except Exception as error:  # noqa: BLE001 - raised in every waiting thread
            listing.set_exception(error)
        finally:
            self._ended = time.monotonic()
            is_polling.reset(token)

    def _due(self) -> float:
        """A newcomer restores the pace, and a slow listing is still followed by a rest."""
        interval = max(POLL_SECONDS, (self._began - self._newest_wait) / POLLS_PER_WAIT)
        return max(self._began + interval, self._ended + POLL_SECONDS / 4)
