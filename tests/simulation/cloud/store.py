"""The records of every service, and who made and deleted each."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, partial
from random import Random
from typing import NamedTuple

from tests.lab.api import Record
from tests.simulation.engine.scheduler import Scheduler

# The request that is being served. What a service goes on to do in the background inherits it.
cause: ContextVar[object] = ContextVar("cause", default=None)


@dataclass(frozen=True)
class Caller:
    project_id: str
    user: str = "lab"

    @property
    def is_admin(self) -> bool:
        return self.user == "lab-admin"


class Entry(NamedTuple):
    """A creation or a deletion."""

    action: str
    kind: str
    record: Record
    cause: object


class State(NamedTuple):
    now: float
    tables: dict[str, dict[str, Record]]
    quotas: dict[tuple[str, str], int]
    made_by_hand: set[str]


@lru_cache(maxsize=4096)
def iso(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    """A record is as the API shows it, except for its keys that begin with an underscore."""

    def __init__(self, scheduler: Scheduler, random: Random) -> None:
        self.scheduler, self.random = scheduler, random
        # By the kinds of tests/lab/api.py, then by ID.
        self.tables: dict[str, dict[str, Record]] = defaultdict(dict)
        self.quotas: dict[tuple[str, str], int] = {}
        self.ledger: list[Entry] = []
        # IDs, and a count. The seed is made by hand too.
        self.made_by_hand: set[str] = set()
        self.edited_by_hand: set[str] = set()
        self.hand_writes = 0

    def state(self) -> State:
        assert self.scheduler.is_idle, "work that is under way cannot be copied"
        return State(self.scheduler.now, self.tables, self.quotas, self.made_by_hand)

    def restore(self, state: State) -> None:
        self.scheduler.now, self.tables, self.quotas, self.made_by_hand = state

    def new_id(self) -> str:
        digits = self.random.randbytes(16).hex()
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    @property
    def time(self) -> str:
        return iso(int(self.scheduler.now))

    def add(self, kind: str, record: Record) -> Record:
        if "id" not in record:
            record["id"] = self.new_id()
        self.tables[kind][record["id"]] = record
        if cause.get() is None:
            self.made_by_hand.add(record["id"])
        self.ledger.append(Entry("create", kind, record, cause.get()))
        return record

    def remove(self, kind: str, record: Record) -> None:
        del self.tables[kind][record["id"]]
        self.ledger.append(Entry("delete", kind, record, cause.get()))

    def get(self, kind: str, identifier: str | None) -> Record | None:
        return self.tables[kind].get(identifier or "")

    def where(self, kind: str, /, **fields: object) -> list[Record]:
        wanted = fields.items()
        return [record for record in self.tables[kind].values() if wanted <= record.items()]

    def all(self, *kinds: str) -> Iterator[tuple[str, Record]]:
        return ((kind, record) for kind in kinds for record in self.tables[kind].values())

    def action(self, name: str) -> Record:
        """An entry of Nova's record of a server's actions."""
        return {"action": name, "message": None, "request_id": f"req-{name}-{self.scheduler.now}"}

    def limit(self, project_id: str, name: str, default: int = 100_000) -> int:
        return self.quotas.get((project_id, name), default)

    def later(self, work: Callable[..., object], *arguments: object) -> None:
        self.scheduler.spawn(partial(copy_context().run, work, self, *arguments))

    def work(self, seconds: float) -> None:
        """A step of background work takes about so long."""
        self.scheduler.suspend(seconds * self.random.uniform(0.5, 1.5))


def shown(record: Record) -> Record:
    return {key: value for key, value in record.items() if key[0] != "_"}
