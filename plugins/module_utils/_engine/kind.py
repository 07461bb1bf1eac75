"""What every kind of resource has to say about itself. One that leaves something out cannot be instantiated."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, cast

from .._base.budget import seconds_left, time_budget
from .._base.errors import PortkeeperError, tolerating
from .._cloud.client import Cloud
from .._cloud.neutron import Table
from .._model.deletion import Blocker, DeleteReason, DeletionResult
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.resource import Json, R, Resource, noun_of
from .._model.state import CloudState
from .facts import Facts

Blockers = Iterator[tuple[str, Blocker | None]]
Reasons = Mapping[str, DeleteReason]
# A service that is in the catalog and out of reach must not hold up those who do not use it.
SUSPICION_SECONDS = 15


@dataclass
class Reader:
    """The cloud, with what a `Deleter` has learnt of it so far. The sets are those of CloudState."""

    cloud: Cloud
    leaving: set[str]
    deleted: set[str]
    gone: set[str]
    # By ID, what the Deleter was given and has not deleted yet, as it was when it was chosen.
    remaining: dict[str, Resource] = field(default_factory=dict)
    # The soft-deleted ones that we have asked the cloud to delete for good.
    reclaimed: set[str] = field(default_factory=set)
    # The kinds that may send clients to an address which is to go.
    naming: Collection[type[Resource]] = ()
    # For check mode: records as the run would have changed them by now.
    foreseen: Mapping[str, Resource] = field(default_factory=dict)
    # For check mode: what the run would have deleted by now.
    would_be_gone: list[Resource] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.facts = Facts.of(self.cloud)


class Users(NamedTuple):
    """What may use some resources: records, and by ID the uses that no record shows."""

    records: Sequence[Resource] = ()
    uses: Mapping[str, Blocker] = {}


class SlowDeletion(ABC, Generic[R]):
    """Deletes a kind that takes its time to go. The rest of its bundle stays until it is proven gone."""

    def __init__(self, reader: Reader, result: DeletionResult) -> None:
        self.reader, self.result = reader, result

    @abstractmethod
    def ask(self, resource: R) -> bool:
        """Ask for its deletion. Return whether there is one to wait for."""

    @abstractmethod
    def polls(self, deployment: Mark | None) -> Iterator[Collection[str]]:
        """Again and again, the IDs of those that have neither gone nor failed. None stands for others'."""

    @abstractmethod
    def has_gone(self, resource: R) -> bool:
        """For one that a poll left out, which proves nothing. Raises if its deletion has failed."""

    @abstractmethod
    def finish(self, gone: Sequence[R]) -> None:
        """Once all else is done."""


class Kind(ABC, Generic[R]):
    """How the engine lists, judges, deletes and relabels one kind of resource."""

    record: type[R]
    # Whether they block each other, and so cannot be judged in batches.
    judged_whole = False
    # Whether it is listed only for a task that asks for it.
    optional = False
    # Whether it is in a service that most deployments do not use. That is asked only where something hints at it.
    remote = False
    # Whether it has `targets`, and whether `drain` has anything to do.
    names_addresses = False
    drains = False
    protectable = True
    # Whether the cloud refuses a second one of a name, so that simultaneous runs cannot make twins.
    has_unique_names = False
    # Whether one that a deployment shares goes with its last instance, and not only by prune.
    follows_instances = False
    # Whether one that cannot be deleted keeps what it is attached to, since nothing else would lead to it.
    holds_its_parent = False
    # Whether it needs nothing but servers gone, and nothing waits for it. It is then deleted beside the other kinds.
    is_independent = False
    slow_deletion: type[SlowDeletion[R]] | None = None

    @abstractmethod
    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        """At least those of this deployment that have one of these marks. None means any."""

    @abstractmethod
    def reread(self, reader: Reader, ids: list[str]) -> Sequence[R | None]: ...

    @abstractmethod
    def read_users(self, reader: Reader, resources: Sequence[R], reasons: Reasons) -> Users:
        """Read whatever may use them."""

    @abstractmethod
    def blockers(self, resources: Sequence[R], reasons: Reasons, state: CloudState) -> Blockers:
        """What keeps each, by ID. Pure."""

    @abstractmethod
    def delete(self, cloud: Cloud, resource: R) -> None: ...

    @abstractmethod
    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R: ...

    def blocker_since(self, seen: R, now: R) -> Blocker | None:
        """What has been done to it since it was chosen, if that is a reason to keep it."""
        return None

    def loosen(self, reader: Reader, resource: R) -> None:
        """After the cloud has answered its deletion with 409, and before the next attempt."""

    def goes_first(self, resource: R, leaving: Collection[str]) -> bool:
        """Whether it has to go before all else of its mark, which stays if it does."""
        return self.names_addresses

    def drain(self, cloud: Cloud, resources: Sequence[R], seconds: float) -> None:
        """Before they are deleted: send them no new clients, and give the others so long."""

    def taken_along(self, deleted: Sequence[R], others: Sequence[Resource]) -> Iterator[str]:
        """For check mode: the IDs of those others that the cloud would have deleted with these."""
        return iter(())

    def create(self, cloud: Cloud, body: Json) -> R:
        """For a kind that the operation Create makes."""
        raise NotImplementedError

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[R]:
        return [other for other in self.listed(cloud, mark.deployment, [str(mark)]) if other.name == name]

    def quota(self, resource: R) -> dict[str, int]:
        return {resource.kind + "s": 1}


class NeutronKind(Kind[R]):
    """A kind that is a table of Neutron, and has its mark in its description."""

    # The attribute of the client, unless the kind makes its own `table`.
    table_name: str
    # Whether a task sees those without its marks too.
    lists_all = False

    def table(self, cloud: Cloud) -> Table[R]:
        return cast(Table[R], getattr(cloud.neutron, self.table_name))

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[R]:
        return self.table(cloud).owned(**({} if marks is None or self.lists_all else {"description": marks}))

    def reread(self, reader: Reader, ids: list[str]) -> list[R]:
        return self.table(reader.cloud).visible(id=ids)

    def delete(self, cloud: Cloud, resource: R) -> None:
        self.table(cloud).delete(resource.id, resource.revision)

    def create(self, cloud: Cloud, body: Json) -> R:
        return self.table(cloud).create(body)

    def possible_twins(self, cloud: Cloud, name: str, mark: Mark) -> list[R]:
        """A rival may have given its own a cloud_name by now."""
        marked = self.table(cloud).marked(mark)
        return [other for other in marked if other.name == name or mark.name_tag(name) in other.tags]

    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R:
        self.table(cloud).retag(resource.id, labels.add_tags, labels.remove_tags)
        return self._update(cloud, resource, labels.fields) if labels.fields else labels.applied_to(resource)

    def _update(self, cloud: Cloud, resource: R, fields: Json) -> R:
        return self.table(cloud).update(resource.id, fields)


_REGISTERED: dict[type[Resource], Kind[Any]] = {}


def register(*kinds: Kind[Any]) -> Mapping[type[Resource], Kind[Any]]:
    """Add kinds, in the order of deletion. Return all, by their records."""
    _REGISTERED.update({kind.record: kind for kind in kinds})
    return _REGISTERED


def registered_kinds() -> list[Kind[Any]]:
    return list(_REGISTERED.values())


def kind_of(record: type[Resource]) -> Kind[Any]:
    return _REGISTERED[record]


def list_on_suspicion(kind: Kind[R], cloud: Cloud, deployment: str | None, *, patiently: bool) -> list[R] | str:
    """A remote kind that nothing says is in use, or the cause why it is unread. Whoever may not list it has none."""
    doing = f"listing each {noun_of(kind.record.kind)}"
    left = seconds_left(doing)
    try:
        with tolerating(403), time_budget(left if patiently else min(left, SUSPICION_SECONDS)):
            return kind.listed(cloud, deployment, None)
    except PortkeeperError as error:
        return f"{doing} failed ({error})"
    return []


def naming_kinds(state: CloudState) -> set[type[Resource]]:
    """Those of which something of ours names an address, or is noted to."""
    ours = [resource for resource in state.resources if resource.mark]
    noted = {kind for resource in ours for kind in resource.noted_kinds}
    return {type(one) for one in ours if one.targets} | {record for record in _REGISTERED if record.kind in noted}


def quota_of(resources: Iterable[Resource]) -> Counter[str]:
    total = Counter[str]()
    for resource in resources:
        total.update(kind_of(type(resource)).quota(resource))
    return +total


def by_kind(resources: Iterable[Resource]) -> list[list[Resource]]:
    """In the order of deletion."""
    kinds: dict[type[Resource], list[Resource]] = {kind.record: [] for kind in registered_kinds()}
    for resource in resources:
        kinds[type(resource)].append(resource)
    return [of_kind for of_kind in kinds.values() if of_kind]
