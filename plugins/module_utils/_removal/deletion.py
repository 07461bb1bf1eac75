"""The requests that delete anything but a server. Each returns once the resource is gone."""

from __future__ import annotations

from .._budget import pause
from .._cloud.client import Cloud
from .._cloud.records import Port, Resource, Volume
from .._errors import CloudError
from .._polling import POLL_SECONDS


def delete(cloud: Cloud, resource: Resource) -> None:
    if isinstance(resource, Volume):
        _delete_volume(cloud, resource)
        return
    if isinstance(resource, Port) and resource.bound_by_nova:
        # Its server is proven gone, but a member may not delete a port that still names one.
        resource = cloud.neutron.unbind(resource)
    cloud.neutron.table_of(resource).delete(resource.id, resource.revision)


def _delete_volume(cloud: Cloud, volume: Volume) -> None:
    cinder = cloud.cinder
    try:
        cinder.delete_volume(volume.id)
    except CloudError:
        # A repeated request finds the volume already going, and is refused.
        if (now := cinder.volume(volume.id)) and now.status != "deleting":
            raise
    while now := cinder.volume(volume.id):
        if now.status != "deleting":
            raise CloudError(f"Cinder left it in status {now.status}")
        pause(POLL_SECONDS / 2, f"waiting for {volume} to go")
