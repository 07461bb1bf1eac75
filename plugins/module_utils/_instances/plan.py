"""A plan: the steps that make one mark's resources match their declaration. Building one sends no write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .._cloud.records import Resource, Server
from .._marks import Manifest, Mark
from .._removal.doomed import Doomed
from .catalog import Catalog
from .observation import Observation
from .problems import Problems
from .spec import InstanceSpec
from .witnesses import lost_mark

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
    # Why it is deleted.
    reason: str | None = None

    @staticmethod
    def creation(kind: type[Resource], name: str, after: Mapping[str, Any]) -> Change:
        return Change("create", kind.kind, name, after=after)

    @staticmethod
    def update(
        resource: Resource, before: Mapping[str, Any], after: Mapping[str, Any], action: str = "update"
    ) -> Change:
        return Change(action, resource.kind, resource.name, resource.id, before, after)

    @staticmethod
    def deletion(doomed: Doomed) -> Change:
        gone = doomed.resource
        return Change("delete", gone.kind, gone.name, gone.id, before={"id": gone.id}, reason=doomed.why.reason)


@dataclass(frozen=True)
class Step:
    # What an error is about, such as "port web-1-app".
    subject: str
    apply: Callable[[Run], object]
    changes: Sequence[Change] = ()
    # Nova refuses such a step on a locked or shelved server.
    touches_server: bool = False
    doomed: Sequence[Doomed] = ()


class Claim(NamedTuple):
    """A fixed or MAC address that a step gives to a port."""

    option: str
    network_id: str
    address: str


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
    run_id: str = ""
    server: Server | None = None
    # The declaration, without what ignore_changes takes out of it.
    spec: InstanceSpec | None = None
    # What was ours, has lost its mark, and serves on: the name of each, by ID.
    disowned: dict[str, str] = field(default_factory=dict)
    # Records as the steps will leave them, as far as that bears on a deletion.
    foreseen: dict[str, Resource] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    # By network ID, the addresses that the steps so far have given up.
    freed: set[tuple[str, str]] = field(default_factory=set)
    metadata_items: int = 0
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

    def add_removal(self, subject: str, apply: Callable[[Sequence[Doomed], Run], object], doomed: list[Doomed]) -> None:
        if doomed:
            self.steps.append(Step(subject, partial(apply, doomed), list(map(Change.deletion, doomed)), doomed=doomed))

    def foresee(self, resource: R, **changes: Any) -> None:
        if resource.id:
            self.foreseen[resource.id] = replace(self.foreseen.get(resource.id, resource), **changes)

    def disown(self, resource: Resource, name: str) -> None:
        self.disowned[resource.id] = name
        self.warnings.append(lost_mark(resource, self.mark))

    @property
    def manifest(self) -> Manifest:
        return self.server.manifest if self.server else Manifest()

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
