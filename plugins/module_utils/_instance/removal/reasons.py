"""The reasons to delete what an instance has, each with the proof that it still holds."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._engine.kind import Reader
from ..._kinds.port.record import Port
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume
from ..._model.deletion import Blocker, DeleteReason, Deletion
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.reservation import reservations, reserved_by

RENEWED, DEPLOYMENT_IN_USE = "renewed", "deployment_in_use"


def _servers_of_owners(reader: Reader, deletions: Sequence[Deletion]) -> list[Server]:
    """The servers of their own instances, or for what a deployment shares, all of its servers."""
    nova = reader.cloud.nova
    marks = {item.resource.mark for item in deletions if item.resource.mark}
    servers: list[Server] = []
    for shared in {mark.shared for mark in marks}:
        names = {key: name for key, name in nova.names(shared).items() if key not in reader.leaving}
        if names and shared in marks:
            servers += [replace(s, mark=shared.of(s.name)) for s in nova.servers(shared.server_tag) if s.id in names]
        else:
            servers += filter(None, (nova.server(key) for key, name in names.items() if shared.of(name) in marks))
    return servers


def _ports_of_owners(reader: Reader, deletions: Sequence[Deletion]) -> list[Port]:
    return reader.cloud.neutron.ports.owned(description=sorted({str(item.resource.mark) for item in deletions}))


class Expired(DeleteReason):
    """Its server's lease has ended."""

    reason = "expired"

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        renewed = isinstance(now, Server) and not now.has_expired(state.now)
        return Blocker(RENEWED, "has a new lease") if renewed else None


class ExpiredWithoutServer(Expired):
    """Someone has deleted the server, so the copy of its lease on the volumes decides."""

    reads = (_servers_of_owners,)

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        renewed = isinstance(now, Volume) and not now.has_expired(state.now)
        has_server = any(server.mark == now.mark for server in state.staying(Server))
        return Blocker(RENEWED, "has a new lease or a new server") if renewed or has_server else None


class NeverRan(DeleteReason):
    """A server that failed to boot, or a volume that no server was given."""

    reason = "never_ran"

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        is_empty = now.never_ran if isinstance(now, Server) else isinstance(now, Volume) and not now.served
        return None if is_empty else Blocker("changed", "has come into use since it was examined, and may hold data")


class SoftDeleted(DeleteReason):
    """A server that was deleted, and that the cloud keeps for a while."""

    reason = "soft_deleted"

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        deleted = isinstance(now, Server) and now.status == "SOFT_DELETED"
        return None if deleted else Blocker("changed", "has been restored since it was examined")


class Leftover(DeleteReason, kw_only=True):
    """A port or trunk of an earlier attempt, which no server was given."""

    reason = "leftover"
    reads = (_servers_of_owners, _ports_of_owners)
    # The IDs of those that the plan knew of. Any other has come since, for a server that has gone since.
    reservations: Collection[str] = ()

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        port_id = getattr(now, "port_id", now.id)
        server = next((server for server in state.staying(Server) if port_id in server.manifest.ports), None)
        if server:
            return Blocker("server_exists", f"was given to {server}", (server,))
        claims = (claim for claim, _ in reservations(state.staying(Port)) if claim.id not in self.reservations)
        return next(map(reserved_by, claims), None)


class Replaced(DeleteReason, kw_only=True):
    """A server whose drift only a new disk can remove, or the boot volume that goes with it."""

    reason = "replaced"
    planned: Server

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        if not isinstance(now, Server):
            return None
        if any(getattr(now.manifest, key) != getattr(self.planned.manifest, key) for key in ("boot", "underway")):
            return Blocker("changed", "has been changed by another run since it was examined")
        if not set(now.transient_volume_ids) <= set(self.planned.transient_volume_ids):
            return Blocker("changed", "has been given a volume that Nova would delete with it")
        return Blocker("changed", f"is {now.frozen}") if now.frozen else None


class LastUserGone(DeleteReason):
    """What a deployment shares goes once it has no server."""

    reason = "last_user_gone"
    reads = (_servers_of_owners,)

    def doubt(self, now: Resource, state: CloudState) -> Blocker | None:
        server = next((s for s in state.staying(Server) if s.mark and s.mark.shared == now.mark), None)
        return Blocker(DEPLOYMENT_IN_USE, f"may be needed by {server}", (server,)) if server else None
