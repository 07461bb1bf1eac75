"""Lets one task run at a time, in an order that only the seed decides. Time passes when every task waits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from random import Random
from typing import Any, ClassVar

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

EPOCH = 1_800_000_000.0


class Killed(BaseException):
    """Unwinds a task whose process is dead. Whatever it tries to wait for or send on the way raises this again."""


@dataclass(eq=False)
class Process:
    random: Random
    dead: bool = False
    signal_handlers: dict[int, Callable[..., object]] = field(default_factory=dict)
    # Its own copies of what the code made while it was imported.
    globals: dict[object, Any] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Task:
    stack: greenlet
    process: Process | None = None
    # Counts its waits, so that what was to end an earlier one is ignored.
    turn: int = 0


class Scheduler:
    """The code that creates it is a task too, and the others run while that one waits."""

    active: ClassVar["Scheduler"]

    def __init__(self, random: Random) -> None:
        self.random, self.now = random, EPOCH
        self.current = self._main = Task(getcurrent())
        self._tasks: dict[Task, None] = {}
        self._due: list[tuple[float, float, int, Task, int]] = []
        self._order = count()
        self._failure: BaseException | None = None
        self._closed = False
        Scheduler.active = self

    def spawn(self, work: Callable[[], object], process: Process | None = None) -> None:
        def run() -> None:
            try:
                self._stop_if_dead()
                work()
            except Killed:
                pass
            except BaseException as error:  # noqa: BLE001 - raised in the main task; pytest's are no Exceptions
                self._failure = self._failure or error
            finally:
                del self._tasks[task]
                task.turn += 1

        self._stop_if_dead()
        task = Task(greenlet(run, self._main.stack), process)
        self._tasks[task] = None
        self.wake(task)

    def wake(self, task: Task, after: float = 0) -> None:
        heappush(self._due, (self.now + after, self.random.random(), next(self._order), task, task.turn))

    def suspend(self, seconds: float | None = None) -> None:
        """Wait to be woken, or for so long."""
        task = self.current
        self._stop_if_dead()
        if seconds is not None:
            # A wait that is lost in rounding would leave a loop that waits for a deadline spinning.
            self.wake(task, max(seconds, 1e-6) if seconds else 0)
        try:
            if task is self._main:
                self._run_the_others()
            else:
                self._main.stack.switch()
        finally:
            task.turn += 1
        self._stop_if_dead()

    def kill(self, process: Process) -> None:
        process.dead = True
        for task in self._tasks:
            if task.process is process:
                self.wake(task)

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def settle(self) -> None:
        """Wait until no other task is left."""
        while self._tasks:
            self.suspend(0.25)

    def close(self) -> None:
        self._closed = True
        for task in list(self._tasks):
            self._switch_to(task)
        self.current = self._main

    def _stop_if_dead(self) -> None:
        process = self.current.process
        if self._closed or (process and process.dead):
            raise Killed

    def _switch_to(self, task: Task) -> None:
        self.current = task
        task.stack.switch()
        self.current = self._main

    def _run_the_others(self) -> None:
        while self._due:
            when, _, _, task, turn = heappop(self._due)
            if turn != task.turn:
                continue
            self.now = when
            if task is self._main:
                return
            self._switch_to(task)
            if self._failure:
                failure, self._failure = self._failure, None
                raise failure
        raise AssertionError(f"deadlock: {len(self._tasks)} tasks wait, and nothing is left to wake them")
