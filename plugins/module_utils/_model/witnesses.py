"""Checks each mark against a second witness, since anyone in the project can copy or replace one. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from .infrastructure import FIXED, NETWORKING
from .marks import MARK_KEY, PREFIX, PROTECT_KEY, Manifest, Mark
from .observation import Observation
from .records import FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume


def cross_examine(
    seen: Observation, deployment: str | None, instances: Collection[str] | None, port_names: Collection[str]
) -> Observation:
    """Take the mark off whatever nothing else says is ours. A declared name in `port_names` does say so."""
    doubted: list[Resource] = []
    for mark in seen.marks(deployment):
        if not mark.instance:
            doubted += _strangers_among_the_shared(seen, mark, port_names)
        elif instances is None or mark.instance in instances:
            copies = [server for server in seen.marked(mark, Server) if _is_copy(seen, server, mark)]
            live = [server for server in seen.live_servers(mark) if server not in copies]
            doubted += [*copies, *(_strangers(seen, mark, live[0], port_names) if len(live) == 1 else ())]
    if not doubted:
        return seen
    unmarked = {
        r.id: replace(r, mark=None, manifest=Manifest()) if isinstance(r, Server) else replace(r, mark=None)
        for r in doubted
    }
    return replace(seen, resources=[unmarked.get(r.id, r) for r in seen.resources], doubted=doubted)


def _is_copy(seen: Observation, server: Server, mark: Mark) -> bool:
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


def _strangers(seen: Observation, mark: Mark, server: Server, port_names: Collection[str]) -> Iterator[Resource]:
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
        if not (resource.id in known or is_plausible or isinstance(resource, Server)):
            yield resource


def _strangers_among_the_shared(seen: Observation, mark: Mark, port_names: Collection[str]) -> Iterator[Resource]:
    for resource in seen.everything(mark):
        if isinstance(resource, (SecurityGroup, *NETWORKING)):
            is_plausible = not (resource.misnamed and resource.description)
        elif isinstance(resource, FIXED):
            is_plausible = True
        elif isinstance(resource, FloatingIp):
            port = seen.get(Port, resource.port_id)
            is_plausible = bool(port and port.mark == mark) or not lacks_its_tag(seen, resource)
        else:
            is_plausible = resource.name in port_names or not lacks_its_tag(seen, resource)
        if not is_plausible:
            yield resource


def lacks_its_tag(seen: Observation, shared: Resource) -> bool:
    """Release 1.0.0 wrote no tags, so their absence tells only of what is newer than something that has one."""
    oldest_first = seen.everything(shared.mark) if shared.mark and not _has_our_tag(shared) else []
    # What was adopted is older than its tags.
    tagged = (other for other in oldest_first if _has_our_tag(other) and not other.was_tags)
    return next((other.created < shared.created for other in tagged), False)


def _has_our_tag(resource: Resource) -> bool:
    return any(tag.startswith(PREFIX) and tag != PROTECT_KEY for tag in resource.tags)


def doubt_about(resource: Resource) -> str:
    """What was seen of a doubted resource, and how to settle it."""
    if isinstance(resource, Server):
        seen = "but its ID or its ports are not the manifest's"
        return f"{resource} has a copy of our mark, {seen}, so it is left alone; delete its {PREFIX} metadata"
    place = f"its metadata {MARK_KEY}" if isinstance(resource, Volume) else "its description"
    if resource.mark and resource.mark.instance:
        seen = "the server's manifest does not know it"
    else:
        seen = "neither its name nor its tags are ours"
    return (
        f"{resource} has our mark, but {seen}, so it is left alone; "
        f"clear {place} if it is yours, or else give it back its name or delete it"
    )


def split_doubts(seen: Observation, mark: Mark) -> tuple[list[str], list[str]]:
    """Errors and warnings, for a server that is to lose this mark. Nothing then tells a cleanup what is not ours."""
    errors: list[str] = []
    warnings: list[str] = []
    for resource in seen.doubts(mark):
        is_at_risk = not isinstance(resource, Server) and not (isinstance(resource, Volume) and resource.keep)
        (errors if is_at_risk else warnings).append(doubt_about(resource))
    return errors, warnings


def lost_mark(resource: Resource, mark: Mark) -> str:
    """What was seen of a resource of ours that no longer says so, and how to settle it."""
    place = f"its {PREFIX} metadata" if isinstance(resource, Volume) else f"its description {str(mark)!r}"
    scope = "true" if mark.instance and isinstance(resource, (Port, FloatingIp)) else "all"
    return (
        f"{resource} has lost its mark, so it stays as it is, and is no longer ours to change or delete; "
        f"to undo that, restore {place}, or provision with adopt: {scope}"
    )
