"""Runs a module as a simulated process."""

import json
import signal
from collections.abc import Mapping
from functools import partial
from random import Random
from typing import Any

import pytest

from tests.simulation.engine.product import Product
from tests.simulation.engine.scheduler import Process
from tests.simulation.engine.threads import Event
from tests.support.messages import Client
from tests.support.modules import ModuleResult
from tests.support.runs import Outcome

from .hand import SimulatedCloud
from .proxy import SimulatedProxy
from .session import Session


class Run:
    def __init__(self, runner: "Runner", module: str, arguments: Mapping[str, Any], *, check_mode: bool) -> None:
        self.module, self.arguments, self.check_mode = module, arguments, check_mode
        self.client = Client({}, send_signal=self.signal)
        self.process = Process(Random(runner.random.random()))
        self._proxy, self._scheduler = runner.proxy, runner.cloud.store.scheduler
        self.started = self._scheduler.now
        self.ended: float | None = None
        self.result: ModuleResult | None = None
        self._over = Event()

    @property
    def running(self) -> bool:
        return self.result is None

    def end(self, rc: int, stdout: str = "") -> None:
        self.result = ModuleResult(Outcome(rc, stdout, "", self.client.requests), "")
        self.ended = self._scheduler.now
        self._scheduler.kill(self.process)
        self._over.set()

    def signal(self, number: signal.Signals) -> None:
        if not self.running:
            return
        if handler := self.process.signal_handlers.get(number):
            self._scheduler.spawn(partial(handler, number, None), self.process)
        else:
            self.end(-number)

    def kill(self) -> ModuleResult:
        self.signal(signal.SIGKILL)
        return self.wait()

    def wait(self) -> ModuleResult:
        self._over.wait()
        assert self.result is not None
        if self.result.killed:
            self._proxy.drain()
        return self.result


class Runner:
    def __init__(self, product: Product, cloud: SimulatedCloud, proxy: SimulatedProxy, random: Random) -> None:
        self._product, self.cloud, self.proxy, self.random = product, cloud, proxy, random
        self.runs: list[Run] = []

    def __call__(self, name: str, args: Mapping[str, object] | None = None, **options: Any) -> ModuleResult:
        result = self.start(name, args, **options).wait()
        # Timestamps count whole seconds, and what a person does next does not come within the same one.
        self.cloud.store.scheduler.suspend(1)
        return result

    def together(self, name: str, *all_args: Mapping[str, object], **options: Any) -> list[ModuleResult]:
        runs = [self.start(name, args, **options) for args in all_args]
        return [run.wait() for run in runs]

    def start(
        self,
        name: str,
        args: Mapping[str, object] | None = None,
        *,
        check_mode: bool = False,
        diff: bool = False,
        verbosity: int = 0,
        cloud: SimulatedCloud | None = None,
        env: object = None,
        prelude: str | None = None,
    ) -> Run:
        """`verbosity` is Ansible's business, and changes nothing here."""
        if env is not None or prelude is not None:
            pytest.skip("lab only: it sets up the module's own process")
        run = Run(self, name, args or {}, check_mode=check_mode)
        session = Session(self.proxy, run.client, (cloud or self.cloud).caller)
        params = json.loads(json.dumps(run.arguments))

        def perform() -> None:
            result = self._product.perform(name, params, session, check_mode=check_mode, diff=diff)
            run.end(int("failed" in result), json.dumps(result))

        self.runs.append(run)
        self.cloud.store.scheduler.spawn(perform, run.process)
        return run
