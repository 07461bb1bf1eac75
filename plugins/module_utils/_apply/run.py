"""Carries out the plans for one mark, and remembers enough to take its work back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from .._base.budget import pause
from .._base.errors import CloudError, Conflict, NoAnswer, NotFound, PortkeeperError
from .._cloud.client import Cloud
from .._cloud.transport import noting_writes
from .._kinds.registry import KINDS
from .._model.doomed import Doomed, MadeByThisRun
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.observation import Observation
from .._model.outcome import Outcome
from .._model.plan import RIVAL_SECONDS, Change, Plan
from .._model.records import Json, Port, Resource, Server
from .._removal.removal import Removal
from .gate import Gate
from .pending import Pending, Rival
from .queues import Queues

R = TypeVar("R", bound=Resource)

SETBACKS = 3
RIVALS = 20
ELECTION_ROUNDS = 6


class Run:
    def __init__(
        self,
        cloud: Cloud,
        mark: Mark,
        run_id: str = "",
        idle: Callable[[], AbstractContextManager[None]] = nullcontext,
        queues: Queues | None = None,
    ) -> None:
        self.cloud, self.mark, self.queues = cloud, mark, queues or Queues()
        # Holds this run's place in the queues.
        self.turn = ExitStack()
        self.pending = Pending(cloud.nova, run_id)
        # Ends the run's right to roll back. A step leaves it here, for when nothing can call for a rollback any more.
        self.confirmation: Callable[[Run], object] | None = None
        # Entered while waiting, so that other instances can have their turn.
        self.idle = idle
        # By symbol: what the plan found, and what its steps have made or changed since.
        self.resources: dict[str, Resource] = {}
        self.observation = Observation()
        self.server_id = ""
        self.changes: list[Change] = []
        self.made: dict[str, Resource] = {}
        self.deleted: set[str] = set()
        # Registered before the write that each takes back, whose reply may be lost. So each must be repeatable.
        # One that leaves its change in place returns False.
        self.undo: list[Callable[[], object]] = []
        # Raises once others may rely on this run's work. A rollback asks before each of its writes.
        self.may_take_back: Callable[[], None] = lambda: None
        self.has_settled = False
        self._all_was_undone = True
        self._unanswered: set[type[Resource]] = set()
        # The kinds of which a create went unanswered, and has not been seen to land.
        self.may_yet_appear: set[type[Resource]] = set()
        self._maybe_made: set[str] = set()
        # What a step that failed may have done.
        self._unsure: list[Change] = []

    def converge(
        self, plan: Plan, replan: Callable[[Run], Plan], perform: Callable[[tuple[Any, ...], Run], None], gate: Gate
    ) -> None:
        """Whatever surprises a step, the answer is to look again. So no create is repeated without a look."""
        setbacks = rivals = 0
        while True:
            self._claim(plan.observation)
            if plan.error:
                raise PortkeeperError(plan.error)
            self.observation, self.resources = plan.observation, dict(plan.existing)
            self.server_id, self.confirmation = plan.server.id if plan.server else "", None
            try:
                if not plan.waits_for:
                    gate.admit(self.mark.instance, plan.changes, self.own_ids)
                    with self.turn:
                        for step in plan.steps:
                            gate.check_open()
                            self._attempt(step.subject, partial(perform, step.operation), step.changes)
                    return
            except Rival:
                rivals += 1
                if rivals == RIVALS:
                    raise PortkeeperError(f"it gave way to another run {RIVALS} times, and did not settle") from None
            except (Conflict, NotFound, NoAnswer):
                setbacks += 1
                if setbacks == SETBACKS:
                    raise
            with self.idle():
                self._wait(plan)
            plan = replan(self)

    def _attempt(self, subject: str, work: Callable[[Run], object], planned: Sequence[Change] = ()) -> None:
        undone_so_far = len(self.undo)
        changes = [change for change in planned if change not in self._unsure]
        with noting_writes() as written:
            try:
                work(self)
            except PortkeeperError as error:
                error.args = (f"{subject}: {error}",)
                # Creations and deletions are accounted for one by one.
                changes = [change for change in changes if written and change.action not in {"create", "delete"}]
                self._unsure += changes
                self.changes += changes
                if not written:
                    del self.undo[undone_so_far:]
                raise
            finally:
                if len(self.undo) > undone_so_far:
                    self.undo.insert(undone_so_far, partial(self._note_undone, changes))
        # Another run may have finished it meanwhile.
        self.changes += [change for change in changes if written or change.after != {"finished": True}]

    def _note_undone(self, changes: Sequence[Change]) -> None:
        """It lies beneath a step's undo, and so runs after it."""
        if self._all_was_undone:
            self.changes = [replace(c, reason=MadeByThisRun.reason) if c in changes else c for c in self.changes]
        self._all_was_undone = True

    def confirm(self) -> None:
        if self.confirmation:
            self._attempt("server", self.confirmation)
            self.confirmation, self.pending.server_id = None, ""
            self.made.clear()
            self.undo.clear()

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
            self.may_yet_appear.add(kind)
            raise

    def record(self, reference: str, resource: R) -> R:
        self.resources[reference] = self.made[resource.id] = resource
        return resource

    def create(self, kind: type[Resource], reference: str, body: Json) -> None:
        try:
            with self.creating(kind):
                made = self.record(reference, KINDS[kind].create(self.cloud, body))
        except CloudError as error:
            # A key pair's name, a subnet's range and a gateway's address can be had only once.
            if error.status in {400, 409} and any(
                not self.observation.get(kind, r.id) for r in self._twins(kind, body["name"])
            ):
                raise Rival from None
            raise
        self.elect(made)

    def _twins(self, kind: type[Resource], name: str) -> list[Resource]:
        return [twin for twin in KINDS[kind].possible_twins(self.cloud, name, self.mark) if twin.mark == self.mark]

    def relabel(self, reference: str, labels: Labels, *, lasting: bool = False) -> None:
        before = self.get(Resource, reference)
        kind = KINDS[type(before)]
        if not lasting and before.id not in self.made:
            self.undo.append(partial(kind.relabel, self.cloud, before, labels.inverse(before)))
        after = kind.relabel(self.cloud, before, labels)
        self.resources |= {key: after for key, known in self.resources.items() if known.id == after.id}

    def elect(self, mine: Resource) -> None:
        """Return once `mine` is the only one of its name. Otherwise withdraw it.

        The oldest waits for the others to withdraw. If one does not, it never saw us and may be in use already.
        """
        for _ in range(ELECTION_ROUNDS):
            rivals = [twin for twin in self._twins(type(mine), mine.name) if twin.id != mine.id]
            if not rivals:
                return
            if any((rival.created, rival.id) < (mine.created, mine.id) for rival in rivals):
                break
            pause(0.5, "waiting for another run to withdraw")
        self.withdraw([mine])

    def withdraw(self, resources: Sequence[Resource]) -> None:
        self._delete(self._as_own_work(resources))
        raise Rival

    def remove(self, doomed: Sequence[Doomed], held: type[CloudError] = CloudError) -> None:
        """`held` is raised if nothing failed, and yet something stays."""
        with self.idle():
            outcome = self._delete(doomed)
        if remains := outcome.remains():
            self.changes += map(Change.deletion, outcome.removed)
            raise (CloudError if outcome.failed else held)("; ".join(remains))

    def remove_own(self, resource: Resource) -> None:
        self.remove(self._as_own_work([resource]))

    def _as_own_work(self, resources: Iterable[Resource]) -> list[Doomed]:
        # A port that this run made and that stays may be another run's by now, and its address with it.
        ports = (*self.resources.values(), *self.observation.all(Port))
        serving = {port.id for port in ports if isinstance(port, Port) and port.id not in self.made}
        why = MadeByThisRun(pending=self.pending.name, serving=serving)
        return [Doomed(resource, why) for resource in resources]

    def _delete(self, doomed: Sequence[Doomed]) -> Outcome:
        outcome = Removal(self.cloud, [doomed], admit=lambda _: self.may_take_back()).run()
        for gone in outcome.removed:
            self.made.pop(gone.resource.id, None)
            self.deleted.add(gone.resource.id)
            if gone.resource.id == self.pending.server_id:
                self.pending.server_id = ""
        return outcome

    @property
    def own_ids(self) -> set[str]:
        """What is this run's to take back."""
        return {*self.made, *self._maybe_made}

    @property
    def made_server(self) -> bool:
        return any(isinstance(resource, Server) for resource in self.made.values())

    def commit(self) -> None:
        """A running server is about to lose something for good, so its replacements must stay whatever happens."""
        if not self.made_server:
            self.made.clear()
            self.undo.clear()

    def settle(self) -> None:
        """All that has been done stays, a new server too."""
        self.confirm()
        self.made.clear()
        self.undo.clear()
        self._maybe_made.clear()
        self.has_settled = True

    def _claim(self, observation: Observation) -> None:
        """Find what a create made although its reply was lost."""
        for resource in observation.everything(self.mark) if self._unanswered else ():
            is_new = resource.id not in self.made and not self.observation.get(Resource, resource.id)
            if is_new and type(resource) in self._unanswered:
                self.may_yet_appear.discard(type(resource))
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
        try:
            with self.pending.rollback() if self.made or self.undo else nullcontext() as taken:
                if taken:
                    return [*remains, f"{taken} has been taken over by another run, so all that it has stays"]
                remains += self._take_back()
                if not remains:
                    self.pending.give_up()
        except PortkeeperError as error:
            remains += [f"{resource}: {error}" for resource in self.made.values()] or [f"a change: {error}"]
        return remains

    def _take_back(self) -> list[str]:
        remains = []
        while self.undo:
            self.may_take_back()
            try:
                if self.undo.pop()() is False:
                    self._all_was_undone = False
            except NotFound:
                continue
            except PortkeeperError as error:
                self._all_was_undone = False
                remains.append(f"a change could not be undone: {error}")
        # A managed port goes before its floating IP. Its revision tells of a new user, and the address's does not.
        first = [port for port in self.made.values() if isinstance(port, Port) and not self.mark.instance]
        for resources in (first, [resource for resource in self.made.values() if resource not in first]):
            outcome = self._delete(self._as_own_work(resources))
            self.changes += map(Change.deletion, outcome.removed)
            remains += outcome.remains()
        return remains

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
