"""Events, locks, futures and thread pools on the scheduler, as far as the collection uses the standard library's."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from .scheduler import Scheduler, Task


class Event:
    def __init__(self) -> None:
        self._is_set = False
        self._waiting: list[Task] = []

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        for task in self._waiting:
            Scheduler.active.wake(task)

    def wait(self, timeout: float | None = None) -> bool:
        if not self._is_set:
            scheduler = Scheduler.active
            self._waiting.append(task := scheduler.current)
            try:
                scheduler.suspend(timeout)
            finally:
                self._waiting.remove(task)
        return self._is_set


class Semaphore:
    """Unfair, like the real one: any waiter may come next, and so may a newcomer."""

    def __init__(self, value: int = 1) -> None:
        self._free = value
        self._waiting: list[Task] = []

    def acquire(self) -> bool:
        scheduler = Scheduler.active
        if scheduler.random.random() < 0.1:
            scheduler.suspend(0)
        while not self._free:
            self._waiting.append(scheduler.current)
            scheduler.suspend()
        self._free -= 1
        return True

    def release(self) -> None:
        self._free += 1
        while self._waiting:
            Scheduler.active.wake(self._waiting.pop())

    __enter__ = acquire

    def __exit__(self, *_exception: object) -> None:
        self.release()


class Future:
    def __init__(self) -> None:
        self.ended = Event()
        self._value: Any = None
        self._error: BaseException | None = None

    def __class_getitem__(cls, _item: object) -> type[Self]:
        return cls

    def set_result(self, value: object) -> None:
        self._value = value
        self.ended.set()

    def set_exception(self, error: BaseException) -> None:
        self._error = error
        self.ended.set()

    def exception(self) -> BaseException | None:
        self.ended.wait()
        return self._error

    def result(self) -> Any:
        if error := self.exception():
            raise error
        return self._value


class ThreadPoolExecutor:
    def __init__(self, max_workers: int) -> None:
        if max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        self._idle = max_workers
        self._queue: deque[tuple[Callable[[], object], Future]] = deque()
        self._futures: list[Future] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        for future in self._futures:
            future.ended.wait()

    def submit(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> Future:
        self._futures.append(future := Future())
        self._queue.append((partial(function, *args, **kwargs), future))
        if self._idle:
            self._idle -= 1
            Scheduler.active.spawn(self._work, Scheduler.active.current.process)
        return future

    def _work(self) -> None:
        while self._queue:
            call, future = self._queue.popleft()
            try:
                future.set_result(call())
            except Exception as error:  # noqa: BLE001 - raised by result()
                future.set_exception(error)
        self._idle += 1
