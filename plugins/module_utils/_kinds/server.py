"""Servers."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from .._base.parallel import each
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.records import Server, Volume
from .._model.snapshot import CHANGED, Hold, Snapshot
from .base import Grounds, Holds, Kind, Surroundings
from .lookout import Lookout
from .volume import has_snapshot

if TYPE_CHECKING:
    from .._cloud.client import Cloud


class Servers(Kind[Server]):
    record = Server

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Server]:
        return cloud.nova.servers(Mark(deployment).server_tag if deployment else None)

    def reread(self, look: Lookout, ids: list[str]) -> list[Server | None]:
        return each(look.cloud.nova.server, ids, look.cloud.concurrency)

    def surroundings(self, look: Lookout, doomed: Sequence[Server], serving: Collection[str]) -> Surroundings:
        transient = [key for server in doomed for key in server.transient_volume_ids]
        volumes = list(filter(None, each(look.cloud.cinder.volume, transient, look.cloud.concurrency)))
        loses_volumes = any(look.leaving.intersection(server.volume_ids) for server in doomed)
        return Surroundings(volumes, volume_snapshots=look.volume_snapshots() if loses_volumes else None)

    def holds(self, doomed: Sequence[Server], grounds: Grounds, snapshot: Snapshot) -> Holds:
        for server in doomed:
            if not server.mark:
                yield server.id, CHANGED
            if server.locked:
                yield server.id, Hold("locked", "is locked; unlock it and run again")
            for volume_id in server.volume_ids:
                yield server.id, _attached_volume(server, volume_id, snapshot)

    def delete(self, cloud: Cloud, resource: Server) -> None:
        """Only asks. Removal waits for all its servers together."""
        cloud.nova.delete_server(resource.id)

    def relabel(self, cloud: Cloud, resource: Server, labels: Labels) -> Server:
        """In this order, a server that has a mark is found by its tag or its name wherever a run is killed."""
        nova = cloud.nova
        nova.retag(resource.id, labels.add_tags, ())
        if labels.metadata:
            nova.set_metadata(resource.id, labels.metadata)
        if labels.name:
            nova.rename(resource.id, labels.name)
        nova.retag(resource.id, (), labels.remove_tags)
        nova.delete_metadata(resource.id, labels.remove_keys)
        return labels.applied_to(resource)

    def quota(self, resource: Server) -> dict[str, int]:
        return {"instances": 1, "cores": resource.vcpus, "ram": resource.ram}


def give_back(cloud: Cloud, dns_names: Mapping[str, str]) -> None:
    """By ID, the DNS names of borrowed ports that Nova has let go of, and so has erased."""
    for port in cloud.neutron.ports.owned(id=sorted(dns_names)):
        if not (port.device_id or port.dns_name):
            cloud.neutron.ports.update(port.id, {"dns_name": dns_names[port.id]})


def _attached_volume(server: Server, volume_id: str, snapshot: Snapshot) -> Hold | None:
    volume = snapshot.get(Volume, volume_id) or Volume(id=volume_id)
    is_leaving = volume_id in snapshot.leaving
    if is_leaving and volume_id in snapshot.volume_snapshots:
        return Hold("has_snapshot", f"stays, since {volume} {has_snapshot(volume, snapshot)}", (volume,))
    is_ours = volume.mark or volume_id in server.manifest.own
    if volume_id in server.transient_volume_ids and is_ours and (volume.keep or not is_leaving):
        cause = f"would take {volume} with it, which is to be kept; turn off the attachment's delete_on_termination"
        return Hold("kept_volume", cause, (volume,))
    return None
