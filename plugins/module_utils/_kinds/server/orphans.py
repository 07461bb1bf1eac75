"""When someone else's server is waste: it has long been stopped or in ERROR, or its project has been deleted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..._base.errors import NotFound
from ..._base.words import span
from ..._cloud.client import Cloud
from ..._engine.kind import Blockers
from ..._model.deletion import Blocker
from ..._model.marks import VALUE_LENGTH
from ..._model.notice import has_room_for_a_notice, with_notice
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, unproven
from ..._orphans.swept_kind import SweptKind
from ..port.record import Port
from ..trunk.record import Trunk
from ..volume.record import Volume, VolumeSnapshot
from .record import Server

# No min_age lowers this.
LONG_DOWN = 7 * 86400


class SweptServers(SweptKind[Server]):
    must_be_named = holds_data = True

    def is_selectable(self, resource: Server, keys: Collection[str], *, server_gone: bool) -> bool:
        is_down = not resource.mark and (resource.is_stopped or resource.status == "ERROR")
        return "kind" in keys and (is_down or "project_gone" in keys)

    def orphan_blockers(self, resources: Sequence[Server], evidence: Evidence) -> Blockers:
        for server in resources:
            if server.task_state or server.busy:
                yield server.id, Blocker("in_use", f"is busy: {server.task_state or server.status}")
            elif server.status == "UNKNOWN":
                yield server.id, Blocker("server_unproven", "is in an unknown state")
            elif evidence.project_gone:
                continue
            elif server.powered and not server.is_stopped:
                yield server.id, Blocker("in_use", f"is {server.status}, and its guest runs")
            elif (age := evidence.age(server)) < LONG_DOWN:
                yield server.id, Blocker("too_young", f"changed {span(age)} ago, and a server gets {span(LONG_DOWN)}")
            if server.transient_volume_ids and (unknown := evidence.unknown(Volume)):
                yield server.id, unproven("would take a volume with it", unknown)

    def parts(self, resource: Server, evidence: Evidence) -> Sequence[Resource]:
        """Cinder keeps a volume that has a snapshot, and Neutron a trunk's port. We keep a volume of ours."""
        volumes = filter(None, (evidence.get(Volume, key) for key in resource.transient_volume_ids))
        ports = (port for port in evidence.on(Port, resource.id) if resource.seems_to_have_made(port))
        return [
            *(volume for volume in volumes if not (volume.mark or evidence.on(VolumeSnapshot, volume.id))),
            *(port for port in ports if not evidence.on(Trunk, port.id)),
        ]

    def possible_parts(self, resource: Server, evidence: Evidence) -> Sequence[Resource]:
        """Nova does not say which ports it made, and their owner may have named them since."""
        volumes = filter(None, (evidence.get(Volume, key) for key in resource.transient_volume_ids))
        return [*volumes, *evidence.on(Port, resource.id)]

    def freed(self, resources: Sequence[Server], evidence: Evidence) -> Iterator[Resource]:
        ids = {server.id for server in resources}
        for port in (port for key in ids for port in evidence.on(Port, key)):
            yield replace(port, device_id="", device_owner="", status="DOWN", host=port.host and "")
        for volume in (volume for volume in evidence.all(Volume) if ids.intersection(volume.server_ids)):
            others = tuple(key for key in volume.server_ids if key not in ids)
            yield replace(volume, server_ids=others, status=volume.status if others else "available")

    def notice_obstacle(self, resource: Server, evidence: Evidence) -> str | None:
        has_room = has_room_for_a_notice(resource.description, VALUE_LENGTH)
        return None if has_room else "has no room for a notice in its description"

    def put_notice(self, cloud: Cloud, resource: Server, old: Collection[str], new: str | None) -> None:
        if not (now := cloud.nova.server(resource.id)):
            raise NotFound(f"{resource} no longer exists")
        cloud.nova.describe(now.id, with_notice(now.description, new))

    def why_unused(self, resource: Server, port: Port | None) -> tuple[str, str]:
        if resource.is_stopped:
            return "stopped", f"has long been {resource.status}"
        return "error", "has long been in ERROR" + (f": {resource.fault}" if resource.fault else "")

    def particulars(self, resource: Server, evidence: Evidence) -> str:
        addresses = [address for port in evidence.on(Port, resource.id) for address in port.addresses]
        disks = [f"with {part}" for part in self.parts(resource, evidence) if isinstance(part, Volume)]
        return ", ".join(filter(None, (resource.status, resource.flavor_name, *addresses, *disks)))
