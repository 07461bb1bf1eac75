"""Watches a deployment's builds. Servers that finish in the same interval are checked by the same two requests."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.errors import CloudError
from .._model.marks import Mark
from .neutron import Neutron
from .nova import Nova


@dataclass(frozen=True)
class Boots:
    """A server that is in neither has to be asked for: it may have failed, be gone, or be in a cell that is down."""

    building: set[str]
    # The IDs of the ports of each awaited server that is ACTIVE.
    active: dict[str, set[str]]


def look_at_boots(nova: Nova, neutron: Neutron, mark: Mark, awaited: set[str]) -> Boots:
    building = set(nova.names(mark, "BUILD"))
    if awaited <= building:
        return Boots(building, {})
    try:
        # A listing without details does not tell ACTIVE from ERROR.
        active = sorted(awaited.intersection(nova.names(mark, "ACTIVE")))
        ports = neutron.ports.owned(device_id=active)
    except CloudError:
        # Those that finished ask for themselves, so that the fault fails none that is still being built.
        return Boots(building, {})
    return Boots(building, {key: {port.id for port in ports if port.device_id == key} for key in active})
