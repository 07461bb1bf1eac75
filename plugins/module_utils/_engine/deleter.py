"""The one code path that deletes. Rollback, teardown, prune and cleanup differ only in what they choose, and why."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from .._base.budget import pause
from .._base.errors import Conflict, NotFound, PortkeeperError
from .._base.parallel import each
from .._base.polling import POLL_SECONDS, POLLS_PER_WAIT
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._model.deletion import Blocker, Deletion, DeletionResult
from .._model.marks import Mark
from .._model.resource import Resource
from .blockers import find_blockers, read_state
from .kind import Reader, by_kind, kind_of, registered_kinds

# So many share one second look. It bounds the time between that look and a deletion.
BATCH = 50
LOOKS = 3


@dataclass
class Deleter:
    """Deletes bundles of resources. What shares a bundle with a slow one, such as a server, waits for that to go.

    Before both goes what sends clients to them.

    Nothing here raises: one failure stops only what depends on it, and the outcome accounts for every resource.
    """

    cloud: Cloud
    bundles: Sequence[Sequence[Deletion]]
    # What an earlier Deleter took, or would take, and the IDs that were answered with 404.
    removed: Collection[Resource] = ()
    gone: Collection[str] = ()
    # `admit` is called for whatever is about to go, and then `let_go` for a slow one. Each keeps it by raising.
    admit: Callable[[Deletion], None] = lambda _: None
    let_go: Callable[[Resource], None] = lambda _: None
    progress: Progress = field(default_factory=Progress)
    naming: Collection[type[Resource]] = ()

    def __post_init__(self) -> None:
        self._deletions = {item.resource.id: item for bundle in self.bundles for item in bundle}
        self._bundles = [[item.resource for item in bundle] for bundle in self.bundles if bundle]
        removed = {resource.id for resource in self.removed}
        self._leaving = {*self._deletions, *removed}
        remaining = {key: item.resource for key, item in self._deletions.items()}
        self._reader = Reader(self.cloud, self._leaving, removed, set(self.gone), remaining, naming=self.naming)
        self._outcome = DeletionResult()
        self._remote = {kind.record for kind in registered_kinds() if kind.remote}
        self._slow = {
            k.record: k.slow_deletion(self._reader, self._outcome) for k in registered_kinds() if k.slow_deletion
        }

    def predict(self, foreseen: Mapping[str, Resource] | None = None) -> DeletionResult:
        """What `run` would do, by reads alone, once the earlier steps had made these changes."""
        self._reader.foreseen = foreseen or {}
        self._reader.would_be_gone = [resource for resource in self.removed if type(resource) in self._remote]
        # Protection refuses a run before it comes to this, and the plan that it refused is shown whole.
        self._deletions = {
            key: replace(one, why=replace(one.why, unprotected=True)) for key, one in self._deletions.items()
        }
        for batch in self._first_batches(self._predict):
            for resource in self._predict(batch):
                self._foresee_gone(resource)
        for batch in self._slow_batches():
            for resource in self._predict(batch):
                self.let_go(resource)
                self._foresee_gone(resource)
        for batch in by_kind(self._take_freed()):
            self._outcome.removed += [self._deletions[resource.id] for resource in self._predict(batch)]
        return self._outcome

    def _predict(self, batch: Sequence[Resource]) -> list[Resource]:
        try:
            return self._unblocked(batch)
        except PortkeeperError as error:
            self._fail(batch, error)
            return []

    def _foresee_gone(self, resource: Resource) -> None:
        self._note_gone(resource)
        self._reader.would_be_gone += [resource] if type(resource) in self._remote else []

    def run(self) -> DeletionResult:
        self.progress.start(len(self._deletions), "deletions")
        for batch in self._first_batches(self._look):
            self._remove_kind(self._drained(batch))
        batches = self._slow_batches()
        slow = [resource for batch in batches for resource in batch]
        going: dict[tuple[type[Resource], Mark | None], list[Resource]] = defaultdict(list)
        for resource, accepted in zip(slow, each(self._ask_to_delete, slow, self.cloud.concurrency), strict=True):
            if accepted:
                going[type(resource), resource.mark and resource.mark.shared].append(resource)
        self._remove_freed()
        for (record, deployment), resources in going.items():
            self._await(self._slow[record].polls(deployment), resources)
        for batch in batches:
            self._slow[type(batch[0])].finish([one for one in batch if one.id in self._reader.deleted])
        return self._outcome

    def _first_batches(self, look: Callable[[Sequence[Resource]], object]) -> Iterator[list[Resource]]:
        """What goes first, a kind at a time. Its bundle stays whole if `look` keeps a slow one of that."""
        first = {r.id: r for b in self._bundles for r in b if kind_of(type(r)).goes_first(r, self._leaving)}
        bundles = [bundle for bundle in self._bundles if any(resource.id in first for resource in bundle)]
        for batch in by_kind(r for bundle in bundles for r in bundle if type(r) in self._slow):
            look(batch)
        for bundle in bundles:
            if stays := next((resource for resource in bundle if resource.id not in self._leaving), None):
                self._keep_with(stays, [resource for resource in bundle if resource.id in self._leaving])
                bundle.clear()
        for of_kind in by_kind(first.values()):
            ids = {resource.id for resource in of_kind}
            if batch := [resource for bundle in bundles for resource in bundle if resource.id in ids]:
                yield batch
            for bundle in bundles:
                staying = {r.mark: r for r in bundle if r.id in ids and r.id not in self._leaving}
                for mark, stays in staying.items():
                    self._keep_with(stays, [r for r in bundle if r.mark == mark and r.id not in ids])
                bundle[:] = [resource for resource in bundle if resource.id not in ids and resource.mark not in staying]

    def _keep_with(self, stays: Resource, resources: Sequence[Resource]) -> None:
        for resource in resources:
            self._keep(resource, Blocker(f"{stays.kind}_exists", f"stays with {stays}", (stays,)))

    def _look(self, batch: Sequence[Resource]) -> list[Resource]:
        """Those that exist and are free to go."""
        try:
            return self._unblocked(self._reread(batch))
        except PortkeeperError as error:
            self._fail(batch, error)
            return []

    def _drained(self, batch: list[Resource]) -> list[Resource]:
        kind, seconds = kind_of(type(batch[0])), max(self._deletions[one.id].why.drain_time for one in batch)
        if kind.drains and seconds and (free := self._look(batch)):
            try:
                kind.drain(self.cloud, free, seconds)
            except PortkeeperError as error:
                self._fail(free, error)
        return [resource for resource in batch if resource.id in self._leaving]

    def _slow_batches(self) -> list[list[Resource]]:
        return by_kind(resource for bundle in self._bundles for resource in bundle if type(resource) in self._slow)

    def _reread(self, resources: Sequence[Resource]) -> list[Resource]:
        """Those that still exist. All are of one kind."""
        ids = [resource.id for resource in resources]
        return [found for found in kind_of(type(resources[0])).reread(self._reader, ids) if found and found.id in ids]

    def _keep(self, resource: Resource, blocker: Blocker) -> None:
        self._leaving.discard(resource.id)
        self._outcome.held.append((resource, blocker))
        self.progress.advance(done=1)

    def _fail(self, resources: Sequence[Resource], cause: object) -> None:
        for resource in resources:
            self._leaving.discard(resource.id)
            self._outcome.failed.append((resource, str(cause)))
        self.progress.advance(failed=len(resources))

    def _succeed(self, resource: Resource) -> None:
        self._reader.remaining.pop(resource.id, None)
        self._outcome.removed.append(self._deletions[resource.id])
        self.progress.advance(done=1)

    def _unblocked(self, records: Sequence[Resource]) -> list[Resource]:
        """Keep those that something holds, and return the others."""
        if not records:
            return []
        deletions = [self._deletions[record.id] for record in records]
        for why in {id(item.why): item.why for item in deletions}.values():
            why.look_again(records)
        found = find_blockers(deletions, read_state(self._reader, deletions, records))
        for failed, cause in self._outcome.failed:
            if failed.attached_to and kind_of(type(failed)).holds_its_parent:
                found.setdefault(failed.attached_to, Blocker("needed", f"stays with {failed}: {cause}", (failed,)))
        for record in records:
            if record.id in found:
                self._keep(record, found[record.id])
        return [record for record in records if record.id not in found]

    def _ask_to_delete(self, seen: Resource) -> bool:
        """Whether there is now a deletion to wait for. One look for many would be stale for the last."""
        try:
            fresh = self._reread([seen])
            if fresh and not self._unblocked(fresh):
                return False
            for now in fresh:
                self.admit(replace(self._deletions[seen.id], resource=now))
            self.let_go(seen)
            if fresh and self._slow[type(seen)].ask(fresh[0]):
                return True
            self._note_gone(seen)
        except PortkeeperError as error:
            self._fail([seen], error)
        return False

    def _await(self, polls: Iterator[Collection[str]], going: list[Resource]) -> None:
        polls_are_frequent_until = time.monotonic() + POLLS_PER_WAIT * POLL_SECONDS
        while going:
            try:
                ended = each(partial(self._has_ended, listed=next(polls)), going, self.cloud.concurrency)
                going = [resource for resource, done in zip(going, ended, strict=True) if not done]
            except PortkeeperError as error:
                self._fail(going, error)
                going = []
            next_poll = time.monotonic() + POLL_SECONDS
            self._remove_freed(until=next_poll if going and next_poll < polls_are_frequent_until else math.inf)

    def _has_ended(self, seen: Resource, listed: Collection[str]) -> bool:
        try:
            if seen.id in listed or not self._slow[type(seen)].has_gone(seen):
                return False
            self._note_gone(seen)
        except PortkeeperError as error:
            self._fail([seen], error)
        return True

    def _note_gone(self, resource: Resource) -> None:
        self._reader.deleted.add(resource.id)
        self._succeed(resource)

    def _take_freed(self) -> list[Resource]:
        """The contents of the bundles whose slow ones are gone. If one of those stays, they are kept with it."""
        freed: list[Resource] = []
        waiting = []
        for bundle in self._bundles:
            slow = [resource for resource in bundle if type(resource) in self._slow]
            contents = [resource for resource in bundle if type(resource) not in self._slow]
            if stays := next((one for one in slow if one.id not in self._leaving), None):
                self._keep_with(stays, contents)
            elif all(one.id in self._reader.deleted for one in slow):
                freed += contents
            else:
                waiting.append(bundle)
        self._bundles = waiting
        return freed

    def _remove_freed(self, until: float = math.inf) -> None:
        """Kinds that are not begun by then are put back, to share their look with what is freed next."""
        sequences: dict[type[Resource] | None, list[Resource]] = defaultdict(list)
        for resource in self._take_freed():
            sequences[type(resource) if kind_of(type(resource)).is_independent else None].append(resource)
        each(partial(self._remove_in_order, until=until), sequences.values())

    def _remove_in_order(self, resources: list[Resource], until: float) -> None:
        for of_kind in by_kind(resources):
            if time.monotonic() < until:
                self._remove_kind(of_kind)
            else:
                self._bundles.append(of_kind)

    def _remove_kind(self, resources: list[Resource]) -> None:
        size = len(resources) if resources and kind_of(type(resources[0])).judged_whole else BATCH
        for start in range(0, len(resources), size):
            self._remove_batch(resources[start : start + size])

    def _remove_batch(self, batch: list[Resource]) -> None:
        for look in range(1, LOOKS + 1):
            try:
                if look > 1:
                    pause(POLL_SECONDS / 2, "waiting to look again")
                fresh = self._reread(batch)
                free = self._unblocked(fresh)
            except PortkeeperError as error:
                self._fail(batch, error)
                return
            existing = {resource.id for resource in fresh}
            for seen in batch:
                if seen.id not in existing:
                    self._succeed(seen)
            stale = each(partial(self._try_deleting, last=look == LOOKS), free, self.cloud.concurrency)
            batch = [resource for resource, again in zip(free, stale, strict=True) if again]
            if not batch:
                return

    def _try_deleting(self, resource: Resource, *, last: bool) -> bool:
        """Whether the resource changed under us, and needs another look."""
        kind = kind_of(type(resource))
        try:
            self.admit(replace(self._deletions[resource.id], resource=resource))
            try:
                kind.delete(self.cloud, resource)
            except Conflict as error:
                if error.status == 409 and not last:
                    kind.loosen(self._reader, resource)
                raise
        except NotFound:
            self._succeed(resource)
        except PortkeeperError as error:
            if isinstance(error, Conflict) and not last:
                return True
            self._fail([resource], error)
        else:
            self._succeed(resource)
        return False
