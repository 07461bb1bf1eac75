"""Saves what is to outlast a server, and what Nova would delete with it: ports that it made, and some volumes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from ..._base.errors import CloudError, Conflict, NoAnswer
from ..._cloud.client import Cloud
from ..._engine.kind import Reader
from ..._model.marks import NOTICE_SECONDS
from ..._model.plan import Change, Step
from ..._planning.draft import Draft
from ..port.record import Port
from .record import Server
from .run import ServerRun


@contextmanager
def saving_what_stays(reader: Reader, server: Server) -> Iterator[None]:
    """Around the request that deletes the server. Nova deletes only the ports that name it at that time."""
    cloud = reader.cloud
    for volume_id in server.transient_volume_ids:
        if volume_id not in reader.leaving and _is_ours(reader, server, volume_id):
            cloud.nova.preserve_volume(server.id, volume_id)
    ports = _endangered_ports(reader, server)
    unbound = server.manifest.unbound | {port.id: port.device_owner for port in ports}
    if unbound != server.manifest.unbound and not server.unmarkable:
        cloud.nova.set_metadata(server.id, replace(server.manifest, unbound=unbound).as_metadata())
    try:
        for port in ports:
            cloud.neutron.ports.update(port.id, {"device_id": "", "device_owner": ""})
        yield
    except CloudError as error:
        # Without an answer, the deletion may be under way.
        if unbound and not isinstance(error, NoAnswer):
            with suppress(CloudError):
                _bind_again(cloud, server.id, unbound)
        raise


def _is_ours(reader: Reader, server: Server, volume_id: str) -> bool:
    return volume_id in server.manifest.own or bool((volume := reader.cloud.cinder.volume(volume_id)) and volume.mark)


def _endangered_ports(reader: Reader, server: Server) -> list[Port]:
    """Those that are declared and stay. Nova made none for a server that we booted, nor any before the server."""
    staying = sorted(set(server.manifest.ports) - reader.leaving) if server.manifest.adopted else []
    ports = reader.cloud.neutron.ports.owned(id=staying, device_id=server.id)
    return [port for port in ports if port.mark == server.mark or port.created >= server.created]


def _bind_again(cloud: Cloud, server_id: str, unbound: Mapping[str, str]) -> None:
    server = cloud.nova.server(server_id)
    if not server or server.busy or server.dead:
        raise Conflict("the server is being deleted")
    for port in cloud.neutron.ports.owned(id=sorted(unbound)):
        if not port.device_id:
            cloud.neutron.ports.update(port.id, {"device_id": server_id, "device_owner": unbound[port.id]})
    if not server.unmarkable:
        cloud.nova.set_metadata(server_id, replace(server.manifest, unbound={}).as_metadata())


def plan_binding_again(plan: Draft, server: Server) -> Server:
    """After a run that was killed just before it deleted the server. Return the server as it will be."""
    unbound = server.manifest.unbound
    if not unbound or server.busy:
        return server
    ports = [port for key in unbound if (port := plan.state.get(Port, key))]
    # If that run lives, Nova would delete a port that got its server's name back.
    if any(not port.device_id and plan.state.now - port.updated < NOTICE_SECONDS for port in ports):
        plan.waits_for = f"another run that may be about to delete {server}"
    bound = (replace(p, device_id=server.id, device_owner=unbound[p.id]) for p in ports if not p.device_id)
    plan.state = plan.state.having(bound)
    plan.opening.append(Step("ports", BindAgain(unbound), [Change.finishing(server)]))
    return replace(server, manifest=replace(server.manifest, unbound={}))


class BindAgain(NamedTuple):
    unbound: Mapping[str, str]

    def apply(self, run: ServerRun) -> None:
        _bind_again(run.cloud, run.server_id, self.unbound)
