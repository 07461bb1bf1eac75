"""Starts runs, and gathers every way in which they break a promise."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from tests.lab.api import Record
from tests.simulation.harness.proxy import Exchange
from tests.simulation.harness.runner import Run
from tests.simulation.harness.simulation import Simulation
from tests.support import faults
from tests.support.messages import Client
from tests.support.modules import ModuleResult

from .addresses import Addresses
from .approval import unapproved
from .drift import drift, facts
from .losses import Losses, Memory
from .marks import is_alive, label, mark_on, picture
from .outcomes import Outcome, deletions_named
from .requests import Witness
from .task import CLEANUP, INSTANCE, Task

# Check mode cannot foresee what the scheduler or the hypervisor will do.
FAILING_FLAVORS = {"unschedulable", "spawn-fails"}
# No case comes near these, so a run that reaches one is going round in circles.
MOST_WRITES, MOST_REQUESTS = 150, 5000


class Broken(Exception):
    """Ends a case: once a promise is broken, what follows proves nothing."""


@dataclass
class Watched:
    run: Run
    task: Task
    witness: Witness
    before: dict[str, Record]
    running: set[str]
    # Changes when anyone else acts on the project. None if someone was doing so at the start.
    others: tuple[int, int] | None
    objections: list[tuple[Exchange, str]] = field(default_factory=list)


def outline(result: ModuleResult) -> set[tuple[str, str, str]]:
    """What check mode and the run have to agree on."""
    items = result.get("actions") or [{**item, "action": "delete"} for item in result.get("deleted", ())]
    return {(item["action"], item["kind"], item["name"]) for item in items if item.get("reason") != "rollback"}


def false_predictions(predicted: ModuleResult, real: ModuleResult) -> Iterator[str]:
    if predicted.failed != real.failed:
        yield f"promise 6: only {'the run' if real.failed else 'check mode'} failed: {predicted.msg or real.msg}"
    elif unforeseen := outline(real) - outline(predicted):
        yield f"promise 6: check mode did not foresee {sorted(unforeseen)}"
    # A run that fails as foreseen may stop before the end of its plan.
    elif not real.failed and (outline(real), real.changed) != (outline(predicted), predicted.changed):
        yield f"promise 6: the run did not carry out {sorted(outline(predicted) - outline(real))}"


class Referee:
    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.store, self.proxy = simulation, simulation.store, simulation.proxy
        self.cloud, self.random = simulation.cloud, simulation.random
        self.violations: list[str] = []
        self._addresses = Addresses(self.store)
        self._memory = Memory()
        self._watched: dict[Client, Watched] = {}
        self.proxy.watchers.append(self._watch)

    def require(self, condition: object, otherwise: str) -> None:
        if not condition:
            self.violations.append(otherwise)

    def stop_if_broken(self) -> None:
        if self.violations:
            raise Broken

    def start(self, arguments: Mapping[str, Any], module: str = INSTANCE, *, check_mode: bool = False) -> Run:
        task, is_quiet = Task(module, arguments), self.store.scheduler.is_idle
        run = self.simulation.run_module.start(module, arguments, check_mode=check_mode)
        if not check_mode:
            self._addresses.expect(task)
            witness = Witness(self.store, task, cast(list[Exchange], run.client.requests))
            running = {mark_on(server) for _, server in self.store.all("server") if is_alive(server)}
            others = self._others() if is_quiet else None
            self._watched[run.client] = Watched(run, task, witness, picture(self.store), running, others)
        return run

    def judge(self, run: Run, *, settle: bool = True) -> ModuleResult:
        result, watched = run.wait(), self._watched[run.client]
        outcome = Outcome(self.store, watched.task, result, watched.before, watched.running)
        is_alone = watched.others == self._others()
        if settle and result.failed:
            self.store.scheduler.settle()  # what it had asked for may yet undo its rollback
        if not result.killed:
            self.violations += outcome.in_any_company()
            if is_alone:
                self.violations += outcome.alone(tampered=bool(self.store.edited_by_hand))
        if is_alone and watched.task.provisions and not result.failed and watched.task.arguments.get("wait", True):
            for reported in result["instances"]:
                self.violations += self._addresses.moved(watched.task, reported)
        self.violations[:0] = [text for request, text in watched.objections if (request.cloud_status or 500) < 300]
        if settle:
            self.store.scheduler.settle()
        return result

    def run(self, arguments: Mapping[str, Any], module: str = INSTANCE, *, settle: bool = True) -> ModuleResult:
        """The proxy's rules last for this one run."""
        result = self.judge(self.start(arguments, module), settle=settle)
        self.proxy.clear()
        self.stop_if_broken()
        return result

    def succeed(self, arguments: Mapping[str, Any], module: str = INSTANCE) -> ModuleResult:
        result = self.run(arguments, module)
        self.require(not result.failed, f"a run with nothing in its way failed: {result.msg}")
        self.stop_if_broken()
        return result

    def predict(self, arguments: Mapping[str, Any], module: str = INSTANCE) -> ModuleResult:
        result = self.start(arguments, module, check_mode=True).wait()
        self.require(not result.writes, "promise 6: check mode has written")
        return result

    def predict_and_run(self, arguments: Mapping[str, Any], module: str = INSTANCE) -> ModuleResult:
        self.store.scheduler.settle()
        predicted, before = self.predict(arguments, module), picture(self.store)
        real = self.run(arguments, module)
        if not any(one.get("flavor") in FAILING_FLAVORS for one in Task(module, arguments).instances.values()):
            self.violations += false_predictions(predicted, real)
        planned = deletions_named(predicted)
        for key in sorted(before.keys() - picture(self.store).keys()):
            self.require(planned.get(key), f"promise 7: {label('resource', before[key])} went without a planned reason")
        self.stop_if_broken()
        return real

    def work(self, arguments: Mapping[str, Any]) -> ModuleResult:
        """A run that nothing disturbs: it loses only what it was asked to, and either does all or writes nothing."""
        task, requests = Task(INSTANCE, arguments), cast(list[Exchange], self.proxy.requests)
        losses = Losses(self.store, requests, self._memory, task)
        with suppress(Broken):
            self.predict_and_run(arguments)
        result = self.simulation.run_module.runs[-1].wait()
        if not result.killed:
            self.violations[:0] = losses.unasked(result)
        if result.failed and result.writes and not result.killed:
            lost = ", ".join(label(*one) for one in losses.lost(result))
            # A teardown removes all that it can, and a hand edit may hold the rest.
            is_excused = self.store.edited_by_hand and (task.tears_down or not lost)
            self.require(
                is_excused, f"the run failed after its first write, and lost {lost or 'nothing'}: {result.msg}"
            )
        elif not result.failed:
            self.violations += losses.unmentioned(result)
            for reported in result["instances"] if task.provisions and arguments.get("on_drift") != "warn" else ():
                actual = facts(self.store, requests, self.store.tables["server"][reported["id"]])
                for option in drift(actual, task.instances[reported["name"]]):
                    self.violations.append(f"the run succeeded, and {reported['name']} has {option} {actual[option]!r}")
        self.stop_if_broken()
        self._memory.hear(self.store, task, result)
        return result

    def run_approved(self, arguments: Mapping[str, Any], approved: ModuleResult) -> ModuleResult:
        """`approved` is what check mode returned, however long ago."""
        run = self.start({**arguments, "approved_plan": approved["plan"]})
        result = self.judge(run)
        self.proxy.clear()
        self.violations += unapproved(self.store, self._watched[run.client].before, result, approved["actions"])
        self.stop_if_broken()
        return result

    def clean_up_as_the_role_does(self, arguments: Mapping[str, Any], failed: ModuleResult) -> None:
        """The `always:` section after a failed provision, with the module's result as its only knowledge."""
        if failed.get("refused"):
            return
        old = next(watched.before for watched in self._watched.values() if watched.run.result is failed)
        sweep = {"deployment": "shop", "instances": list(Task(INSTANCE, arguments).instances), "min_age": "1m"}
        swept = self.run({**sweep, "wait_for_age": True, "exclude": failed.get("spared", [])}, CLEANUP)
        for item in swept.get("deleted", ()):
            is_old_address = item["kind"] == "floating_ip" and item["id"] in old
            self.require(not is_old_address, f"promise 3: the cleanup after a failure released {item['name']}")
        self.stop_if_broken()

    def _others(self) -> tuple[int, int]:
        return len(self.simulation.run_module.runs), self.store.hand_writes

    def _watch(self, request: Exchange) -> None:
        sent = request.client.requests
        if len(sent) > MOST_REQUESTS or (request.is_write and sum(one.is_write for one in sent) > MOST_WRITES):
            self.violations.append(f"the run does not end: it has sent {len(sent)} requests")
            faults.send_signal(request, signal.SIGKILL)
        if request.is_write and (watched := self._watched.get(request.client)):
            watched.objections += ((request, text) for text in watched.witness.objections(request))
