"""Phrases that several verdicts share."""

from __future__ import annotations

from .._model.records import Server
from .._model.snapshot import UNPROVEN, Hold
from .evidence import Unknown


def held_by_server(clause: str, server: Server) -> Hold:
    return Hold("server_exists", f"{clause} {server}, which is {server.status}", (server,))


def unproven(clause: str, lookup: Unknown) -> Hold:
    return Hold(UNPROVEN, f"{clause}: {lookup.cause}")
