"""What a kind adds if what a cleanup has deleted can be made again."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from .._base.errors import PortkeeperError
from .._cloud.client import Cloud
from .._cloud.neutron import Table
from .._engine.kind import kind_of
from .._model.labels import Labels
from .._model.resource import Json, R, Resource, noun_of
from .evidence import Evidence


class Definition(NamedTuple):
    """One line of an undo file. This is stored data: see docs/development/formats.md."""

    keystone: str
    region: str
    project_id: str
    kind: str
    id: str
    name: str
    # Empty for what cannot be made again.
    body: Json

    def __str__(self) -> str:
        return f"{noun_of(self.kind)} {self.name} ({self.id})" if self.name else f"{noun_of(self.kind)} {self.id}"


class NotRestored(PortkeeperError):
    """With a stable code, and a clause that can follow the resource's name."""

    def __init__(self, reason: str, clause: str) -> None:
        super().__init__(clause)
        self.reason = reason


@dataclass
class Restored:
    """What one run has brought back so far."""

    # By the ID of what was deleted, that of what stands for it.
    ids: dict[str, str] = field(default_factory=dict)
    # The addresses of what could not be brought back.
    lost: set[str] = field(default_factory=set)
    # By ID, what the cloud has refused, and a later run may still bring back.
    refused: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def present(self, table: Table[R], old_ids: Collection[str]) -> dict[str, str]:
        """For each of these that is back or never went, its ID now."""
        for key in self.refused.intersection(old_ids):
            raise NotRestored("refused", f"waits for {key}, which is not back yet")
        there = table.visible(id=sorted({*old_ids} - self.ids.keys()))
        return {key: self.ids[key] for key in old_ids if key in self.ids} | {one.id: one.id for one in there}


class Restorer(ABC, Generic[R]):
    """Nothing records what was restored, so each resource is known by what only it can have, such as its MAC."""

    # Whether the cloud would take a second one, so that they are made in turn and twins are withdrawn.
    can_have_twins = False

    @abstractmethod
    def body(self, resource: R, evidence: Evidence) -> Json:
        """All that it takes to make it again."""

    def is_possible(self, resource: R, evidence: Evidence, going: Collection[str]) -> bool:
        """With the credentials of the cleanup, once that has deleted these."""
        return True

    def needs(self, body: Json) -> Iterable[str]:
        """The IDs of what has to come back before it."""
        return ()

    def merged(self, earlier: Json, later: Json) -> Json:
        """Of one whose deletion was tried in two runs."""
        return later

    def addresses(self, body: Json) -> Iterable[str]:
        return ()

    @abstractmethod
    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[R]:
        """The resource itself, if it never went, or what has been made in its place."""

    @abstractmethod
    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        """For the kind's `create`. Raises NotRestored with what stands in the way."""

    def is_finished(self, definition: Definition, made: R) -> bool:
        return bool(made.tags or not definition.body.get("tags"))

    def finish(self, cloud: Cloud, definition: Definition, made: R, restored: Restored) -> None:
        """What its create request cannot say. All of its kind exist by now."""
        kind_of(type(made)).relabel(cloud, made, Labels(add_tags=definition.body["tags"]))


def labels_of(resource: Resource) -> Json:
    """But for its name."""
    return {"description": resource.description, "tags": [t for t in resource.tags if t not in resource.notices]}


def request_of(definition: Definition, *left_out: str) -> Json:
    """For Neutron, whose policy may refuse an attribute even if it is empty."""
    given = {key: value for key, value in definition.body.items() if value or value is False}
    return {key: value for key, value in given.items() if key not in {"tags", *left_out}} | {
        "project_id": definition.project_id
    }
