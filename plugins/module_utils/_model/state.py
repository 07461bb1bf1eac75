"""What was seen in the cloud, indexed. Planning, deletion and cleanup all judge by it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TypeVar, cast

from .._base.frozen import Frozen
from .deletion import Blocker
from .marks import Mark
from .resource import R, Resource

T = TypeVar("T")
S = TypeVar("S", bound="CloudState")


class CloudState(Frozen):
    """What it lacks is a reason to keep, and never one to delete."""

    resources: Sequence[Resource] = ()
    # By the cloud's clock.
    now: float = 0
    # The IDs of what something still names, and for which its own service answered 404.
    gone: Collection[str] = field(default_factory=set)
    cell_down: bool = False
    # What carries a mark that no second witness bears out. Among `resources`, each has none.
    doubted: Sequence[Resource] = ()
    # The kinds that could not be listed, each with the cause.
    unread: Mapping[type[Resource], str] = field(default_factory=dict)
    project_id: str = ""
    # The IDs of what is gone or about to go, and so blocks nothing. Of those, the ones that we saw go.
    leaving: Collection[str] = ()
    deleted: Collection[str] = ()
    # By ID, a use that no record shows.
    uses: Mapping[str, Blocker] = field(default_factory=dict)

    @cached_property
    def _by_mark(self) -> dict[Mark | None, list[Resource]]:
        index = defaultdict(list)
        for resource in sorted(self.resources, key=lambda item: (item.created, item.id)):
            index[resource.mark].append(resource)
        return index

    @cached_property
    def by_id(self) -> dict[str, Resource]:
        return {resource.id: resource for resource in self.resources}

    @cached_property
    def _by_handle(self) -> dict[tuple[str, str], list[Resource]]:
        index = defaultdict(list)
        for resource in sorted(self.resources, key=lambda item: item.id):
            index["name", resource.name].append(resource)
            if resource.attached_to:
                index["on", resource.attached_to].append(resource)
        return index

    def marks(self, deployment: str | None) -> list[Mark]:
        marks = (mark for mark in self._by_mark if mark and deployment in {None, mark.deployment})
        return sorted(marks, key=lambda mark: (mark.deployment, mark.instance or ""))

    def instance_names(self, deployment: str) -> list[str]:
        """Of those that have anything, be it only a mark that is doubted."""
        marks = (*self._by_mark, *(resource.mark for resource in self.doubted))
        return sorted({mark.instance for mark in marks if mark and mark.instance and mark.deployment == deployment})

    def everything(self, mark: Mark) -> list[Resource]:
        """Oldest first."""
        return self._by_mark.get(mark, [])

    def marked(self, mark: Mark, kind: type[R]) -> list[R]:
        return _only(kind, self.everything(mark))

    def all(self, kind: type[R]) -> list[R]:
        if kind not in self._derived:
            self._derived[kind] = _only(kind, self.resources)
        return list(cast("list[R]", self._derived[kind]))

    def staying(self, kind: type[R]) -> list[R]:
        return [found for found in self.all(kind) if found.id not in self.leaving]

    def is_gone(self, resource_id: str) -> bool:
        return resource_id in self.gone or resource_id in self.deleted

    def derived(self, derive: Callable[[CloudState], T]) -> T:
        """A kind's own index, which is built only once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    @cached_property
    def _derived(self) -> dict[object, object]:
        return {}

    def doubts(self, mark: Mark) -> list[Resource]:
        return [resource for resource in self.doubted if resource.mark == mark]

    def get(self, kind: type[R], resource_id: str | None) -> R | None:
        found = self.by_id.get(resource_id or "")
        return found if isinstance(found, kind) else None

    def called(self, kind: type[R], reference: str) -> list[R]:
        found = self.get(kind, reference)
        return [found] if found else _only(kind, self._by_handle.get(("name", reference), ()))

    def on(self, kind: type[R], holder_id: str) -> list[R]:
        """Those that are attached to this one."""
        return _only(kind, self._by_handle.get(("on", holder_id), ()))

    def joined(self, other: CloudState) -> CloudState:
        """With an earlier one of other instances. What is doubted of those stays doubted."""
        doubted = {resource.id: resource for resource in other.doubted if resource.mark and resource.mark.instance}
        theirs = [r for r in other.resources if r.id in doubted or r.id not in self.by_id]
        return replace(
            self.having(theirs),
            gone={*self.gone, *other.gone},
            doubted=[*self.doubted, *doubted.values()],
        )

    def having(self: S, records: Iterable[Resource]) -> S:
        return replace(self, resources=list({**self.by_id, **{record.id: record for record in records}}.values()))

    def without(self, removed: Iterable[Resource]) -> CloudState:
        ids = {resource.id for resource in removed}
        return replace(self, resources=[resource for resource in self.resources if resource.id not in ids])


def _only(kind: type[R], resources: Iterable[Resource]) -> list[R]:
    return [resource for resource in resources if isinstance(resource, kind)]
