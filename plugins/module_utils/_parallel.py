"""Work side by side. Threads inherit their caller's time budget."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from ._budget import pause, seconds_left
from ._errors import Stopped

T = TypeVar("T")
R = TypeVar("R")

POLL_SECONDS = 1.0


def each(function: Callable[[T], R], items: Iterable[T], threads: int = 8) -> list[R]:
    """Map in parallel. Every call ends before the first exception is raised."""
    items = list(items)
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
    return [future.result() for future in futures]


def together(*calls: Callable[[], Any]) -> list[Any]:
    return each(lambda call: call(), calls, len(calls))


class Once(Generic[T]):
    """A value that the first thread to need it fetches for all."""

    def __init__(self, fetch: Callable[[], T]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._value: list[T] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._value:
                self._value.append(self._fetch())
        return self._value[0]


class Turns:
    """Runs a job per item, so many at a time. A job that only waits gives up its turn meanwhile."""

    def __init__(self, at_a_time: int) -> None:
        self._turns = threading.Semaphore(at_a_time)

    def run(self, job: Callable[[T], None], items: Sequence[T]) -> None:
        def take_turn(item: T) -> None:
            try:
                job(item)
            finally:
                self._turns.release()

        with ThreadPoolExecutor(len(items) or 1) as pool:
            futures = []
            for item in items:
                self._turns.acquire()
                futures.append(pool.submit(copy_context().run, take_turn, item))
        for future in futures:
            future.result()

    @contextmanager
    def idle(self) -> Iterator[None]:
        self._turns.release()
        try:
            yield
        finally:
            self._turns.acquire()


class SharedPoll(Generic[T]):
    """One listing per interval, however many threads wait on it."""

    def __init__(self, fetch: Callable[[], T]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._next: Future[T] | None = None
        self._newest_wait = 0.0

    def listings(self, doing: str) -> Iterator[T]:
        """Yield listings, each begun after it was asked for, until the caller's budget ends."""
        self._newest_wait = time.monotonic()
        while True:
            with self._lock:
                leads = self._next is None
                listing = self._next = self._next or Future()
            if leads:
                self._lead(listing, doing)
            # A leader whose own budget ended leaves the next poll to whoever still has time.
            if not isinstance(listing.exception(), Stopped):
                yield listing.result()
            seconds_left(doing)

    def _lead(self, listing: Future[T], doing: str) -> None:
        began = time.monotonic()
        try:
            try:
                # Long waits poll less often, and a newcomer restores the pace.
                pause(POLL_SECONDS, doing)
                while time.monotonic() - began < (began - self._newest_wait) / 15:
                    pause(POLL_SECONDS / 2, doing)
            finally:
                with self._lock:
                    self._next = None
            listing.set_result(self._fetch())
        except Exception as error:  # noqa: BLE001 - raised in every waiting thread
            listing.set_exception(error)
