"""What became of the doomed."""

from __future__ import annotations

from dataclasses import dataclass, field

from .doomed import Doomed
from .records import Resource, Server
from .snapshot import Hold


@dataclass
class Outcome:
    removed: list[Doomed] = field(default_factory=list)
    held: list[tuple[Resource, Hold]] = field(default_factory=list)
    failed: list[tuple[Resource, str]] = field(default_factory=list)
    # The removed servers that the cloud keeps for a while.
    soft_deleted: list[Server] = field(default_factory=list)
    # The removed servers that had borrowed something which could not be given back as it was.
    unrestored: list[tuple[Server, str]] = field(default_factory=list)

    def causes(self) -> dict[str, str]:
        """By ID, why each resource that remains does so."""
        failed = {resource.id: f"could not be deleted: {cause}" for resource, cause in self.failed}
        return failed | {resource.id: hold.detail for resource, hold in self.held}

    def remains(self) -> list[str]:
        causes = self.causes()
        staying = [f"{resource} {causes[resource.id]}" for resource, _ in (*self.failed, *self.held)]
        return staying + [cause for _, cause in self.unrestored]
