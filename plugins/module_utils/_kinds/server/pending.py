"""Lets a run roll back its work on a server, unless a later run has come to rely on it.

Until it is done, a run names itself in the server's manifest. A later run puts its own name there, then looks for a
notice of rollback. A rollback puts up that notice, then looks for its own name. So at least one sees the other.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..._base.budget import seconds_left
from ..._base.polling import despite_lag
from ..._cloud.nova import Nova
from ..._engine.run import Rival
from ..._model.marks import ROLLBACK_NOTICE, VALUE_LENGTH, Manifest
from .record import Server

# A rollback waits at most so long, and a quarter of its time, for a new server to have a host.
PLACEMENT_SECONDS = 20


class Pending:
    """One run's claim on one server."""

    def __init__(self, nova: Nova, run_id: str) -> None:
        self._nova, self.run_id = nova, run_id
        self.server_id = ""
        self._doubted_ids: list[str] = []
        self._description: str | None = None

    @property
    def name(self) -> str:
        """What the manifest is to say, until the run confirms."""
        return self.run_id if self.server_id else ""

    def stamped(self, manifest: Manifest) -> Manifest:
        return replace(manifest, pending=self.name, strangers=self._doubted_ids if self.name else [])

    def take(self, seen: Server, doubted_ids: list[str]) -> None:
        nova = self._nova
        server = nova.server(seen.id)
        if not server or (server.manifest, server.rolling_back) != (seen.manifest, seen.rolling_back):
            raise Rival
        if server.rolling_back:
            nova.describe(server.id, server.description)
        self.server_id, self._doubted_ids = server.id, doubted_ids
        nova.set_metadata(server.id, self.stamped(server.manifest).as_metadata())
        if seen.manifest.pending and (not (server := nova.server(seen.id)) or server.rolling_back):
            raise Rival

    def describe(self, server_id: str, description: str) -> None:
        """During a rollback, the description is the notice, so a new one waits."""
        if self._description is None:
            self._nova.describe(server_id, description)
        else:
            self._description = description

    @contextmanager
    def rollback(self) -> Iterator[Server | None]:
        """Yield the server if another run has taken it over, and None if the rollback may go on."""
        nova = self._nova
        server = self._once_placed() if self.server_id else None
        if not server or server.never_ran:
            yield None
            return
        if server.manifest.pending != self.run_id:
            yield server
            return
        self._description = server.description
        nova.describe(server.id, (ROLLBACK_NOTICE + server.description)[:VALUE_LENGTH])
        try:
            server = nova.server(server.id)
            yield server if server and server.manifest.pending != self.run_id else None
        finally:
            description, self._description = self._description, None
            if self.server_id:
                nova.describe(self.server_id, description)

    def _once_placed(self) -> Server | None:
        """Nova may lose a description that it is given while the server has no host yet."""
        seconds = min(PLACEMENT_SECONDS, seconds_left("waiting for the server to be given a host") / 4)
        return despite_lag(lambda: self._nova.server(self.server_id), lambda now: now and now.awaits_host, seconds)

    def give_up(self) -> None:
        """After a rollback that left the server as it was."""
        server = self._nova.server(self.server_id) if self.server_id else None
        if server and server.manifest.pending == self.run_id:
            self._nova.set_metadata(server.id, replace(server.manifest, pending="", strangers=[]).as_metadata())
