"""A plan: the steps that make one mark's resources match their declaration. Building one sends no write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from .._cloud.records import Resource, Server
from .._marks import Mark
from .catalog import Catalog
from .observe import Observation
from .problems import Problems

if TYPE_CHECKING:
    from .run import Run

R = TypeVar("R", bound=Resource)

# Until it is this old, an unexplained resource may belong to another run that is about to use or withdraw it.
RIVAL_SECONDS = 30


@dataclass(frozen=True)
class Change:
    action: str
    kind: str
    name: str
    id: str | None = None
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None

    @staticmethod
    def creation(kind: type[Resource], name: str, after: Mapping[str, Any]) -> Change:
        return Change("create", kind.kind, name, after=after)

    @staticmethod
    def update(
        resource: Resource, before: Mapping[str, Any], after: Mapping[str, Any], action: str = "update"
    ) -> Change:
        return Change(action, resource.kind, resource.name, resource.id, before, after)

    @staticmethod
    def deletion(resource: Resource) -> Change:
        return Change("delete", resource.kind, resource.name, resource.id, before={"id": resource.id})


@dataclass(frozen=True)
class Step:
    # What an error is about, such as "port web-1-app".
    subject: str
    apply: Callable[[Run], object]
    changes: Sequence[Change] = ()
    # Nova refuses such a step on a locked or shelved server.
    touches_server: bool = False


@dataclass
class Plan:
    mark: Mark
    observation: Observation
    catalog: Catalog
    problems: Problems
    # What exists already, by symbol.
    existing: dict[str, Resource] = field(default_factory=dict)
    # What this run made, and need not suspect of being a rival's.
    own_ids: Collection[str] = ()
    server: Server | None = None
    steps: list[Step] = field(default_factory=list)
    # What goes last, once all else has worked.
    surplus: list[Resource] = field(default_factory=list)
    needs: Counter[str] = field(default_factory=Counter)
    # Readable names of what is yet to be made, by symbol.
    labels: dict[str, str] = field(default_factory=dict)
    drift: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Why this instance cannot be worked on. Unlike a problem, it stops no other.
    error: str | None = None
    # What has to end before the steps are safe. The run waits, and plans again.
    waits_for: str | None = None

    @property
    def changes(self) -> list[Change]:
        return [] if self.error else [change for step in self.steps for change in step.changes]

    def add(self, subject: str, apply: Callable[[Run], object], *changes: Change, touches_server: bool = False) -> None:
        self.steps.append(Step(subject, apply, changes, touches_server))

    def complain(self, option: str, cause: str) -> None:
        self.problems.add(self.mark.instance, f"{option}: {cause}")

    def marked(self, kind: type[R]) -> list[R]:
        return self.observation.marked(self.mark, kind)

    def find(self, kind: type[R], reference: str | None) -> R | None:
        found = self.existing.get(reference or "")
        return found if isinstance(found, kind) else self.observation.get(kind, reference)

    def id_of(self, reference: str) -> str:
        """The symbol of something that is yet to be made stays a symbol, and so equals no ID."""
        return self.existing[reference].id if reference in self.existing else reference

    def label(self, reference: str) -> str:
        known = self.find(Resource, reference)
        return (
            known.name
            if known and known.name
            else self.labels.get(reference) or self.catalog.names.get(reference, reference)
        )

    def wait_for_rivals(self, suspects: Iterable[Resource]) -> None:
        for suspect in suspects:
            if suspect.id not in self.own_ids and self.observation.now - suspect.created < RIVAL_SECONDS:
                self.waits_for = f"{suspect}, which another run may be about to use"

    def settle(self, twins: Sequence[R], in_use: Callable[[R], object]) -> tuple[R | None, list[R]]:
        """Of what simultaneous runs made more than once: the one in use or else the oldest, and the others."""
        if len(twins) < 2:
            return next(iter(twins), None), []
        chosen, *others = sorted(twins, key=lambda twin: (not in_use(twin), twin.created, twin.id))
        self.wait_for_rivals(twin for twin in twins if not in_use(twin))
        return chosen, others

    def report_drift(self, option: str, declared: object, actual: object) -> None:
        self.drift.append({"option": option, "declared": declared, "actual": actual})
