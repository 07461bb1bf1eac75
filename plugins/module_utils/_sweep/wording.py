"""Phrases that several verdicts share."""

from __future__ import annotations

from .._model.records import Server
from .._model.snapshot import Hold
from .evidence import Unknown

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


def span(seconds: float) -> str:
    """A duration in its two largest units, such as `1h30m`."""
    parts: list[str] = []
    left = int(seconds)
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def held_by_server(clause: str, server: Server) -> Hold:
    return Hold("server_exists", f"{clause} {server}, which is {server.status}", (server,))


def unproven(clause: str, lookup: Unknown) -> Hold:
    return Hold("unproven", f"{clause}: {lookup.cause}")
