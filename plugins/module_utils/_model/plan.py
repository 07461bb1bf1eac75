"""A plan: the steps that make one mark's resources match their declaration. Data only."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .doomed import Doomed, Ground
from .marks import Manifest, Mark
from .observation import Observation
from .operations import Rebuild, Remove, Retire
from .records import Resource, Server
from .spec import InstanceSpec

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
    # Why it is deleted, or that it was undone.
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
    def finishing(resource: Resource) -> Change:
        """Of work that an earlier run left half done."""
        return Change.update(resource, {"finished": False}, {"finished": True})

    @staticmethod
    def deletion(doomed: Doomed) -> Change:
        gone = doomed.resource
        return Change("delete", gone.kind, gone.name, gone.id, before=gone.contents, reason=doomed.why.reason)


@dataclass(frozen=True)
class Step:
    # What an error is about, such as "port web-1-app".
    subject: str
    # One of those in operations.py.
    operation: tuple[Any, ...]
    changes: Sequence[Change] = ()
    # Nova refuses such a step on a locked or shelved server.
    touches_server: bool = False


@dataclass(kw_only=True)
class Plan:
    mark: Mark
    observation: Observation
    # What exists already, by symbol.
    existing: dict[str, Resource] = field(default_factory=dict)
    server: Server | None = None
    # The declaration, without what ignore_changes takes out of it.
    spec: InstanceSpec | None = None
    steps: list[Step] = field(default_factory=list)
    # What the plan after the steps will do, for a replacement.
    later: list[Change] = field(default_factory=list)
    # Whether it takes a server out of service, or finds one so, and has to wait for its batch.
    disrupts: bool = False
    # Whether an earlier run has begun that.
    unfinished: bool = False
    # What goes last, once all else has worked.
    surplus: list[Resource] = field(default_factory=list)
    # Records as the steps will leave them, as far as that bears on a deletion.
    foreseen: dict[str, Resource] = field(default_factory=dict)
    # Readable names: of what is yet to be made by symbol, and of what options refer to by ID.
    labels: dict[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    drift: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Why this instance cannot be worked on. Unlike a problem, it stops no other.
    error: str | None = None
    # What has to end before the steps are safe. The run waits, and plans again.
    waits_for: str | None = None

    @property
    def changes(self) -> list[Change]:
        return [] if self.error else [*(change for step in self.steps for change in step.changes), *self.later]

    @property
    def removals(self) -> list[tuple[str, Sequence[Doomed]]]:
        """What each step that deletes is about, with what it deletes."""
        steps = [] if self.error else self.steps
        return [(step.subject, step.operation.doomed) for step in steps if isinstance(step.operation, (Remove, Retire))]

    @property
    def losses(self) -> list[Doomed]:
        """What is deleted, and a server whose disk is wiped."""
        operations = (step.operation for step in ([] if self.error else self.steps))
        return [item for one in operations if isinstance(one, (Remove, Retire, Rebuild)) for item in one.doomed]

    @property
    def manifest(self) -> Manifest:
        return self.server.manifest if self.server else Manifest()

    def marked(self, kind: type[R]) -> list[R]:
        return self.observation.marked(self.mark, kind)

    def find(self, kind: type[R], reference: str | None) -> R | None:
        found = self.existing.get(reference or "")
        return found if isinstance(found, kind) else self.observation.get(kind, reference)

    def id_of(self, reference: str) -> str:
        """The symbol of something that is yet to be made stays a symbol, and so equals no ID."""
        return self.existing[reference].id if reference in self.existing else reference

    def label(self, reference: str) -> str:
        """What the plan renames goes by its new name, so that a later plan of the same run reads the same."""
        known = self.find(Resource, reference)
        return self.labels.get(reference) or (known and known.name) or self.names.get(reference, reference)


@dataclass(frozen=True)
class Departure:
    """The plan for an instance that is to go."""

    mark: Mark
    why: Ground
    doomed: list[Doomed]
    # What is declared with keep, or as the user's own, and does not say so yet.
    vetoed: list[Resource]
    # What it had, and leaves behind.
    kept: list[Resource]
    # With one of these, nothing of it is touched.
    errors: list[str]
    warnings: list[str]


def drift_advice(drift: Mapping[str, Any]) -> str:
    remedy = f"on_drift: {drift['step']} would apply it" if drift["step"] else "no on_drift applies it"
    return f"{remedy}, since {drift['why']}" if "why" in drift else remedy
