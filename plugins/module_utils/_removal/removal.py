"""The one code path that deletes. Rollback, teardown, prune and cleanup differ only in what they doom, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from .._base.budget import pause
from .._base.errors import Conflict, NotFound, PortkeeperError
from .._base.parallel import each
from .._base.polling import POLL_SECONDS
from .._base.progress import Progress
from .._cloud.client import Cloud
from .._kinds.lookout import Lookout
from .._kinds.registry import KINDS
from .._kinds.server import give_back
from .._model.doomed import Doomed
from .._model.marks import Mark
from .._model.outcome import Outcome
from .._model.records import Resource, Server
from .._model.snapshot import Hold
from .holds import holds
from .look import look_around, reread

# So many share one second look. It bounds the time between that look and a deletion.
BATCH = 50
LOOKS = 3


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
        admit: Callable[[Doomed], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`gone` is what an earlier removal took, or would take.

        `rejudge` proves an Orphan again. It gets fresh records of one kind.
        `admit` is called for whatever is about to go, and then `let_go` for a server. Each keeps it by raising.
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
        self._admit = admit or (lambda _: None)
        self._progress = progress or Progress()
        # A build that aborts takes a deletion that was queued behind it along.
        self._asked_during_build: set[str] = set()
        self._outcome = Outcome()

    def predict(self, foreseen: Mapping[str, Resource] | None = None) -> Outcome:
        """What `run` would do, by reads alone, once the earlier steps had made these changes."""
        self._lookout.foreseen, self._rejudge = foreseen or {}, lambda _: {}
        # Protection refuses a run before it comes to this, and the plan that it refused is shown whole.
        self._doomed = {key: replace(one, why=replace(one.why, unprotected=True)) for key, one in self._doomed.items()}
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
        for server in (server for server in servers if server.id in self._gone_servers):
            try:
                give_back(self._cloud, server.manifest.dns_names)
            except PortkeeperError as error:
                ports = ", ".join(server.manifest.dns_names)
                self._outcome.unrestored.append((server, f"the dns_name is not restored on port {ports}: {error}"))
        self._outcome.soft_deleted = [s for s in self._outcome.soft_deleted if s.id not in self._lookout.reclaimed]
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
        found = holds(doomed, replace(look_around(self._lookout, doomed, records), retractions=retractions))
        for record in records:
            if record.id in found:
                self._keep(record, found[record.id])
        return [record for record in records if record.id not in found]

    def _ask_to_delete(self, seen: Server) -> bool:
        """Whether there is now a deletion to wait for. One look for many servers would be stale for the last."""
        try:
            fresh = reread(self._lookout, [seen])
            if fresh and not self._unheld(fresh):
                return False
            for server in _servers([fresh]):
                self._admit(replace(self._doomed[seen.id], resource=server))
                if server.status == "BUILD":
                    self._asked_during_build.add(server.id)
            self._let_go(seen)
            if all(map(self._is_as_good_as_gone, _servers([fresh]))):
                self._server_is_gone(seen)
                return False
            if seen.id not in self._lookout.reclaimed:
                KINDS[Server].delete(self._cloud, seen)
        except PortkeeperError as error:
            self._fail([seen], error)
            return False
        return True

    def _await_servers(self, mark: Mark, going: list[Server]) -> None:
        # A server keeps its status while it is being deleted, so those listed have neither gone nor failed.
        poll = self._cloud.nova.poll_names(mark, "ACTIVE", "SHUTOFF", "BUILD")
        listings = poll.listings("waiting for the server to go")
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
            elif server.status != "ERROR" or server.task_state:
                return False
            elif seen.id in self._asked_during_build:
                self._asked_during_build.remove(seen.id)
                KINDS[Server].delete(self._cloud, server)
                return False
            else:
                self._fail([seen], f"it is in ERROR: {server.fault}")
        except PortkeeperError as error:
            self._fail([seen], error)
        return True

    def _is_as_good_as_gone(self, server: Server) -> bool:
        """A soft-deleted server is, unless it clings to volumes or to ports that outlive it. Then it is reclaimed."""
        if server.status != "SOFT_DELETED" or server.id in self._lookout.reclaimed:
            return False
        if not server.volume_ids:
            attached = self._cloud.neutron.ports.owned(device_id=server.id)
            if all(port.id in self._leaving for port in attached):
                self._outcome.soft_deleted.append(server)
                return True
        self._lookout.reclaim(server.id)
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
            size = len(of_kind) if KINDS[type(of_kind[0])].judged_whole else BATCH
            for start in range(0, len(of_kind), size):
                self._remove_batch(of_kind[start : start + size])

    def _remove_batch(self, batch: list[Resource]) -> None:
        for look in range(1, LOOKS + 1):
            try:
                if look > 1:
                    pause(POLL_SECONDS / 2, "waiting to look again")
                fresh = reread(self._lookout, batch)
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
        kind = KINDS[type(resource)]
        try:
            self._admit(self._doomed[resource.id])
            try:
                kind.delete(self._cloud, resource)
            except Conflict as error:
                if error.status == 409 and not last:
                    kind.loosen(self._lookout, resource)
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


def _servers(bundles: Iterable[Sequence[Resource]]) -> list[Server]:
    return [resource for bundle in bundles for resource in bundle if isinstance(resource, Server)]


def _by_kind(resources: Iterable[Resource]) -> list[list[Resource]]:
    kinds: dict[type[Resource], list[Resource]] = {kind: [] for kind in KINDS}
    for resource in resources:
        kinds[type(resource)].append(resource)
    return [of_kind for of_kind in kinds.values() if of_kind]
