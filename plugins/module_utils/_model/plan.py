"""A plan: the steps that make one mark's resources match their declaration. Data only."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from .._base.frozen import Frozen
from .deletion import DeleteReason, Deletion
from .marks import Mark
from .resource import R, Resource
from .state import CloudState

# Until it is this old, an unexplained resource may belong to another run that is about to use or withdraw it.
RIVAL_SECONDS = 30


class Change(Frozen):
    """One thing that a step does to one resource, as a plan shows it."""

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
    def deletion(deletion: Deletion) -> Change:
        gone = deletion.resource
        return Change("delete", gone.kind, gone.name, gone.id, before=gone.contents, reason=deletion.why.reason)


class Operation(Protocol):
    """What a step does. It gets the engine's Run, which has the cloud and takes its undo."""

    def apply(self, run: Any) -> object: ...


class Step(Frozen):
    """One operation of a plan, with what it changes."""

    # What an error is about, such as "port web-1-app".
    subject: str
    operation: Operation
    changes: Sequence[Change] = ()
    # Nova refuses such a step on a locked or shelved server.
    touches_server: bool = False
    # What it deletes, and what it leaves in place without its data.
    deletions: Sequence[Deletion] = ()
    wipes: Sequence[Deletion] = ()


@dataclass(kw_only=True)
class Plan:
    """The steps for one mark: an instance, or what a deployment shares."""

    mark: Mark
    state: CloudState
    # What exists already, by symbol.
    existing: dict[str, Resource] = field(default_factory=dict)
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
    def removals(self) -> list[tuple[str, Sequence[Deletion]]]:
        """What each step that deletes is about, with what it deletes."""
        return [(step.subject, step.deletions) for step in self.steps if step.deletions and not self.error]

    @property
    def losses(self) -> list[Deletion]:
        """What is deleted or wiped."""
        return [] if self.error else [item for step in self.steps for item in (*step.deletions, *step.wipes)]

    def marked(self, kind: type[R]) -> list[R]:
        return self.state.marked(self.mark, kind)

    def find(self, kind: type[R], reference: str | None) -> R | None:
        found = self.existing.get(reference or "")
        return found if isinstance(found, kind) else self.state.get(kind, reference)

    def id_of(self, reference: str) -> str:
        """The symbol of something that is yet to be made stays a symbol, and so equals no ID."""
        return self.existing[reference].id if reference in self.existing else reference

    def label(self, reference: str) -> str:
        """What the plan renames goes by its new name, so that a later plan of the same run reads the same."""
        known = self.find(Resource, reference)
        return self.labels.get(reference) or (known and known.name) or self.names.get(reference, reference)


def drift_advice(drift: Mapping[str, Any]) -> str:
    remedy = f"on_drift: {drift['step']} would apply it" if drift["step"] else "no on_drift applies it"
    return f"{remedy}, since {drift['why']}" if "why" in drift else remedy


class InstanceRemoval(Frozen):
    """The plan for an instance that is to go."""

    mark: Mark
    why: DeleteReason
    deletions: list[Deletion]
    # What is declared with keep, or as the user's own, and does not say so yet.
    vetoed: list[Resource]
    # What it had, and leaves behind.
    kept: list[Resource]
    # With one of these, nothing of it is touched.
    errors: list[str]
    warnings: list[str]
