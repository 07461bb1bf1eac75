"""A deletion, the reason for it, what may block it, and what became of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from .._base.frozen import Frozen
from .resource import Resource

if TYPE_CHECKING:
    from .state import CloudState


class Blocker(Frozen):
    """Why a resource stays: a stable code, a clause that can follow its name, and what holds it."""

    reason: str
    detail: str
    holders: tuple[Resource, ...] = ()


PROTECTED = Blocker("protected", "is protected; provision it with protect: false, or name it in unprotect")


CHANGED = Blocker("changed", "changed hands while it was being examined")


UNPROVEN = "unproven"


MAX_HOLDERS_NAMED = 5


def held_by_all(named: Sequence[str], count: int) -> str:
    """The clause for so many holders, of which the first few are named."""
    return "is held by " + ", ".join([*named, *[f"{count - len(named)} more"] * (count > len(named))])


class DeleteReason(Frozen, kw_only=True):
    """Why a resource is to go. It is proven again just before the deletion."""

    # The stable code that results give.
    reason: ClassVar[str]
    # Each gets the engine's Reader and the deletions, and reads more records that the proof needs.
    reads: ClassVar[tuple[Callable[[Any, Sequence[Deletion]], Sequence[Resource]], ...]] = ()
    # The IDs of what stays, and may lose what is attached to it.
    serving: Collection[str] = ()
    unprotected: bool = False
    # How long a kind that serves clients lets them finish first.
    drain_time: float = 0

    def look_again(self, batch: Sequence[Resource]) -> None:
        """For a proof that has evidence of its own. It gets fresh records of one kind, before `doubt` is asked."""

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        """Why this is no longer a reason to delete the resource, whose mark is known to be unchanged."""
        return None


class Deletion(Frozen):
    """A resource that is to go, as it was seen, and why."""

    resource: Resource
    why: DeleteReason

    @property
    def instance(self) -> str | None:
        return self.resource.mark.instance if self.resource.mark else None


class Requested(DeleteReason):
    """The user named its instance or deployment. The mark is all the proof there is."""

    reason = "teardown"


class Undeclared(Requested):
    """The declaration no longer has it."""

    reason = "undeclared"


class MadeByThisRun(DeleteReason, kw_only=True):
    """A rollback takes back what its run has made."""

    reason = "rollback"
    # The name that the run has recorded on its work. Any other run that takes that over replaces it.
    pending: str = ""
    unprotected: bool = True

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        taken = now.pending_run not in {None, self.pending}
        return Blocker("taken_over", "has been taken over by another run") if taken else None


class Orphan(DeleteReason):
    """A cleanup has found that nothing needs it."""

    reason = "orphan"


@dataclass
class DeletionResult:
    """Every resource that was to go is in `removed`, `held` or `failed`."""

    removed: list[Deletion] = field(default_factory=list)
    held: list[tuple[Resource, Blocker]] = field(default_factory=list)
    failed: list[tuple[Resource, str]] = field(default_factory=list)
    # Those of the removed that the cloud keeps for a while.
    soft_deleted: list[Resource] = field(default_factory=list)
    # Those of the removed that had borrowed something which could not be given back as it was.
    unrestored: list[tuple[Resource, str]] = field(default_factory=list)

    def causes(self) -> dict[str, str]:
        """By ID, why each resource that remains does so."""
        failed = {resource.id: f"could not be deleted: {cause}" for resource, cause in self.failed}
        return failed | {resource.id: blocker.detail for resource, blocker in self.held}

    def remains(self) -> list[str]:
        causes = self.causes()
        staying = [f"{resource} {causes[resource.id]}" for resource, _ in (*self.failed, *self.held)]
        return staying + [cause for _, cause in self.unrestored]
