"""A cloud, a proxy and a runner that share one clock and one seed."""

from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Self
from unittest.mock import patch
from uuid import UUID

from tests.compatibility.releases import COLLECTION
from tests.simulation.cloud import Store, add_project, seed
from tests.simulation.cloud.store import State
from tests.simulation.engine.product import load
from tests.simulation.engine.scheduler import Scheduler
from tests.simulation.engine.standins import TIME
from tests.support.runs import COLLECTIONS

from .hand import SimulatedCloud
from .proxy import Exchange, SimulatedProxy
from .runner import Runner


class Simulation:
    """Use it as a context manager, one at a time."""

    def __init__(
        self, name: object, collections: Path = COLLECTIONS, project: str = "test", state: State | None = None
    ) -> None:
        """`name` is the seed. Each part has its own stream, so that a draw in one does not shift the others."""
        product = load(collections / COLLECTION)
        self.random = Random(f"{name} test")
        self.notes: list[tuple[float, str]] = []
        self.scheduler = Scheduler(Random(f"{name} scheduler"))
        self.store = Store(self.scheduler, Random(f"{name} cloud"))
        if state:
            self.store.restore(state)
        else:
            seed(self.store)
            add_project(self.store, project)
        self.cloud = SimulatedCloud(self.store, self.store.where("project", name=project)[0]["id"])
        self._exits = ExitStack()
        self._began = self.scheduler.now
        self.proxy = SimulatedProxy(self.store, Random(f"{name} network"))
        self.run_module = Runner(product, self.cloud, self.proxy, Random(f"{name} runs"))

    def __enter__(self) -> Self:
        # The lab's helpers wait, and make IDs up.
        for helper in ("cloud", "quirks"):
            self._exits.enter_context(patch(f"tests.support.{helper}.time", TIME))
        self._exits.enter_context(patch("uuid.uuid4", lambda: UUID(self.store.new_id())))
        self._exits.callback(self.scheduler.close)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._exits.close()

    def add_project(self, name: str, *, is_empty: bool = False) -> SimulatedCloud:
        return SimulatedCloud(self.store, add_project(self.store, name, is_empty=is_empty))

    def runner(self, collections: Path) -> Runner:
        """Like `run_module`, with other code. Its runs are in the same trace."""
        runner = Runner(load(collections / COLLECTION), self.cloud, self.proxy, self.run_module.random)
        runner.runs = self.run_module.runs
        return runner

    def trace(self, *, reads: bool = False) -> str:
        """What each run was asked, sent and answered, by the time at which the cloud got it."""
        lines = []
        for number, run in enumerate(self.run_module.runs, 1):
            mode = " in check mode" if run.check_mode else ""
            lines.append((run.started, f"run {number} starts{mode}: {run.module} {run.arguments}"))
            for request in run.client.requests:
                assert isinstance(request, Exchange)
                if reads or request.is_write or request.status not in {200, 404}:
                    outcome = f"cloud: {request.cloud_status}, client: {request.status}"
                    target = request.path + (f"?{request.query_string[:120]}" if request.query_string else "")
                    line = f"run {number}   {request.method} {target} ({outcome}) {request.content.decode()[:300]}"
                    lines.append((request.arrived or request.started, line))
            if run.ended:
                lines.append((run.ended, f"run {number} ends: {run.result!r}"))
        lines += self.notes
        return "\n".join(f"{when - self._began:8.3f} {line}" for when, line in sorted(lines, key=lambda item: item[0]))

    def note(self, text: str) -> None:
        """Put a line in the trace."""
        self.notes.append((self.scheduler.now, text))
