"""How servers are listed, and what blocks their deletion."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ..._base.errors import CloudError, PortkeeperError
from ..._base.parallel import each
from ..._base.polling import SharedPoll
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, SlowDeletion, Users
from ..._model.deletion import CHANGED, Blocker, DeletionResult, Orphan
from ..._model.labels import Labels
from ..._model.marks import Mark
from ..._model.state import CloudState
from ..port.operations import give_back
from ..volume.kind import KEPT, snapshot_blockers
from ..volume.record import Volume
from .orphans import SweptServers
from .record import NOVA_PRESERVES, TOO_OLD_TO_PRESERVE, Server
from .saving import saving_what_stays

_CANNOT_BE_SAVED = Blocker("kept_volume", f"is to stay, and {TOO_OLD_TO_PRESERVE}")


class ServerDeletion(SlowDeletion[Server]):
    def __init__(self, reader: Reader, result: DeletionResult) -> None:
        super().__init__(reader, result)
        self._nova = reader.cloud.nova
        # A build that aborts takes a deletion that was queued behind it along.
        self._asked_during_build: set[str] = set()

    def ask(self, resource: Server) -> bool:
        if self._is_as_good_as_gone(resource):
            return False
        if resource.status == "BUILD":
            self._asked_during_build.add(resource.id)
        if resource.id not in self.reader.reclaimed:
            with saving_what_stays(self.reader, resource):
                self._nova.delete_server(resource.id)
        return True

    def polls(self, deployment: Mark | None) -> Iterator[Collection[str]]:
        """A server keeps its status while it is being deleted. Others' have no tag to list them by."""
        statuses = ("ACTIVE", "SHUTOFF", "BUILD")
        poll = self._nova.poll_names(deployment, *statuses) if deployment else SharedPoll[Any](lambda _: ())
        return poll.listings("waiting for the server to go")

    def has_gone(self, resource: Server) -> bool:
        server = self._nova.server(resource.id)
        if server is None or self._is_as_good_as_gone(server):
            return True
        if server.status == "ERROR" and not server.task_state:
            if server.id not in self._asked_during_build:
                raise CloudError(f"it is in ERROR: {server.fault}")
            self._asked_during_build.remove(server.id)
            self._nova.delete_server(server.id)
        return False

    def finish(self, gone: Sequence[Server]) -> None:
        for server in gone:
            try:
                give_back(self.reader.cloud, server.manifest.dns_names)
            except PortkeeperError as error:
                ports = ", ".join(server.manifest.dns_names)
                self.result.unrestored.append((server, f"the dns_name is not restored on port {ports}: {error}"))
        self.result.soft_deleted = [one for one in self.result.soft_deleted if one.id not in self.reader.reclaimed]

    def _is_as_good_as_gone(self, server: Server) -> bool:
        """A soft-deleted server is, unless it clings to volumes or to ports that outlive it. Then it is reclaimed."""
        if server.status != "SOFT_DELETED" or server.id in self.reader.reclaimed:
            return False
        project = self._nova.other
        if not (server.mark or (project and project.is_gone)):
            return True  # its owner can still restore it
        if not (server.volume_ids or server.manifest.unbound):
            attached = self.reader.cloud.neutron.ports.owned(device_id=server.id)
            if all(port.id in self.reader.leaving for port in attached):
                self.result.soft_deleted.append(server)
                return True
        reclaim(self.reader, server.id)
        return False


class Servers(SweptServers):
    record = Server
    slow_deletion = ServerDeletion

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Server]:
        return cloud.nova.servers(Mark(deployment).server_tag if deployment else None)

    def reread(self, reader: Reader, ids: list[str]) -> list[Server | None]:
        return each(reader.cloud.nova.server, ids, reader.cloud.concurrency)

    def read_users(self, reader: Reader, resources: Sequence[Server], reasons: Reasons) -> Users:
        transient = [key for server in resources for key in server.transient_volume_ids]
        volumes = list(filter(None, each(reader.cloud.cinder.volume, transient, reader.cloud.concurrency)))
        leaving = [key for server in resources for key in server.volume_ids if key in reader.leaving]
        uses = snapshot_blockers(reader, leaving) if leaving else {}
        if transient and reader.cloud.nova.highest_version() < NOVA_PRESERVES:
            uses |= {key: _CANNOT_BE_SAVED for key in transient if key not in reader.leaving}
        return Users(volumes, uses)

    def blockers(self, resources: Sequence[Server], reasons: Reasons, state: CloudState) -> Blockers:
        for server in resources:
            is_orphan = isinstance(reasons[server.id], Orphan)
            if not (server.mark or is_orphan):
                yield server.id, CHANGED
            if server.locked:
                yield server.id, Blocker("locked", "is locked; unlock it and run again")
            for volume_id in () if is_orphan else server.volume_ids:
                yield server.id, _attached_volume(server, volume_id, state)

    def delete(self, cloud: Cloud, resource: Server) -> None:
        cloud.nova.delete_server(resource.id)

    def relabel(self, cloud: Cloud, resource: Server, labels: Labels) -> Server:
        """In this order, a server that has a mark is found by its tag or its name wherever a run is killed."""
        nova = cloud.nova
        nova.retag(resource.id, labels.add_tags, ())
        if labels.metadata:
            nova.set_metadata(resource.id, labels.metadata)
        if labels.name:
            nova.rename(resource.id, labels.name)
        nova.retag(resource.id, (), labels.remove_tags)
        nova.delete_metadata(resource.id, labels.remove_keys)
        return labels.applied_to(resource)

    def quota(self, resource: Server) -> dict[str, int]:
        return {"instances": 1, "cores": resource.vcpus, "ram": resource.ram}


def _attached_volume(server: Server, volume_id: str, state: CloudState) -> Blocker | None:
    volume = state.get(Volume, volume_id) or Volume(id=volume_id)
    is_leaving = volume_id in state.leaving
    if is_leaving and volume_id in state.uses:
        return Blocker("has_snapshot", f"stays, since {volume} {state.uses[volume_id].detail}", (volume,))
    is_ours = volume.mark or volume_id in server.manifest.own
    is_newly_kept = is_leaving and volume.keep
    if volume_id in server.transient_volume_ids and is_ours and (is_newly_kept or volume_id in state.uses):
        cause = KEPT.detail if is_newly_kept else state.uses[volume_id].detail
        return Blocker("kept_volume", f"would take {volume} with it, which {cause}", (volume,))
    return None


def reclaim(reader: Reader, server_id: str) -> None:
    reader.cloud.nova.reclaim(server_id)
    reader.reclaimed.add(server_id)
