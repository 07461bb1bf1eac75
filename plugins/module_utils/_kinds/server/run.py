"""A run that may have a server: its claim on that, and its turns at what the cloud cannot give to two at once."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext

from ..._base.budget import pause
from ..._base.errors import PortkeeperError
from ..._cloud.client import Cloud
from ..._engine.gate import Gate
from ..._engine.kind import kind_of
from ..._engine.run import Run
from ..._model.deletion import Deletion, DeletionResult, MadeByThisRun
from ..._model.marks import Mark
from ..._model.plan import RIVAL_SECONDS, Plan, Step
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..port.record import Port
from .lookups import port_ids_of
from .pending import Pending
from .placement import GroupQueue, Idle
from .record import Server


class Queues:
    """One for each server group and each multiattach volume, by its ID."""

    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = {}
        self.groups: dict[str, GroupQueue] = {}

    @contextmanager
    def turn(self, keys: Iterable[str], idle: Idle) -> Iterator[None]:
        with ExitStack() as held:
            for key in sorted(set(keys)):
                with idle():
                    held.enter_context(self._locks.setdefault(key, threading.Lock()))
            yield


class SharedWork:
    """The making of what the deployment shares, which the request for a new server need not wait for."""

    def __init__(self, has_failed: Callable[[], bool]) -> None:
        self._has_failed, self._ended = has_failed, threading.Event()

    @property
    def is_whole(self) -> bool:
        return self._ended.is_set() and not self._has_failed()

    def end(self) -> None:
        self._ended.set()

    def wait(self, idle: Idle) -> None:
        if not self._ended.is_set():
            with idle():
                self._ended.wait()
        if self._has_failed():
            raise PortkeeperError("what the deployment shares could not be made")


class ServerRun(Run):
    """The run of an instance, or of what instances share."""

    def __init__(
        self,
        cloud: Cloud,
        mark: Mark,
        run_id: str,
        idle: Idle,
        queues: Queues,
        shared: SharedWork,
        *,
        keeps_server: bool,
    ) -> None:
        """With `keeps_server`, a rollback leaves a server that this run has made, and all that it has."""
        super().__init__(cloud, mark, idle)
        self.queues, self.shared, self._keeps_server = queues, shared, keeps_server
        # Holds this run's place in the queues.
        self.turn = ExitStack()
        self.group: GroupQueue | None = None
        self.has_group_turn = False
        self.server_id = ""
        self._drain_time = 0.0
        self.pending = Pending(cloud.nova, run_id)
        # Ends the run's right to roll back. A step leaves it here, for when nothing can call for a rollback any more.
        self.confirmation: Callable[[], None] | None = None
        self._maybe_made: set[str] = set()

    @property
    def made_server(self) -> bool:
        return any(isinstance(resource, Server) for resource in self.made.values())

    @property
    def own_ids(self) -> set[str]:
        return super().own_ids | self._maybe_made

    def confirm(self) -> None:
        if self.confirmation:
            self._attempt("server", self.confirmation)
            self.confirmation, self.pending.server_id = None, ""
            super().commit()

    def commit(self) -> None:
        """A new server can still be taken back whole."""
        if not self.made_server:
            super().commit()

    def settle(self) -> None:
        self.confirm()
        self._maybe_made.clear()
        super().settle()

    def _begin(self, plan: Plan) -> None:
        super()._begin(plan)
        server = _server_of(plan)
        self._drain_time = plan.drain_time if isinstance(plan, Draft) else 0
        self.server_id, self.confirmation = server.id if server else "", None

    def _carry_out(self, plan: Plan, gate: Gate) -> None:
        with self.turn:
            super()._carry_out(plan, gate)

    def _in_order(self, plan: Plan) -> Iterator[Step]:
        """A member that has yet to wait for its turn makes its floating IPs meanwhile.

        On a port that has a server, each would make Nova read all of that server's networks again.
        """
        addressing = plan.addressing if isinstance(plan, Draft) else []
        steps = deque(plan.steps)
        while steps:
            step = steps.popleft()
            if addressing and steps and steps[0] is addressing[0] and self._can_address_early():
                yield from (steps.popleft() for _ in addressing)
            yield step

    def _can_address_early(self) -> bool:
        lacks_address = any(isinstance(port, Port) and port.awaits_address for port in self.resources.values())
        return bool(self.group) and not (self.has_group_turn or lacks_address) and self.shared.is_whole

    def _wait(self, plan: Plan, doing: str) -> None:
        server = _server_of(plan)
        if plan.waits_for and server and server.busy:
            for listed in self.cloud.nova.poll(self.mark).listings(doing):
                if server.id not in listed or not listed[server.id].busy:
                    return
        super()._wait(plan, doing)

    def _as_own_work(self, resources: Iterable[Resource]) -> list[Deletion]:
        # A port that this run made and that stays may be another run's by now, and its address with it.
        ports = (*self.resources.values(), *self.state.all(Port))
        serving = {port.id for port in ports if isinstance(port, Port) and port.id not in self.made}
        why = MadeByThisRun(pending=self.pending.name, serving=serving, drain_time=self._drain_time)
        return [Deletion(resource, why) for resource in resources]

    def _delete(self, deletions: Sequence[Deletion]) -> DeletionResult:
        outcome = super()._delete(deletions)
        if self.pending.server_id in self.deleted:
            self.pending.server_id = ""
        return outcome

    def _take_back(self, remains: list[str]) -> None:
        if self._keeps_server and self.made_server:
            return
        with self.pending.rollback() if self.made or self.undo else nullcontext() as taken:
            if taken:
                remains.append(f"{taken} has been taken over by another run, so all that it has stays")
                return
            super()._take_back(remains)
            if not remains:
                self.pending.give_up()

    def _made_in_rounds(self) -> Iterator[list[Resource]]:
        """A managed port goes before its floating IP. Its revision tells of a new user, and the address's does not.

        What is in another service is in both rounds, so that it holds what it needs if it stays.
        """
        ports = [one for one in self.made.values() if isinstance(one, Port) and not self.mark.instance]
        if ports:
            yield [*ports, *(one for one in self.made.values() if kind_of(type(one)).remote)]
        yield [resource for resource in self.made.values() if resource not in ports]

    def _claim_one(self, resource: Resource) -> None:
        # An instance's ports may equally be a rival's, who is about to boot from them.
        if isinstance(resource, Port) and self.mark.instance:
            self._maybe_made.add(resource.id)
        else:
            super()._claim_one(resource)

    def _claim_the_unanswered(self, look: Callable[[], CloudState]) -> None:
        while self._unanswered or self._maybe_made:
            state = look()
            self._claim(state)
            self._maybe_made -= port_ids_of(state, state.marked(self.mark, Server), self.mark)
            ports = [port for port in state.marked(self.mark, Port) if port.id in self._maybe_made]
            young_for = max((port.created + RIVAL_SECONDS - state.now for port in ports), default=0)
            if young_for > 0:
                pause(young_for + 1, "waiting to see whose the ports of an unanswered request are")
            else:
                self.made |= {port.id: port for port in ports}
                self._maybe_made.clear()


def _server_of(plan: Plan) -> Server | None:
    return plan.server if isinstance(plan, Draft) else None
