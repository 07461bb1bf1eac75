"""The time that the current work may take. Every request and every wait answers to it."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from .errors import Stopped
from .frozen import Frozen


class _Budget(Frozen):
    seconds: float
    ends: float
    stop: threading.Event


_signalled = threading.Event()
_current: ContextVar[_Budget] = ContextVar("budget")


def stop_on_signals() -> None:
    """Turn SIGTERM and SIGINT into Stopped at the next request or wait, so that rollback runs."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: _signalled.set())


@contextmanager
def time_budget(seconds: float, *, outlasts_signals: bool = False) -> Iterator[None]:
    """Replace the enclosing budget, which may be spent, with a new one."""
    stop = threading.Event() if outlasts_signals else _signalled
    token = _current.set(_Budget(seconds, time.monotonic() + seconds, stop))
    try:
        yield
    finally:
        _current.reset(token)


def grace(seconds: float) -> AbstractContextManager[None]:
    """The enclosing budget, extended to at least so many seconds."""
    return time_budget(max(seconds, round(_current.get().ends - time.monotonic())))


def seconds_left(doing: str) -> float:
    budget = _current.get()
    if budget.stop.is_set():
        raise Stopped(f"interrupted by a signal while {doing}")
    left = budget.ends - time.monotonic()
    if left <= 0:
        raise Stopped(f"timed out after {budget.seconds:g} s while {doing}")
    return left


def pause(seconds: float, doing: str) -> None:
    _current.get().stop.wait(max(0, min(seconds, seconds_left(doing))))
    seconds_left(doing)
