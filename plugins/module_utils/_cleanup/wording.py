"""Phrases that several verdicts share."""

from __future__ import annotations

from .._kinds.server.record import Server
from .._model.blocker import UNPROVEN, Blocker
from .evidence import Unknown


def held_by_server(clause: str, server: Server) -> Blocker:
    return Blocker("server_exists", f"{clause} {server}, which is {server.status}", (server,))


def unproven(clause: str, lookup: Unknown) -> Blocker:
    return Blocker(UNPROVEN, f"{clause}: {lookup.cause}")
