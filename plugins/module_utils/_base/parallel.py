"""Work side by side. Threads inherit their caller's time budget."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, Generic, TypeVar, cast

from .errors import Stopped

T = TypeVar("T")
R = TypeVar("R")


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


class ReadAhead:
    """Reads that begin before they are needed. Each answers the next call with the same arguments, and no other."""

    def __init__(self) -> None:
        self._begun: dict[tuple[Hashable, ...], Future[Any]] = {}

    def begin(self, read: Callable[..., object], *arguments: Hashable) -> None:
        thread = ThreadPoolExecutor(1)
        self._begun[(read, *arguments)] = thread.submit(copy_context().run, read, *arguments)
        thread.shutdown(wait=False)

    def forget(self) -> None:
        self._begun.clear()

    def result(self, read: Callable[..., T], *arguments: Hashable) -> T:
        if begun := self._begun.pop((read, *arguments), None):
            # The time that ran out was that of whoever began it.
            with suppress(Stopped):
                return cast(T, begun.result())
        return read(*arguments)


class SharedRead(Generic[T]):
    """One read for all threads that ask while the last is under way. Each gets one that began after it asked."""

    def __init__(self, fetch: Callable[[set[str]], T]) -> None:
        """`fetch` gets the keys that the threads have given."""
        self._fetch = fetch
        self._joining, self._leading = threading.Lock(), threading.Lock()
        self._next: tuple[set[str], Future[T]] | None = None

    def __call__(self, key: str, gathering_seconds: float = 0) -> T:
        with self._joining:
            leads = self._next is None
            keys, answer = self._next = self._next or (set(), Future())
            keys.add(key)
        if not leads:
            # The leader's failure may be its own, such as the end of its time.
            return self._fetch({key}) if answer.exception() else answer.result()
        with self._leading:
            if gathering_seconds:
                threading.Event().wait(gathering_seconds)
            with self._joining:
                self._next = None
            try:
                answer.set_result(self._fetch(keys))
            except Exception as error:  # noqa: BLE001 - raised below
                answer.set_exception(error)
        return answer.result()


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


class FairLimit:
    """Lets so many threads in at once, in the order of their coming. A semaphore lets a leaver straight back in."""

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(called := threading.Event())
        called.wait()

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1
