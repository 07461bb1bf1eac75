"""The one code path that deletes. Rollback, teardown, prune and cleanup differ only in what they doom, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from .._budget import pause
from .._cloud.client import Cloud
from .._cloud.records import Resource, SecurityGroup, Server
from .._errors import Conflict, NotFound, PortkeeperError
from .._marks import Mark
from .._parallel import each
from .._polling import POLL_SECONDS
from .._progress import Progress
from .deletion import delete
from .doomed import Doomed
from .holds import ORDER, holds
from .look import Lookout
from .snapshot import Hold

# So many share one second look. It bounds the time between that look and a deletion.
BATCH = 50
LOOKS = 3


@dataclass
class Outcome:
    removed: list[Doomed] = field(default_factory=list)
    held: list[tuple[Resource, Hold]] = field(default_factory=list)
    failed: list[tuple[Resource, str]] = field(default_factory=list)
    # The removed servers that the cloud keeps for a while.
    soft_deleted: list[Server] = field(default_factory=list)

    def causes(self) -> dict[str, str]:
        """By ID, why each resource that remains does so."""
        failed = {resource.id: f"could not be deleted: {cause}" for resource, cause in self.failed}
        return failed | {resource.id: hold.detail for resource, hold in self.held}

    def remains(self) -> list[str]:
        causes = self.causes()
        return [f"{resource} {causes[resource.id]}" for resource, _ in (*self.failed, *self.held)]


class Removal:
    """Deletes bundles of resources. What shares a bundle with a server stays until that server is proven gone.

    Nothing here raises: one failure stops only what depends on it, and the outcome accounts for every resource.
    """

    def __init__(
        self,
        cloud: Cloud,
        bundles: Iterable[Sequence[Doomed]],
        *,
        gone: Collection[Resource] = (),
        unknown_to_nova: Collection[str] = (),
        rejudge: Callable[[Sequence[Resource]], Mapping[str, Hold]] | None = None,
        let_go: Callable[[Server], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`gone` is what an earlier removal took, or would take.

        `rejudge` proves an Orphan again. It gets fresh records of one kind.
        `let_go` is called for a server that is about to go, and keeps it by raising.
        """
        self._cloud = cloud
        bundles = list(bundles)
        self._doomed = {item.resource.id: item for bundle in bundles for item in bundle}
        self._bundles = [[item.resource for item in bundle] for bundle in bundles if bundle]
        self._leaving = {*self._doomed, *(resource.id for resource in gone)}
        self._gone_servers = {resource.id for resource in gone if isinstance(resource, Server)}
        self._lookout = Lookout(cloud, self._leaving, self._gone_servers, set(unknown_to_nova))
        self._rejudge = rejudge or (lambda _: {})
        self._let_go = let_go or (lambda _: None)
        self._progress = progress or Progress()
        self._reclaimed: set[str] = set()
        self._outcome = Outcome()

    def predict(self, foreseen: Mapping[str, Resource] | None = None) -> Outcome:
        """What `run` would do, by reads alone, once the earlier steps had made these changes."""
        self._lookout.foreseen, self._rejudge = foreseen or {}, lambda _: {}
        for server in _servers([self._predict(_servers(self._bundles))]):
            self._let_go(server)
            self._server_is_gone(server)
        for batch in _by_kind(self._take_freed()):
            self._outcome.removed += [self._doomed[resource.id] for resource in self._predict(batch)]
        return self._outcome

    def _predict(self, batch: Sequence[Resource]) -> list[Resource]:
        try:
            return self._unheld(batch)
        except PortkeeperError as error:
            self._fail(batch, error)
            return []

    def run(self) -> Outcome:
        self._progress.start(len(self._doomed), "deletions")
        servers = _servers(self._bundles)
        asked = each(self._ask_to_delete, servers, self._cloud.concurrency)
        going = [server for server, accepted in zip(servers, asked, strict=True) if accepted]
        self._remove_freed()
        for mark in {server.mark.shared for server in going if server.mark}:
            self._await_servers(mark, [server for server in going if server.mark and server.mark.shared == mark])
        return self._outcome

    def _keep(self, resource: Resource, hold: Hold) -> None:
        self._leaving.discard(resource.id)
        self._outcome.held.append((resource, hold))
        self._progress.advance(done=1)

    def _fail(self, resources: Sequence[Resource], cause: object) -> None:
        for resource in resources:
            self._leaving.discard(resource.id)
            self._outcome.failed.append((resource, str(cause)))
        self._progress.advance(failed=len(resources))

    def _succeed(self, resource: Resource) -> None:
        self._outcome.removed.append(self._doomed[resource.id])
        self._progress.advance(done=1)

    def _unheld(self, records: Sequence[Resource]) -> list[Resource]:
        """Keep those that something holds, and return the others."""
        if not records:
            return []
        doomed = [self._doomed[record.id] for record in records]
        retractions = self._rejudge(records)
        found = holds(doomed, replace(self._lookout.around(doomed, records), retractions=retractions))
        for record in records:
            if record.id in found:
                self._keep(record, found[record.id])
        return [record for record in records if record.id not in found]

    def _ask_to_delete(self, seen: Server) -> bool:
        """Whether there is now a deletion to wait for."""
        try:
            fresh = self._lookout.reread([seen])
            if fresh and not self._unheld(fresh):
                return False
            self._let_go(seen)
            if all(map(self._is_as_good_as_gone, _servers([fresh]))):
                self._server_is_gone(seen)
                return False
            if seen.id not in self._reclaimed:
                self._cloud.nova.delete_server(seen.id)
        except PortkeeperError as error:
            self._fail([seen], error)
            return False
        return True

    def _await_servers(self, mark: Mark, going: list[Server]) -> None:
        listings = self._cloud.nova.poll_deletions(mark).listings("waiting for the server to go")
        while going:
            try:
                listed = next(listings)
                ended = each(partial(self._has_ended, listed=listed), going, self._cloud.concurrency)
                going = [server for server, done in zip(going, ended, strict=True) if not done]
            except PortkeeperError as error:
                self._fail(going, error)
                going = []
            self._remove_freed()

    def _has_ended(self, seen: Server, listed: Collection[str]) -> bool:
        if seen.id in listed:
            return False
        try:
            # Absence from a listing proves nothing.
            server = self._cloud.nova.server(seen.id)
            if server is None or self._is_as_good_as_gone(server):
                self._server_is_gone(seen)
            elif server.status == "ERROR" and not server.task_state:
                self._fail([seen], f"it is in ERROR: {server.fault}")
            else:
                return False
        except PortkeeperError as error:
            self._fail([seen], error)
        return True

    def _is_as_good_as_gone(self, server: Server) -> bool:
        """A soft-deleted server is, unless it clings to volumes or to ports that outlive it. Then it is reclaimed."""
        if server.status != "SOFT_DELETED" or server.id in self._reclaimed:
            return False
        if not server.volume_ids:
            attached = self._cloud.neutron.ports.owned(device_id=server.id)
            if all(port.id in self._leaving for port in attached):
                self._outcome.soft_deleted.append(server)
                return True
        self._cloud.nova.reclaim(server.id)
        self._reclaimed.add(server.id)
        return False

    def _server_is_gone(self, server: Server) -> None:
        self._gone_servers.add(server.id)
        self._succeed(server)

    def _take_freed(self) -> list[Resource]:
        """The contents of the bundles whose servers are gone. Those of a server that stays are kept with it."""
        freed: list[Resource] = []
        waiting = []
        for bundle in self._bundles:
            servers = _servers([bundle])
            contents = [resource for resource in bundle if not isinstance(resource, Server)]
            if stays := next((server for server in servers if server.id not in self._leaving), None):
                for resource in contents:
                    self._keep(resource, Hold("server_exists", f"stays with {stays}", (stays,)))
            elif all(server.id in self._gone_servers for server in servers):
                freed += contents
            else:
                waiting.append(bundle)
        self._bundles = waiting
        return freed

    def _remove_freed(self) -> None:
        for of_kind in _by_kind(self._take_freed()):
            # Groups hold each other, so they are judged as a whole.
            size = len(of_kind) if isinstance(of_kind[0], SecurityGroup) else BATCH
            for start in range(0, len(of_kind), size):
                self._remove_batch(of_kind[start : start + size])

    def _remove_batch(self, batch: list[Resource]) -> None:
        for look in range(1, LOOKS + 1):
            try:
                if look > 1:
                    pause(POLL_SECONDS / 2, "waiting to look again")
                fresh = self._lookout.reread(batch)
                free = self._unheld(fresh)
            except PortkeeperError as error:
                self._fail(batch, error)
                return
            existing = {resource.id for resource in fresh}
            for seen in batch:
                if seen.id not in existing:
                    self._succeed(seen)
            stale = each(partial(self._try_deleting, last=look == LOOKS), free, self._cloud.concurrency)
            batch = [resource for resource, again in zip(free, stale, strict=True) if again]
            if not batch:
                return

    def _try_deleting(self, resource: Resource, *, last: bool) -> bool:
        """Whether the resource changed under us, and needs another look."""
        try:
            delete(self._cloud, resource)
        except NotFound:
            self._succeed(resource)
        except PortkeeperError as error:
            if isinstance(error, Conflict) and not last:
                return True
            self._fail([resource], error)
        else:
            self._succeed(resource)
        return False


def _servers(bundles: Iterable[Sequence[Resource]]) -> list[Server]:
    return [resource for bundle in bundles for resource in bundle if isinstance(resource, Server)]


def _by_kind(resources: Iterable[Resource]) -> list[list[Resource]]:
    kinds: dict[type[Resource], list[Resource]] = {kind: [] for kind in ORDER}
    for resource in resources:
        kinds[type(resource)].append(resource)
    return [of_kind for of_kind in kinds.values() if of_kind]
