"""Runs a module as Ansible would, and meanwhile prints the progress that it writes to a file."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import IO, Any

from ansible import constants
from ansible.plugins.action.normal import ActionModule
from ansible.utils.display import Display

LOOK_SECONDS = 5
REPEAT_SECONDS = 30


class FollowingAction(ActionModule):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # This is a forked worker, about to parse every file of the module. Collections would copy the parent's pages.
        gc.set_threshold(500_000)
        run_module: Callable[..., dict[str, Any]] = super().run
        if not self._can_follow():
            return run_module(tmp, task_vars)
        directory = constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
        with NamedTemporaryFile("r", encoding="utf-8", dir=directory) as file, _following(file):
            self._task.args["progress_file"] = file.name
            try:
                return run_module(tmp, task_vars)
            finally:
                # A retry by `until` gets the same arguments.
                self._task.args.pop("progress_file", None)

    def _can_follow(self) -> bool:
        """Only a module that runs here, now and as this user can write to our file."""
        task, connection = self._task, self._connection
        elsewhere = connection.transport != "local" or connection.become or task.async_val
        return not (elsewhere or task.no_log or "progress_file" in task.args)


@contextmanager
def _following(file: IO[str]) -> Iterator[None]:
    finished = threading.Event()
    thread = threading.Thread(target=_print_progress, args=(file, finished), daemon=True)
    thread.start()
    try:
        yield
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
