"""What every kind of resource has to say about itself. One that leaves something out cannot be instantiated."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from .._model.doomed import Ground
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.records import Json, Resource, Rule
from .._model.snapshot import Hold, Snapshot
from .lookout import Lookout

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table

R = TypeVar("R", bound=Resource)

Holds = Iterator[tuple[str, Hold | None]]
Grounds = Mapping[str, Ground]


class Surroundings(NamedTuple):
    """The part of a Snapshot that depends on the kind."""

    users: Sequence[Resource]
    rules: Sequence[Rule] = ()
    shared_group_ids: Collection[str] = ()
    volume_snapshots: Mapping[str, str] | None = None


class Kind(ABC, Generic[R]):
    record: type[R]
    # Whether they hold each other, and so cannot be judged in batches.
    judged_whole = False
    # Whether it is listed only for a task that asks for it.
    optional = False

    @abstractmethod
    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        """At least those of this deployment that have one of these marks. None means any."""

    @abstractmethod
    def reread(self, look: Lookout, ids: list[str]) -> Sequence[R | None]: ...

    @abstractmethod
    def surroundings(self, look: Lookout, doomed: Sequence[R], serving: Collection[str]) -> Surroundings:
        """Read whatever may use them."""

    @abstractmethod
    def holds(self, doomed: Sequence[R], grounds: Grounds, snapshot: Snapshot) -> Holds:
        """What keeps each, by ID. Pure."""

    @abstractmethod
    def delete(self, cloud: Cloud, resource: R) -> None: ...

    @abstractmethod
    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R: ...

    def loosen(self, look: Lookout, resource: R) -> None:
        """After the cloud has answered its deletion with 409, and before the next attempt."""

    def create(self, cloud: Cloud, body: Json) -> R:
        """For a kind that the operation Create makes."""
        raise NotImplementedError

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[R]:
        return [other for other in self.listed(cloud, mark.deployment, [str(mark)]) if other.name == name]

    def quota(self, resource: R) -> dict[str, int]:
        return {resource.kind + "s": 1}


class NeutronKind(Kind[R]):
    @abstractmethod
    def table(self, cloud: Cloud) -> Table[R]: ...

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        return self.table(cloud).owned(**({} if marks is None else {"description": marks}))

    def reread(self, look: Lookout, ids: list[str]) -> list[R]:
        return self.table(look.cloud).visible(id=ids)

    def delete(self, cloud: Cloud, resource: R) -> None:
        self.table(cloud).delete(resource.id, resource.revision)

    def create(self, cloud: Cloud, body: Json) -> R:
        return self.table(cloud).create(body)

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[R]:
        """A rival may have given its own a cloud_name by now."""
        marked = self.table(cloud).owned(description=str(mark))
        return [other for other in marked if other.name == name or mark.name_tag(name) in other.tags]

    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R:
        self.table(cloud).retag(resource.id, labels.add_tags, labels.remove_tags)
        return self._update(cloud, resource, labels.fields) if labels.fields else labels.applied_to(resource)

    def _update(self, cloud: Cloud, resource: R, fields: Json) -> R:
        return self.table(cloud).update(resource.id, fields)
