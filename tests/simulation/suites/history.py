"""A deployment's life as a list of steps. They are plain data, so a history replays without Hypothesis."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from tests.lab.api import ApiError, Record
from tests.simulation.referee.drift import RETIRED
from tests.simulation.referee.marks import mark, mark_on
from tests.simulation.referee.referee import FAILING_FLAVORS, Referee
from tests.simulation.referee.task import CLEANUP, INSTANCE, Task
from tests.support.modules import ModuleResult

from .aftermath import protected_names, tear_down
from .cases import Case
from .edits import EDITS, MORE_EDITS
from .faults import FAULTS
from .scenarios import BASE

# A fault, and the write that it strikes.
Mishap = Sequence[Any] | None
Step = Sequence[Any]


def prepare(referee: Referee) -> None:
    cloud = referee.cloud
    cloud.create_port(name="lent", description="lent")
    cloud.create_port(name="a-app")
    cloud.create_floating_ip()
    cloud.create("security_group", name="shop-other")
    cloud.create_volume("a-data")
    for name in ("base", "next"):
        cloud.create_image(name)
    huge = cloud.create("image", name="huge", disk_format="qcow2", container_format="bare")
    cloud.request("PUT", "glance", f"/images/{huge['id']}/file", b"")
    cloud.admin.create("flavor", name="diskless", ram=512, vcpus=1, disk=0)
    cloud.admin.create_network("other-pool", {"other-pool-v4": "198.19.0.0/16"}, **{"router:external": True})
    referee.store.quotas[cloud.project_id, "server_group_members"] = 1


class History:
    def __init__(self, referee: Referee) -> None:
        self.referee = referee
        self.approved: tuple[Record, ModuleResult] | None = None
        self.steps: list[Step] = []
        # Whether the last step of work did.
        self.succeeded = False

    def take(self, step: Step) -> None:
        self.steps.append(step)
        self.referee.simulation.note(f"step: {step[0]}")
        getattr(self, f"_{step[0]}")(*step[1:])

    def _run(self, arguments: Record, mishap: Mishap, module: str = INSTANCE) -> ModuleResult:
        if not mishap:
            return self.referee.predict_and_run(arguments, module)
        self.referee.proxy.on_write(mishap[1], FAULTS[mishap[0]])
        return self.referee.run(arguments, module)

    def _provision(self, declaration: Record, mishap: Mishap) -> None:
        referee, arguments = self.referee, BASE | declaration
        result = self._run(arguments, mishap)
        flavors = {instance["flavor"] for instance in Task(INSTANCE, arguments).instances.values()}
        if not result.failed:
            referee.require(not referee.succeed(arguments).writes, "a second run had something to write")
        elif not result.killed:
            is_explained = mishap or flavors & FAILING_FLAVORS or result.get("refused") or referee.store.edited_by_hand
            referee.require(is_explained, f"a run with nothing in its way failed: {result.msg}")
            referee.clean_up_as_the_role_does(arguments, result)

    def _work(self, arguments: Record, is_harmless: bool) -> None:
        referee, task = self.referee, Task(INSTANCE, arguments)
        result = referee.work(arguments)
        self.succeeded = not result.failed
        referee.require(self.succeeded or not is_harmless, f"a harmless run failed: {result.msg}")
        # Each run renews a lease.
        if self.succeeded and result.writes and not any("expires_in" in one for one in task.instances.values()):
            again = referee.run(arguments)
            referee.require(not again.failed and not again.writes, f"a second run failed or wrote: {again.msg}")

    def _boot(self, name: str) -> None:
        """Someone else's server."""
        self.referee.cloud.boot(name, [self.referee.cloud.create_port()])

    def _delete(self, name: str) -> None:
        """An instance's server, by hand."""
        replace(EDITS["delete_server"], fits=lambda server: mark_on(server) == mark(name)).apply(self.referee, "delete")
        self.referee.store.scheduler.settle()

    def _mend_networks(self) -> None:
        """`app` gets its name back, and its namesakes go if nothing is on them."""
        cloud, store = self.referee.cloud, self.referee.store
        first, *namesakes = (
            one for one in store.where("network") if one["name"] in {"app", f"app{RETIRED}", "shop-app"}
        )
        cloud.update("network", first["id"], name="app")
        for network in namesakes:
            with suppress(ApiError):
                cloud.delete("network", network["id"])

    def _teardown(self, selection: Record, mishap: Mishap) -> None:
        self._run({"deployment": "shop", "state": "absent"} | selection, mishap)

    def _cleanup(self, mishap: Mishap) -> None:
        self._run({"deployment": "shop", "min_age": 0}, mishap, CLEANUP)

    def _edit(self, name: str, choice: int) -> None:
        (EDITS | MORE_EDITS)[name].apply(self.referee, name, choice)
        self.referee.store.scheduler.settle()

    def _wait(self, seconds: int) -> None:
        self.referee.store.scheduler.suspend(seconds)

    def _approve(self, options: Record) -> None:
        arguments = ({"deployment": "shop"} if "state" in options else BASE) | options
        predicted = self.referee.predict(arguments)
        self.approved = None if predicted.failed else (arguments, predicted)

    def _apply(self) -> None:
        if self.approved:
            self.referee.run_approved(*self.approved)

    def _end(self) -> None:
        """A hand edit may rightly stand in the way of a teardown."""
        if self.referee.store.edited_by_hand:
            self._teardown({"prune": True, "unprotect": sorted({"a", "b", *protected_names(self.referee.store)})}, None)
        else:
            tear_down(self.referee)


def _play(steps: Sequence[Step], referee: Referee) -> None:
    history = History(referee)
    for step in steps:
        history.take(step)
        referee.stop_if_broken()


def case(name: str, steps: Sequence[Step]) -> Case:
    return Case(name, prepare, partial(_play, steps), "history")
