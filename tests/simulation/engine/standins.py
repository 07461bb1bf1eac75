"""What the collection gets in place of the modules that would make a run slow or unrepeatable.

Each has only what is needed, so the use of anything else is an AttributeError rather than a real thread or sleep.
"""

import signal
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .scheduler import EPOCH, Process, Scheduler
from .threads import Event, Future, Semaphore, ThreadPoolExecutor


def this_process() -> Process:
    process = Scheduler.active.current.process
    assert process, "only a module's run may do this"
    return process


class _OnePerProcess:
    """Every run shares one import of the code, but not what that import made."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    def __getattr__(self, name: str) -> Any:
        own = this_process().globals
        if self not in own:
            own[self] = self._make()
        return getattr(own[self], name)


def _event() -> object:
    is_running = hasattr(Scheduler, "active") and Scheduler.active.current.process
    return Event() if is_running else _OnePerProcess(Event)


TIME = SimpleNamespace(
    time=lambda: Scheduler.active.now,
    monotonic=lambda: Scheduler.active.now - EPOCH,
    sleep=lambda seconds: Scheduler.active.suspend(seconds),  # noqa: PLW0108 - the scheduler changes
)

STAND_INS = {
    "time": TIME,
    "threading": SimpleNamespace(Event=_event, Lock=Semaphore, Semaphore=Semaphore),
    "concurrent.futures": SimpleNamespace(Future=Future, ThreadPoolExecutor=ThreadPoolExecutor),
    "random": SimpleNamespace(uniform=lambda low, high: low + (high - low) * this_process().random.random()),
    "secrets": SimpleNamespace(token_hex=lambda size: this_process().random.randbytes(size).hex()),
    "signal": SimpleNamespace(
        SIGINT=signal.SIGINT,
        SIGTERM=signal.SIGTERM,
        signal=lambda number, handler: this_process().signal_handlers.update({number: handler}),
    ),
    "gc": SimpleNamespace(set_threshold=lambda *_: None),
}
