"""Each reason for which something may be deleted, with the proof that it still holds. Pure."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from .records import Port, Resource, Server, Volume
from .reservation import reservations
from .snapshot import Hold, Snapshot, reserved_by

RENEWED, DEPLOYMENT_IN_USE = "renewed", "deployment_in_use"


@dataclass(frozen=True, kw_only=True)
class Ground:
    # The stable code that results give.
    reason: ClassVar[str]
    # Whether its proof needs the servers that the deployment has now.
    needs_servers: ClassVar[bool] = False
    # The ports whose floating IP or trunk may go although they stay.
    serving: Collection[str] = ()
    unprotected: bool = False

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        """Why this is no longer a reason to delete the resource, whose mark is known to be unchanged."""
        raise NotImplementedError


@dataclass(frozen=True)
class Doomed:
    resource: Resource
    why: Ground

    @property
    def instance(self) -> str | None:
        return self.resource.mark.instance if self.resource.mark else None


class Dismissed(Ground):
    """The user named its instance or deployment. The mark is all the proof there is."""

    reason = "teardown"

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        return None


class Undeclared(Dismissed):
    reason = "undeclared"


class Expired(Ground):
    reason = "expired"

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        renewed = isinstance(now, Server) and not now.has_expired(snapshot.now)
        return Hold(RENEWED, "has a new lease") if renewed else None


class ExpiredWithoutServer(Expired):
    """Someone has deleted the server, so the copy of its lease on the volumes decides."""

    needs_servers = True

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        renewed = isinstance(now, Volume) and not now.has_expired(snapshot.now)
        has_server = any(server.mark == now.mark for server in snapshot.staying(Server))
        return Hold(RENEWED, "has a new lease or a new server") if renewed or has_server else None


class NeverRan(Ground):
    """A server that failed to boot, or a volume that no server was given."""

    reason = "never_ran"

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        is_empty = now.stillborn if isinstance(now, Server) else isinstance(now, Volume) and not now.served
        return None if is_empty else Hold("changed", "has come into use since it was examined, and may hold data")


class SoftDeleted(Ground):
    reason = "soft_deleted"

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        deleted = isinstance(now, Server) and now.status == "SOFT_DELETED"
        return None if deleted else Hold("changed", "has been restored since it was examined")


@dataclass(frozen=True, kw_only=True)
class Leftover(Ground):
    """A port or trunk of an earlier attempt, which no server was given."""

    reason = "leftover"
    needs_servers = True
    # The IDs of those that the plan knew of. Any other has come since, for a server that has gone since.
    reservations: Collection[str] = ()

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        port_id = getattr(now, "port_id", now.id)
        server = next((server for server in snapshot.staying(Server) if port_id in server.manifest.ports), None)
        if server:
            return Hold("server_exists", f"was given to {server}", (server,))
        claims = (claim for claim, _ in reservations(snapshot.staying(Port)) if claim.id not in self.reservations)
        return next(map(reserved_by, claims), None)


@dataclass(frozen=True, kw_only=True)
class Replaced(Ground):
    """A server whose drift only a new disk can remove, or the boot volume that goes with it."""

    reason = "replaced"
    planned: Server

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        if not isinstance(now, Server):
            return None
        if any(getattr(now.manifest, key) != getattr(self.planned.manifest, key) for key in ("boot", "underway")):
            return Hold("changed", "has been changed by another run since it was examined")
        if not set(now.transient_volume_ids) <= set(self.planned.transient_volume_ids):
            return Hold("changed", "has been given a volume that Nova would delete with it")
        return Hold("changed", f"is {now.frozen}") if now.frozen else None


class LastUserGone(Ground):
    """What a deployment shares goes once it has no server."""

    reason = "last_user_gone"
    needs_servers = True

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        server = next((s for s in snapshot.staying(Server) if s.mark and s.mark.shared == now.mark), None)
        return Hold(DEPLOYMENT_IN_USE, f"may be needed by {server}", (server,)) if server else None


@dataclass(frozen=True, kw_only=True)
class MadeByThisRun(Ground):
    reason = "rollback"
    # What the run put in its server's manifest, and any other run that takes the server over replaces.
    pending: str = ""
    unprotected: bool = True

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        taken = isinstance(now, Server) and now.manifest.pending != self.pending
        return Hold("taken_over", "has been taken over by another run") if taken else None


class Orphan(Ground):
    reason = "orphan"

    def doubt(self, now: Resource, snapshot: Snapshot) -> Hold | None:
        return snapshot.retractions.get(now.id)
