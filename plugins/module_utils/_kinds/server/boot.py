"""Requests a server, and waits for it to run."""

from __future__ import annotations

import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..._base.errors import CloudError, NoAnswer
from ..._cloud.client import Cloud
from ..._model.marks import Manifest, Mark
from ..._model.resource import Json
from ..._planning.request import InstanceSpec
from ..port.operations import learn_address
from ..port.record import Port, PortSpec
from ..volume.operations import sole_use
from ..volume.record import ref_of
from .manifests import own_metadata
from .placement import GroupQueue
from .record import Server
from .run import ServerRun

# How long a server has to show up after its request went unanswered.
LOST_REPLY_SECONDS = 15


class Boot(NamedTuple):
    spec: InstanceSpec
    # Its user_data is not encoded yet, so that the plans of a fleet share one.
    body: Json
    hints: Json
    # The disks that the image brings.
    disks: Sequence[Json]
    manifest: Manifest

    def apply(self, run: ServerRun) -> None:
        spec, body, hints, disks, manifest = self
        request = {
            **body,
            **({"user_data": encoded(user_data)} if (user_data := body.get("user_data")) else {}),
            "networks": [
                {"port": run.id_of(port.existing or port.ref), **({"tag": port.device_tag} if port.device_tag else {})}
                for port in spec.ports
            ],
            "metadata": {**body["metadata"], **own_metadata(spec, manifest, run)},
        }
        if spec.all_volumes or disks:
            request["block_device_mapping_v2"] = [*disks, *_block_devices(self, run)]
        if run.group and not run.has_group_turn:
            run.group.take_turn(run.turn, run.idle)
        try:
            with run.creating(Server):
                run.server_id = run.cloud.nova.create_server(request, hints)
        except NoAnswer as error:
            run.server_id = _search(run, error)
        if run.group:
            run.group.note_request(run.server_id)
        run.turn.close()
        run.pending.server_id = run.server_id if manifest.pending else ""
        dns_names = Manifest.read(request["metadata"]).dns_names
        run.record(
            "server", Server(id=run.server_id, name=spec.name, mark=run.mark, manifest=Manifest(dns_names=dns_names))
        )
        run.shared.wait(run.idle)


def encoded(user_data: str) -> str:
    return b64encode(user_data.encode(errors="surrogateescape")).decode()


def _block_devices(order: Boot, run: ServerRun) -> Iterator[Json]:
    spec, image_id = order.spec, order.body["imageRef"]
    # Once any device is listed, Nova wants the first one listed too.
    if not spec.boot_volume and not any(disk.get("boot_index") == 0 for disk in order.disks):
        yield {"uuid": image_id, "source_type": "image", "destination_type": "local", "boot_index": 0}
    for volume in spec.all_volumes:
        yield {
            "uuid": run.id_of(ref_of(volume)),
            "source_type": "volume",
            "destination_type": "volume",
            "boot_index": 0 if volume is spec.boot_volume else -1,
            "delete_on_termination": False,
        }


def _search(run: ServerRun, error: NoAnswer) -> str:
    """The request is never sent again: two servers that name one port unbind it from each other."""
    listings = run.cloud.nova.poll(run.mark).listings("looking for the server")
    ends, is_last = time.monotonic() + LOST_REPLY_SECONDS, False
    with run.idle():
        while not is_last:
            is_last = time.monotonic() >= ends
            for server in next(listings).values():
                if server.mark == run.mark and not run.state.get(Server, server.id):
                    run.may_yet_appear.discard(Server)
                    return server.id
    raise CloudError(f"{error}, and no server appeared")


class AwaitTurn(NamedTuple):
    """It lasts until the server is requested. It comes before the ports, which must not wait long for their server."""

    group_id: str
    multiattach_ids: Sequence[str]

    def apply(self, run: ServerRun) -> None:
        if self.group_id:
            run.group = run.queues.groups.setdefault(self.group_id, GroupQueue(run.cloud.nova))
            # Whoever needs both takes the group's turn before the volumes', or two could wait for each other.
            run.has_group_turn = run.group.enter(run.turn, run.idle, needs_turn=bool(self.multiattach_ids))
        run.turn.enter_context(sole_use(self.multiattach_ids, run))


class AwaitBoot(NamedTuple):
    spec: InstanceSpec

    def apply(self, run: ServerRun) -> None:
        with run.idle():
            if run.group:
                run.group.await_the_others()
            bound = _ports_once_running(run)
        given = [run.get(Port, port.existing or port.ref) for port in self.spec.ports]
        if lost := [str(port) for port in given if port.id not in bound]:
            raise CloudError(f"it started without {', '.join(lost)}")
        for port in self.spec.ports:
            learn_address(port, run)


def addressed_port(spec: PortSpec, run: ServerRun) -> Port:
    """On a routed network that takes the boot, even for a run that does not wait."""
    if run.server_id and run.get(Port, spec.existing or spec.ref).awaits_address:
        with run.idle():
            _ports_once_running(run)
    return learn_address(spec, run)


def _ports_once_running(run: ServerRun) -> set[str]:
    nova = run.cloud.nova
    poll = nova.shared_poll(run.mark.shared, partial(_look_at_boots, run.cloud, run.mark))
    for boots in poll.listings("waiting for it to become ACTIVE", run.server_id):
        if run.server_id in boots.active:
            return boots.active[run.server_id]
        if run.server_id in boots.building:
            continue
        server = nova.server(run.server_id)
        if server is None or server.status in {"DELETED", "SOFT_DELETED"}:
            raise CloudError("it was deleted while it was being built")
        if server.status == "ERROR":
            # Nova sets the status a moment before it records the reason.
            raise CloudError((server if server.fault else nova.server(server.id) or server).failure)
        if server.status not in {"BUILD", "UNKNOWN"}:
            break
    return {port.id for port in run.cloud.neutron.ports.owned(device_id=run.server_id)}


class _Boots(NamedTuple):
    """A server that is in neither has to be asked for: it may have failed, be gone, or be in a cell that is down."""

    building: set[str]
    # The IDs of the ports of each awaited server that is ACTIVE.
    active: dict[str, set[str]]


def _look_at_boots(cloud: Cloud, mark: Mark, awaited: set[str]) -> _Boots:
    """Servers that finish in the same interval are checked by the same two requests."""
    nova, neutron = cloud.nova, cloud.neutron
    building = set(nova.names(mark, "BUILD"))
    if awaited <= building:
        return _Boots(building, {})
    try:
        # A listing without details does not tell ACTIVE from ERROR.
        active = sorted(awaited.intersection(nova.names(mark, "ACTIVE")))
        ports = neutron.ports.owned(device_id=active)
    except CloudError:
        # Those that finished ask for themselves, so that the fault fails none that is still being built.
        return _Boots(building, {})
    return _Boots(building, {key: {port.id for port in ports if port.device_id == key} for key in active})
