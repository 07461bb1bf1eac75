"""Finds servers, and what they have, in what was seen."""

from __future__ import annotations

from collections.abc import Iterable

from ..._model.marks import MARK_KEY, Mark
from ..._model.state import CloudState
from ..port.record import Port
from ..trunk.record import Trunk
from ..volume.record import Volume
from .record import Server


def live_servers(state: CloudState, mark: Mark) -> list[Server]:
    return [server for server in state.marked(mark, Server) if not server.dead]


def namesakes_of(state: CloudState, mark: Mark) -> list[Server]:
    """Servers of the instance's name that no release of ours has marked, or that have a copy of its mark."""
    copies = {resource.id for resource in state.doubts(mark)}
    named = (server for server in state.called(Server, mark.instance or "") if server.name == mark.instance)
    return [server for server in named if MARK_KEY not in server.metadata or server.id in copies]


def awaited_ports(state: CloudState) -> dict[str, Server]:
    """A server that is building may have no other link to its ports than its manifest."""
    building = (server for server in state.all(Server) if server.status == "BUILD")
    return {port_id: server for server in building for port_id in server.manifest.ports}


def port_ids_of(state: CloudState, servers: Iterable[Server], mark: Mark) -> set[str]:
    """The ports that these servers have or were given, with the subports of our trunks on them."""
    ids = {key for server in servers for key in (*server.manifest.ports, *(p.id for p in state.on(Port, server.id)))}
    return ids.union(*(trunk.port_ids for trunk in state.marked(mark, Trunk) if trunk.port_id in ids))


def root_volume(state: CloudState, server: Server) -> Volume | None:
    """Nova shows the root device only to an admin. It comes first among the devices."""
    attached = filter(None, (state.get(Volume, key) for key in server.volume_ids))
    return None if server.image_id else min(attached, key=lambda v: (len(v.device), v.device), default=None)
