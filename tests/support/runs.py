"""What running a module and running a playbook have in common."""

import contextlib
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Self, TypeVar

from .cloud import Cloud
from .messages import Client, Request
from .proxy import Proxy

ROOT = Path(__file__).resolve().parents[2]
# Another release's, to see which tests it fails.
COLLECTIONS = Path(os.environ.get("TESTED_COLLECTIONS", ROOT / "playbooks/collections"))
# Modules and playbooks run in this Python's environment, which may be older than the tests themselves need.
PYTHON = os.environ.get("TESTED_PYTHON", sys.executable)

R = TypeVar("R")
Environment = Mapping[str, str | None]


def clean_environment(home: Path) -> dict[str, str]:
    """Nothing of the developer's own clouds, proxies or Ansible settings."""
    return {"PATH": f"{Path(PYTHON).parent}:{os.defpath}", "HOME": str(home), "LANG": "C.UTF-8"}


@dataclass(repr=False)
class Outcome:
    rc: int  # minus the signal's number, if one ended the process
    stdout: str
    stderr: str
    requests: list[Request]

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def killed(self) -> bool:
        return self.rc < 0

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    def sent(self, pattern: str) -> list[Request]:
        """The requests that match a glob such as `POST /servers`."""
        return [request for request in self.requests if request.matches(pattern)]


class Run(Generic[R]):
    """A process in the background."""

    def __init__(self, runner: "Runner[R]", cloud: Cloud | None, env: Environment | None) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=runner.directory))
        self.client: Client = runner.proxy.client()
        self.client.send_signal = self.signal
        merged = {**clean_environment(self.directory), **(cloud or runner.cloud).env, **self.client.env, **(env or {})}
        self.env = {name: value for name, value in merged.items() if value is not None}
        self.pid = 0
        self._runner = runner
        self._poll: Callable[[], int | None] = lambda: 0
        for name in ("stdout", "stderr"):
            (self.directory / name).touch()

    def started(self, pid: int, poll: Callable[[], int | None]) -> Self:
        self.pid, self._poll = pid, poll
        self._runner.runs.append(self)
        return self

    @property
    def running(self) -> bool:
        return self._poll() is None

    @property
    def stdout(self) -> str:
        """What it has printed so far."""
        return (self.directory / "stdout").read_text()

    def signal(self, number: signal.Signals) -> None:
        """Signal the process and all that it started, as cancelling a job does."""
        if self.running:
            for pid in family(self.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def kill(self) -> R:
        self.signal(signal.SIGKILL)
        return self.wait()

    def wait(self, seconds: float = 600) -> R:
        deadline = time.monotonic() + seconds
        while (rc := self._poll()) is None:
            if time.monotonic() > deadline:
                raise TimeoutError(f"still running after {seconds} s; last requests: {self.client.requests[-5:]}")
            time.sleep(0.02)
        if rc < 0:
            self._runner.proxy.drain()
        stderr = (self.directory / "stderr").read_text()
        return self._runner.result(Outcome(rc, self.stdout, stderr, list(self.client.requests)), self.directory)


def family(pid: int) -> list[int]:
    """The process and its descendants, parents first. Ansible's workers leave their parent's process group."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            children.setdefault(parent, []).append(int(process.name))
    members = [pid]
    for member in members:
        members.extend(children.get(member, ()))
    return members


class Runner(Generic[R]):
    """Use it as a context manager: leaving it kills what still runs."""

    def __init__(self, cloud: Cloud, proxy: Proxy, directory: Path) -> None:
        self.cloud, self.proxy, self.directory = cloud, proxy, directory
        self.runs: list[Run[R]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        for run in self.runs:
            if run.running:
                run.kill()

    def result(self, outcome: Outcome, directory: Path) -> R:
        raise NotImplementedError
