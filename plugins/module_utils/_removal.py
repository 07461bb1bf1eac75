"""The one code path that deletes, for rollback, teardown and cleanup alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ._budget import pause
from ._cloud.client import Cloud
from ._cloud.records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from ._errors import CloudError, Conflict, NotFound, PortkeeperError
from ._holds import Hold, HoldFinder
from ._marks import Mark
from ._parallel import each
from ._polling import POLL_SECONDS
from ._progress import Progress

ORDER: tuple[type[Resource], ...] = (FloatingIp, Trunk, Port, Volume, SecurityGroup)
# So many share one second look. It bounds the time between that look and a deletion.
BATCH = 50
LOOKS = 3
_SETTLED_VOLUME = {"available", "error", "error_deleting", "error_extending", "error_restoring"}
_VOLUME_RELEASE_POLLS = 60

Veto = Callable[[Sequence[Resource]], Mapping[str, Hold]]


@dataclass
class Outcome:
    removed: list[Resource] = field(default_factory=list)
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
        bundles: Iterable[Sequence[Resource]],
        *,
        serving: Collection[str] = (),
        gone: Collection[Resource] = (),
        veto: Veto | None = None,
        let_go: Callable[[Server], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`gone` is what an earlier removal took, or would take.

        `veto` adds the caller's own objections to the second look. It gets fresh records of one kind.
        `let_go` is called for a server that is about to go, and keeps it by raising.
        """
        self._cloud = cloud
        self._bundles = [bundle for bundle in bundles if bundle]
        self._holds = HoldFinder(cloud, serving=serving)
        self._veto = veto or (lambda _: {})
        self._let_go = let_go or (lambda _: None)
        self._progress = progress or Progress()
        self._leaving = {resource.id for bundle in (*self._bundles, gone) for resource in bundle}
        self._holds.gone_servers.update(resource.id for resource in gone if isinstance(resource, Server))
        self._reclaimed: set[str] = set()
        self._outcome = Outcome()

    def predict(self) -> Outcome:
        """What `run` would do, by reads alone."""
        for server in _servers(self._bundles):
            if server.locked:
                self._keep(server, _LOCKED)
            else:
                self._let_go(server)
                self._server_is_gone(server)
        resources = self._take_freed()
        for kind in ORDER:
            batch = [resource for resource in resources if type(resource) is kind]
            try:
                self._outcome.removed += self._unheld(batch, self._holds.find(batch, self._leaving))
            except PortkeeperError as error:
                for resource in batch:
                    self._fail(resource, error)
        return self._outcome

    def run(self) -> Outcome:
        self._progress.start(sum(map(len, self._bundles)), "deletions")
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

    def _fail(self, resource: Resource, cause: object) -> None:
        self._leaving.discard(resource.id)
        self._outcome.failed.append((resource, str(cause)))
        self._progress.advance(failed=1)

    def _succeed(self, resource: Resource) -> None:
        self._outcome.removed.append(resource)
        self._progress.advance(done=1)

    def _unheld(self, resources: Sequence[Resource], holds: Mapping[str, Hold]) -> list[Resource]:
        for resource in resources:
            if resource.id in holds:
                self._keep(resource, holds[resource.id])
        return [resource for resource in resources if resource.id not in holds]

    def _ask_to_delete(self, seen: Server) -> bool:
        """Whether there is now a deletion to wait for."""
        try:
            server = self._cloud.nova.server(seen.id)
            if server is None or self._is_as_good_as_gone(server):
                self._let_go(seen)
                self._server_is_gone(seen)
                return False
            if server.mark != seen.mark or not server.mark:
                hold: Hold | None = _CHANGED
            else:
                hold = _LOCKED if server.locked else self._veto([server]).get(server.id)
            if hold:
                self._keep(seen, hold)
                return False
            self._let_go(seen)
            if server.id not in self._reclaimed:
                self._cloud.nova.delete_server(server.id)
        except PortkeeperError as error:
            self._fail(seen, error)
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
                for server in going:
                    self._fail(server, error)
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
                self._fail(seen, f"it is in ERROR: {server.fault}")
            else:
                return False
        except PortkeeperError as error:
            self._fail(seen, error)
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
        self._holds.gone_servers.add(server.id)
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
            elif all(server.id in self._holds.gone_servers for server in servers):
                freed += contents
            else:
                waiting.append(bundle)
        self._bundles = waiting
        return freed

    def _remove_freed(self) -> None:
        resources = self._take_freed()
        for kind in ORDER:
            of_kind = [resource for resource in resources if type(resource) is kind]
            # Groups hold each other, so they are judged as a whole.
            size = len(of_kind) + 1 if kind is SecurityGroup else BATCH
            for start in range(0, len(of_kind), size):
                self._remove_batch(of_kind[start : start + size])

    def _remove_batch(self, batch: list[Resource]) -> None:
        for look in range(1, LOOKS + 1):
            try:
                if look > 1:
                    pause(POLL_SECONDS / 2, "waiting to look again")
                fresh = self._look_again(batch)
                objections = self._objections(batch, fresh)
                # What the caller spares goes on holding the rest.
                unopposed = [resource for resource in fresh.values() if resource.id not in objections]
                holds = self._holds.find(unopposed, self._leaving.difference(objections)) | objections
            except PortkeeperError as error:
                for resource in batch:
                    self._fail(resource, error)
                return
            for seen in batch:
                if seen.id not in fresh:
                    self._succeed(seen)
            free = self._unheld(list(fresh.values()), holds)
            stale = each(partial(self._try_deleting, last=look == LOOKS), free, self._cloud.concurrency)
            batch = [resource for resource, again in zip(free, stale, strict=True) if again]
            if not batch:
                return

    def _objections(self, batch: Sequence[Resource], fresh: Mapping[str, Resource]) -> dict[str, Hold]:
        objections = dict(self._veto(list(fresh.values()))) if fresh else {}
        for seen in batch:
            now = fresh.get(seen.id)
            if now and (now.mark, now.description) != (seen.mark, seen.description):
                objections[seen.id] = _CHANGED
            elif now and now.project_id != self._cloud.project_id:
                objections[seen.id] = Hold("other_project", "belongs to another project")
        return objections

    def _look_again(self, batch: Sequence[Resource]) -> dict[str, Resource]:
        ids = [resource.id for resource in batch]
        if isinstance(batch[0], Volume):
            found: Sequence[Resource | None] = each(self._released_volume, ids, self._cloud.concurrency)
        else:
            found = self._cloud.neutron.table_of(batch[0]).visible(id=ids)
        return {resource.id: resource for resource in found if resource and resource.id in ids}

    def _released_volume(self, volume_id: str) -> Volume | None:
        """Cinder refuses to delete a volume that is being made, or that a deleted server has yet to let go of."""
        polls = 0
        while (volume := self._cloud.cinder.volume(volume_id)) and volume.status not in _SETTLED_VOLUME:
            if volume.status not in {"creating", "downloading", "deleting"}:
                polls += 1
                if polls > _VOLUME_RELEASE_POLLS or set(volume.server_ids) - self._holds.gone_servers:
                    break
            pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
        return volume

    def _try_deleting(self, resource: Resource, *, last: bool) -> bool:
        """Whether the resource changed under us, and needs another look."""
        try:
            if isinstance(resource, Volume):
                self._delete_volume(resource)
            else:
                self._delete_from_neutron(resource)
        except NotFound:
            self._succeed(resource)
        except PortkeeperError as error:
            if isinstance(error, Conflict) and not last:
                return True
            self._fail(resource, error)
        else:
            self._succeed(resource)
        return False

    def _delete_from_neutron(self, resource: Resource) -> None:
        if isinstance(resource, Port) and resource.bound_by_nova:
            # Its server is proven gone, but a member may not delete a port that still names one.
            resource = self._cloud.neutron.unbind(resource)
        self._cloud.neutron.table_of(resource).delete(resource.id, resource.revision)

    def _delete_volume(self, volume: Volume) -> None:
        cinder = self._cloud.cinder
        try:
            cinder.delete_volume(volume.id)
        except CloudError:
            # A repeated request finds the volume already going, and is refused.
            if (now := cinder.volume(volume.id)) and now.status != "deleting":
                raise
        while now := cinder.volume(volume.id):
            if now.status != "deleting":
                raise CloudError(f"Cinder left it in status {now.status}")
            pause(POLL_SECONDS / 2, f"waiting for {volume} to go")


_LOCKED = Hold("locked", "is locked; unlock it and run again")
_CHANGED = Hold("changed", "changed hands while it was being examined")


def _servers(bundles: Iterable[Sequence[Resource]]) -> list[Server]:
    return [resource for bundle in bundles for resource in bundle if isinstance(resource, Server)]
