"""Carries out the plans for one mark, and remembers enough to take its work back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from .._base.budget import pause
from .._base.errors import CloudError, Conflict, NoAnswer, NotFound, PortkeeperError
from .._cloud.client import Cloud
from .._cloud.transport import noting_writes, writes_so_far
from .._model.deletion import Deletion, DeletionResult, MadeByThisRun
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.plan import Change, Plan, Step
from .._model.resource import Json, R, Resource
from .._model.state import CloudState
from .deleter import Deleter
from .gate import Gate
from .kind import kind_of, naming_kinds

SETBACKS = 3
RIVALS = 20
ELECTION_ROUNDS = 6


class Rival(Exception):
    """Another run got there at the same time, and this one has stepped back."""


class Run:
    """Knows no kind. An operation registers its undo here, and records what it makes."""

    def __init__(
        self, cloud: Cloud, mark: Mark, idle: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self.cloud, self.mark = cloud, mark
        # Entered while waiting, so that other instances can have their turn.
        self.idle = idle
        # By symbol: what the plan found, and what its steps have made or changed since.
        self.resources: dict[str, Resource] = {}
        self.state = CloudState()
        self.changes: list[Change] = []
        self.made: dict[str, Resource] = {}
        self.deleted: set[str] = set()
        # Registered before the write that each takes back, whose reply may be lost. So each must be repeatable.
        # One that leaves its change in place returns False.
        self.undo: list[Callable[[], object]] = []
        # The same, for what a rollback does last, whatever stays.
        self.mending: list[Callable[[], object]] = []
        # By subject, the waits that no later step needs. They come after all other runs' work.
        self.awaited: dict[str, Callable[[], object]] = {}
        # Raises once others may rely on this run's work. A rollback asks before each of its writes.
        self.may_take_back: Callable[[], None] = lambda: None
        self.has_settled = False
        self._all_was_undone = True
        self._unanswered: set[type[Resource]] = set()
        # The kinds that name an address, of which this run may have made one.
        self._naming: set[type[Resource]] = set()
        # The kinds of which a create went unanswered, and has not been seen to land.
        self.may_yet_appear: set[type[Resource]] = set()
        # What a step that failed may have done.
        self._unsure: list[Change] = []

    def converge(self, plan: Plan, replan: Callable[[], Plan], gate: Gate) -> None:
        """Whatever surprises a step, the answer is to look again. So no create is repeated without a look."""
        setbacks = rivals = 0
        while True:
            self._claim(plan.state)
            if plan.error:
                raise PortkeeperError(plan.error)
            self._begin(plan)
            try:
                if not plan.waits_for:
                    gate.admit(self.mark.instance, plan.changes, self.own_ids)
                    self._carry_out(plan, gate)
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
                self._wait(plan, f"waiting for {plan.waits_for}" if plan.waits_for else "waiting to try again")
            plan = replan()

    def _begin(self, plan: Plan) -> None:
        self.state, self.resources = plan.state, dict(plan.existing)

    def _carry_out(self, plan: Plan, gate: Gate) -> None:
        for step in self._in_order(plan):
            gate.check_open()
            self._attempt(step.subject, partial(step.operation.apply, self), step.changes)

    def _in_order(self, plan: Plan) -> Iterator[Step]:
        """Each step is asked for once the last is done."""
        yield from plan.steps

    def _attempt(self, subject: str, work: Callable[[], object], planned: Sequence[Change] = ()) -> None:
        undone_so_far = len(self.undo)
        changes = [change for change in planned if change not in self._unsure]
        with noting_writes() as written:
            try:
                work()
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

    def await_the_rest(self) -> None:
        for subject, wait in self.awaited.items():
            self._attempt(subject, wait)

    def _wait(self, plan: Plan, doing: str) -> None:
        # At random, so that rivals do not come back together.
        pause(random.uniform(0.2, 2.5), doing)

    def get(self, kind: type[R], reference: str) -> R:
        found = self.resources.get(reference) or self.state.get(kind, reference)
        if not isinstance(found, kind):
            raise NotFound(f"{reference} no longer exists")
        return found

    def id_of(self, reference: str) -> str:
        return self.resources[reference].id if reference in self.resources else reference

    @contextmanager
    def creating(self, kind: type[Resource]) -> Iterator[None]:
        """The block may go on to wait, and so fail once it has made something."""
        earlier = len(writes_so_far())
        self._naming.update([kind] if kind_of(kind).names_addresses else [])
        try:
            yield
        except NoAnswer:
            self._unanswered.add(kind)
            self.may_yet_appear.add(kind)
            raise
        except PortkeeperError:
            self._unanswered.update([kind] if kind_of(kind).remote and len(writes_so_far()) > earlier else [])
            raise

    def record(self, reference: str, resource: R) -> R:
        self.resources[reference] = self.made[resource.id] = resource
        return resource

    def create(self, kind: type[Resource], reference: str, body: Json) -> None:
        try:
            with self.creating(kind):
                made = self.record(reference, kind_of(kind).create(self.cloud, body))
        except CloudError as error:
            # Some names, ranges and addresses can be had only once.
            if error.status in {400, 409} and any(
                not self.state.get(kind, r.id) for r in self._twins(kind, body["name"])
            ):
                raise Rival from None
            raise
        if not kind_of(kind).has_unique_names:
            self.elect(made)

    def _twins(self, kind: type[Resource], name: str) -> list[Resource]:
        return [twin for twin in kind_of(kind).possible_twins(self.cloud, name, self.mark) if twin.mark == self.mark]

    def relabel(self, reference: str, labels: Labels, *, lasting: bool = False) -> None:
        before = self.get(Resource, reference)
        kind = kind_of(type(before))
        if not lasting and before.id not in self.made:
            self.undo.append(partial(kind.relabel, self.cloud, before, labels.inverse(before)))
        after = kind.relabel(self.cloud, before, labels)
        self.resources |= {key: after for key, known in self.resources.items() if known.id == after.id}
        if after.id in self.made:
            self.made[after.id] = after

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

    def remove(self, deletions: Sequence[Deletion], blocked: type[CloudError] = CloudError) -> None:
        """`blocked` is raised if nothing failed, and yet something stays."""
        with self.idle():
            outcome = self._delete(deletions)
        if remains := outcome.remains():
            self.changes += map(Change.deletion, outcome.removed)
            raise (CloudError if outcome.failed else blocked)("; ".join(remains))

    def remove_own(self, resource: Resource) -> None:
        self.remove(self._as_own_work([resource]))

    def _as_own_work(self, resources: Iterable[Resource]) -> list[Deletion]:
        return [Deletion(resource, MadeByThisRun()) for resource in resources]

    def _delete(self, deletions: Sequence[Deletion]) -> DeletionResult:
        naming = self.state.derived(naming_kinds) | self._naming
        outcome = Deleter(self.cloud, [deletions], admit=lambda _: self.may_take_back(), naming=naming).run()
        for gone in outcome.removed:
            self.made.pop(gone.resource.id, None)
            self.deleted.add(gone.resource.id)
        return outcome

    @property
    def own_ids(self) -> set[str]:
        """What is this run's to take back."""
        return set(self.made)

    def commit(self) -> None:
        """Something is about to go for good, so what replaces it must stay whatever happens."""
        self.made.clear()
        self.undo.clear()

    def settle(self) -> None:
        """All that has been done stays."""
        Run.commit(self)
        self.has_settled = True

    def _claim(self, state: CloudState) -> None:
        """Find what a create made although its reply was lost."""
        for resource in state.everything(self.mark) if self._unanswered else ():
            is_new = resource.id not in self.made and not self.state.get(Resource, resource.id)
            if is_new and type(resource) in self._unanswered:
                self.may_yet_appear.discard(type(resource))
                self._claim_one(resource)
        self._unanswered.clear()

    def _claim_one(self, resource: Resource) -> None:
        self.made[resource.id] = resource
        self.changes.append(Change("create", resource.kind, resource.name, resource.id, after={}))

    def roll_back(self, look: Callable[[], CloudState]) -> list[str]:
        """Take back this run's work, and return what could not be."""
        remains = []
        try:
            self._claim_the_unanswered(look)
        except PortkeeperError as error:
            remains.append(f"what an unanswered request made could not be looked for: {error}")
        try:
            self._take_back(remains)
        except PortkeeperError as error:
            remains += [f"{resource}: {error}" for resource in self.made.values()] or [f"a change: {error}"]
        for mend in self.mending:
            try:
                mend()
            except PortkeeperError as error:
                remains.append(f"a change could not be undone: {error}")
        return remains

    def _take_back(self, remains: list[str]) -> None:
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
        for resources in self._made_in_rounds():
            outcome = self._delete(self._as_own_work(resources))
            self.changes += map(Change.deletion, outcome.removed)
            remains += outcome.remains()

    def _made_in_rounds(self) -> Iterator[list[Resource]]:
        """What a rollback deletes. Each round ends before the next begins."""
        yield list(self.made.values())

    def _claim_the_unanswered(self, look: Callable[[], CloudState]) -> None:
        if self._unanswered:
            self._claim(look())
