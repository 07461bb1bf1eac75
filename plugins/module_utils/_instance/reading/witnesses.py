"""Checks each mark against a second witness, since anyone in the project can copy or replace one. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import Port
from ..._kinds.registry import KINDS
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.lookups import live_servers
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._model.marks import Manifest, Mark
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._planning.doubts import lacks_its_tag


def verify_marks(
    seen: CloudState, deployment: str | None, instances: Collection[str] | None, port_names: Collection[str]
) -> CloudState:
    """Take the mark off whatever nothing else says is ours. A declared name in `port_names` does say so."""
    doubted: list[Resource] = []
    for mark in seen.marks(deployment):
        if not mark.instance:
            doubted += _unconfirmed_shared(seen, mark, port_names)
        elif instances is None or mark.instance in instances:
            copies = [server for server in seen.marked(mark, Server) if _is_copy(seen, server, mark)]
            live = [server for server in live_servers(seen, mark) if server not in copies]
            doubted += [*copies, *(_unconfirmed(seen, mark, live[0], port_names) if len(live) == 1 else ())]
    if not doubted:
        return seen
    unmarked = {
        r.id: replace(r, mark=None, manifest=Manifest()) if isinstance(r, Server) else replace(r, mark=None)
        for r in doubted
    }
    return replace(seen, resources=[unmarked.get(r.id, r) for r in seen.resources], doubted=doubted)


def _is_copy(seen: CloudState, server: Server, mark: Mark) -> bool:
    if server.manifest.server:
        return server.manifest.server != server.id

    def has_its_ports(claimant: Server) -> bool:
        return any(port.mark == mark or port.id in claimant.manifest.ports for port in seen.on(Port, claimant.id))

    if has_its_ports(server) or server.status == "UNKNOWN":
        return False
    recorded = filter(None, (seen.get(Port, port_id) for port_id in server.manifest.ports))
    holders = {port.device_id for port in recorded}
    originals = (other for other in seen.marked(mark, Server) if other.id in holders or not server.manifest.ports)
    # An original that is being built, or whose boot failed, has no ports to show.
    is_misnamed = server.launched and server.name != mark.instance
    return mark.server_tag not in server.tags or is_misnamed or any(map(has_its_ports, originals))


def _unconfirmed(seen: CloudState, mark: Mark, server: Server, port_names: Collection[str]) -> Iterator[Resource]:
    """While a run is at work, the manifest lags behind what it makes. It then lists what was doubted before."""
    manifest = server.manifest
    if not manifest.own or manifest.pending or server.rolling_back:
        yield from (resource for resource in seen.everything(mark) if resource.id in manifest.strangers)
        return
    known = {server.id, *manifest.own, *manifest.ports}
    known.update(key for trunk in seen.marked(mark, Trunk) if trunk.port_id in known for key in trunk.port_ids)
    for resource in seen.everything(mark):
        if isinstance(resource, (FloatingIp, Trunk)):
            is_plausible = resource.port_id in known
        elif isinstance(resource, SecurityGroup):
            is_plausible = resource.name == mark.group_name(mark.instance or "")
        else:
            is_plausible = resource.name.startswith(f"{mark.instance}-") or resource.name in port_names
        if not (resource.id in known or is_plausible or isinstance(resource, Server) or resource.is_own_witness):
            yield resource


def _unconfirmed_shared(seen: CloudState, mark: Mark, port_names: Collection[str]) -> Iterator[Resource]:
    for resource in seen.everything(mark):
        if isinstance(resource, SecurityGroup) or KINDS[type(resource)].optional:
            is_plausible = resource.is_own_witness or not (resource.misnamed and resource.description)
        elif isinstance(resource, FloatingIp):
            port = seen.get(Port, resource.port_id)
            is_plausible = bool(port and port.mark == mark) or not lacks_its_tag(seen, resource)
        else:
            is_plausible = resource.name in port_names or not lacks_its_tag(seen, resource)
        if not is_plausible:
            yield resource
