"""Runs that meet, and what each may expect of the others."""

import signal
from dataclasses import dataclass
from functools import partial
from typing import cast

from tests.lab.api import Record
from tests.simulation.harness.proxy import Exchange
from tests.simulation.harness.runner import Run
from tests.simulation.referee.declared import not_as_declared, shared_not_as_declared, untrue
from tests.simulation.referee.marks import SHARED, is_alive, mark, mark_on, marked
from tests.simulation.referee.referee import Referee
from tests.simulation.referee.task import Task
from tests.support import faults
from tests.support.messages import Forward, Reply, Request
from tests.support.modules import ModuleResult

from .aftermath import tear_down
from .scenarios import BASE, sharing

# A run that stalls for 30 seconds may lose its ports to a rival, as docs/reference/topics/limits.md says.
MOST_DELAY = 20
FAULTS = {
    "refused": faults.refuse(403),
    "lost": faults.drop_reply(),
    "killed": faults.done_then(faults.kill()),
    "interrupted": faults.interrupt(signal.SIGINT),
}


@dataclass(frozen=True)
class Standing:
    names: tuple[str, ...]
    shares: bool

    def __call__(self, referee: Referee) -> None:
        referee.cloud.create_port(name="a-app")
        referee.cloud.create_floating_ip()
        if self.names:
            referee.succeed(BASE | {"instances": list(self.names)} | (sharing(22) if self.shares else {}))
        referee.store.scheduler.suspend(3600)


@dataclass
class Player:
    module: str
    arguments: Record
    # One of FAULTS, or a flavor that cannot boot.
    mishap: str | None = None
    # Counts of its writes: the one that the fault strikes, and the one at which the next run starts. At 0, with it.
    strike: int = 0
    cue: int = 0
    # How long that write then takes to reach the cloud.
    head_start: float = 15
    slow_requests: float = 0
    run: Run | None = None
    delay_left: float = MOST_DELAY

    @property
    def task(self) -> Task:
        return Task(self.module, self.arguments)


class Meeting:
    def __init__(self, referee: Referee, players: list[Player]) -> None:
        self.referee, self.players, self.random = referee, players, referee.random
        self._sleep = referee.store.scheduler.suspend

    def play(self) -> None:
        self._start(0)
        results: list[ModuleResult] = []
        for number, player in enumerate(self.players):
            # The run before it may have ended without the write that was to start it.
            (player.run or self._start(number)).wait()
        for player in self.players:
            assert player.run
            results.append(self.referee.judge(player.run))
        self.referee.proxy.clear()
        for player, result in zip(self.players, results, strict=True):
            self._judge(player, result)
        for name in "ab":
            servers = list(filter(is_alive, marked(self.referee.store, mark(name), "server")))
            self.referee.require(len(servers) < 2, f"{name} has {len(servers)} servers")
        self.referee.stop_if_broken()
        if self.players[0].task.provisions and self.random.random() < 0.5:
            self.referee.succeed(self.players[0].arguments | {"flavor": "small"})
        else:
            tear_down(self.referee)

    def _start(self, number: int) -> Run:
        player, proxy, random = self.players[number], self.referee.proxy, self.random
        run = player.run = self.referee.start(player.arguments, player.module)

        def writes(request: Request) -> bool:
            return request.client is run.client and request.is_write

        if number + 1 < len(self.players):
            if player.cue:
                proxy.on(writes, partial(self._let_in, number + 1), nth=player.cue)
            else:
                self._start(number + 1)
        if player.mishap in FAULTS:
            proxy.on(writes, FAULTS[player.mishap], nth=player.strike)
        proxy.on(
            lambda r: r.client is run.client and random.random() < player.slow_requests,
            partial(self._delay, player),
            times=None,
        )
        return run

    def _let_in(self, number: int, request: Request, forward: Forward) -> Reply:
        """Start the next run, and perhaps give it a head start over this write."""
        if not self.players[number].run:
            self._start(number)
        self._stall(self.players[number - 1], self.players[number - 1].head_start)
        return forward(request)

    def _delay(self, player: Player, request: Request, forward: Forward) -> Reply:
        seconds = self.random.choice([0.2, 0.5, 2, 6])
        if self.random.random() < 0.5:
            self._stall(player, seconds)
            return forward(request)
        reply = forward(request)
        self._stall(player, seconds)
        return reply

    def _stall(self, player: Player, seconds: float) -> None:
        seconds = min(seconds, player.delay_left)
        player.delay_left -= seconds
        self._sleep(seconds)

    def _judge(self, player: Player, result: ModuleResult) -> None:
        task, store, require = player.task, self.referee.store, self.referee.require
        others = [other for other in self.players if other is not player]
        if not task.provisions or any(other.task.removes(owner) for other in others for owner in task.marks):
            return
        [(name, declared)] = task.instances.items()
        if not result.failed:
            if any(other.task.replaces(owner) for other in others for owner in task.marks) and not task.replaces(
                mark(name)
            ):
                return
            findings = list(untrue(store, result["instance"])) or [
                *not_as_declared(store, declared, result["instance"])
            ]
            if self._was_overlooked(result):
                findings += shared_not_as_declared(store, task.arguments)
            self.referee.violations += (f"{name} was reported as up, but {finding}" for finding in findings)
        elif not player.mishap and not declared.get("prune"):
            has_rival = any(other.mishap and other.task.marks == task.marks for other in others)
            require(has_rival, f"the provision of {name} failed, with only other runs in its way: {result.msg}")

    def _was_overlooked(self, result: ModuleResult) -> bool:
        """Whether to hold the others to account for what is shared.

        A write to a server is the only sign that a run relies on it. That sign excuses a deletion if it came too late
        for the deleting run, which is when that run had no earlier write end after it.
        """
        writes = cast(list[Exchange], result.writes)
        sign = next((write.arrived for write in writes if write.path.startswith("/servers") and write.arrived), None)
        deletions = [
            entry.cause
            for entry in self.referee.store.ledger
            if entry.action == "delete" and isinstance(entry.cause, Exchange) and entry.cause not in writes
            if mark_on(entry.record) == SHARED or entry.cause.path.startswith("/security-group-rules")
            # A floating IP shares the fate of its port.
            if entry.kind != "floating_ip" or entry.record["port_id"]
        ]
        if sign is None or not deletions:
            return sign is not None
        return any(
            earlier.is_write and sign < (earlier.ended or 0) <= deletion.started
            for deletion in deletions
            for earlier in cast(list[Exchange], deletion.client.requests)
        )
