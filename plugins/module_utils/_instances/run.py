"""Carries out the plans for one mark, and remembers enough to take its work back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from .._budget import pause
from .._cloud.client import Cloud
from .._cloud.records import Port, Resource, Server
from .._errors import CloudError, Conflict, NoAnswer, NotFound, PortkeeperError
from .._marks import Mark
from .._removal import Outcome, Removal
from .observe import Observation
from .plan import RIVAL_SECONDS, Change, Plan

R = TypeVar("R", bound=Resource)

SETBACKS = 3
ELECTION_ROUNDS = 6


class Rival(Exception):
    """Another run got there at the same time, and this one has stepped back."""


class Run:
    def __init__(
        self, cloud: Cloud, mark: Mark, idle: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self.cloud, self.mark = cloud, mark
        # Entered while waiting, so that other instances can have their turn.
        self.idle = idle
        # By symbol: what the plan found, and what its steps have made or changed since.
        self.resources: dict[str, Resource] = {}
        self.observation = Observation()
        self.server_id = ""
        self.changes: list[Change] = []
        self.made: dict[str, Resource] = {}
        # Registered before the write that each takes back, whose reply may be lost. So each must be repeatable.
        self.undo: list[Callable[[], object]] = []
        self._unanswered: set[type[Resource]] = set()
        self._maybe_made: set[str] = set()

    def converge(self, plan: Plan, replan: Callable[[Run], Plan]) -> None:
        """Whatever surprises a step, the answer is to look again. So no create is repeated without a look."""
        setbacks = 0
        while True:
            self._claim(plan.observation)
            if plan.error:
                raise PortkeeperError(plan.error)
            self.observation, self.resources = plan.observation, dict(plan.existing)
            self.server_id = plan.server.id if plan.server else ""
            try:
                if not plan.waits_for:
                    self._apply(plan)
                    return
            except Rival:
                pass
            except (Conflict, NotFound, NoAnswer):
                setbacks += 1
                if setbacks == SETBACKS:
                    raise
            with self.idle():
                self._wait(plan)
            plan = replan(self)

    def _apply(self, plan: Plan) -> None:
        for step in plan.steps:
            try:
                step.apply(self)
            except PortkeeperError as error:
                error.args = (f"{step.subject}: {error}",)
                raise
            self.changes += step.changes

    def _wait(self, plan: Plan) -> None:
        doing = f"waiting for {plan.waits_for}" if plan.waits_for else "waiting to try again"
        server = plan.server
        if plan.waits_for and server and server.busy:
            for listed in self.cloud.nova.poll(self.mark).listings(doing):
                if server.id not in listed or not listed[server.id].busy:
                    return
        # At random, so that rivals do not come back together.
        pause(random.uniform(0.2, 2.5), doing)

    def get(self, kind: type[R], reference: str) -> R:
        found = self.resources.get(reference) or self.observation.get(kind, reference)
        if not isinstance(found, kind):
            raise NotFound(f"{reference} no longer exists")
        return found

    def id_of(self, reference: str) -> str:
        return self.resources[reference].id if reference in self.resources else reference

    @contextmanager
    def creating(self, kind: type[Resource]) -> Iterator[None]:
        try:
            yield
        except NoAnswer:
            self._unanswered.add(kind)
            raise

    def record(self, reference: str, resource: R) -> R:
        self.resources[reference] = self.made[resource.id] = resource
        return resource

    def elect(self, mine: Resource, twins: Callable[[], Sequence[Resource]]) -> None:
        """Return once `mine` is the only one of its name. Otherwise withdraw it.

        The oldest waits for the others to withdraw. If one does not, it never saw us and may be in use already.
        """
        for _ in range(ELECTION_ROUNDS):
            rivals = [
                twin for twin in twins() if twin.id != mine.id and (twin.mark, twin.name) == (mine.mark, mine.name)
            ]
            if not rivals:
                return
            if any((rival.created, rival.id) < (mine.created, mine.id) for rival in rivals):
                break
            pause(0.5, "waiting for another run to withdraw")
        self.withdraw([mine])

    def withdraw(self, resources: Sequence[Resource]) -> None:
        for resource in Removal(self.cloud, [resources]).run().removed:
            del self.made[resource.id]
        raise Rival

    def remove(self, resources: Sequence[Resource]) -> None:
        with self.idle():
            outcome = self._delete(resources)
        for resource in outcome.removed:
            self.made.pop(resource.id, None)
        if remains := outcome.remains():
            self.changes += map(Change.deletion, outcome.removed)
            raise CloudError("; ".join(remains))

    def _delete(self, resources: Sequence[Resource]) -> Outcome:
        serving = [port.id for port in self.resources.values() if isinstance(port, Port)]
        return Removal(self.cloud, [resources], serving=serving).run()

    @property
    def made_server(self) -> bool:
        return any(isinstance(resource, Server) for resource in self.made.values())

    def commit(self) -> None:
        """A running server is about to lose something for good, so its replacements must stay whatever happens."""
        if not self.made_server:
            self.made.clear()
            self.undo.clear()

    def _claim(self, observation: Observation) -> None:
        """Find what a create made although its reply was lost."""
        for resource in observation.everything(self.mark) if self._unanswered else ():
            is_new = resource.id not in self.made and not self.observation.get(Resource, resource.id)
            if is_new and type(resource) in self._unanswered:
                # An instance's ports may equally be a rival's, who is about to boot from them.
                if isinstance(resource, Port) and self.mark.instance:
                    self._maybe_made.add(resource.id)
                else:
                    self.made[resource.id] = resource
                    self.changes.append(Change("create", resource.kind, resource.name, resource.id, after={}))
        self._unanswered.clear()

    def roll_back(self, look: Callable[[], Observation], *, keep_server: bool = False) -> list[str]:
        """Take back this run's work, and return what could not be."""
        remains = []
        try:
            self._claim_the_unanswered(look)
        except PortkeeperError as error:
            remains.append(f"what an unanswered request made could not be looked for: {error}")
        if keep_server and self.made_server:
            return remains
        while self.undo:
            try:
                self.undo.pop()()
            except NotFound:
                continue
            except PortkeeperError as error:
                remains.append(f"a change could not be undone: {error}")
        outcome = self._delete(list(self.made.values()))
        self.changes += map(Change.deletion, outcome.removed)
        self.made.clear()
        return remains + outcome.remains()

    def _claim_the_unanswered(self, look: Callable[[], Observation]) -> None:
        while self._unanswered or self._maybe_made:
            observation = look()
            self._claim(observation)
            self._maybe_made -= observation.port_ids_of(observation.marked(self.mark, Server), self.mark)
            ports = [port for port in observation.marked(self.mark, Port) if port.id in self._maybe_made]
            young_for = max((port.created + RIVAL_SECONDS - observation.now for port in ports), default=0)
            if young_for > 0:
                pause(young_for + 1, "waiting to see whose the ports of an unanswered request are")
            else:
                self.made |= {port.id: port for port in ports}
                self._maybe_made.clear()
