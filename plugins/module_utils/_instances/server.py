"""Plans a server's boot, and carries it out."""

from __future__ import annotations

import time
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .._cloud.records import Port, Server, Volume
from .._cloud.transport import Json
from .._errors import CloudError, NoAnswer
from .._marks import PROTECT_KEY, Manifest
from .drift import fingerprints, has_other_image
from .manifests import count_metadata, own_metadata
from .plan import Change, Plan
from .ports import expected
from .run import Run
from .spec import InstanceSpec
from .volumes import ref_of

# How long a server has to show up after its request went unanswered.
LOST_REPLY_SECONDS = 15


def plan_boot(plan: Plan, spec: InstanceSpec, *, wait: bool = True) -> Manifest:
    catalog, blaming = plan.catalog, partial(plan.problems.blaming, spec.name)
    body: Json = {"name": spec.name, "tags": [plan.mark.server_tag, *(spec.tags or ())]}
    hints = dict(spec.scheduler_hints or {})
    boot_volume = spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    image_id, flavor_name = boot_volume.image_id if boot_volume else "", ""
    for option in ("flavor", *(() if boot_volume else ("image",))):
        if not getattr(spec, option) and not (option == "image" and spec.boot_volume and spec.boot_volume.existing):
            plan.complain(option, "is required, since there is no server to adopt")
    if spec.flavor:
        with blaming("flavor"):
            flavor = catalog.flavor(spec.flavor)
            body["flavorRef"], flavor_name = flavor.id, flavor.name
            plan.needs.update(instances=1, cores=flavor.vcpus, ram=flavor.ram)
    if spec.image and not boot_volume:
        with blaming("image"):
            image_id = catalog.image(spec.image).id
    body["imageRef"] = "" if spec.boot_volume else image_id
    if spec.key_name:
        with blaming("key_name"):
            body["key_name"] = catalog.key_pair(spec.key_name).name
    if spec.availability_zone:
        with blaming("availability_zone"):
            # An admin may write ZONE:HOST, or leave the zone out.
            zone, colon, host = spec.availability_zone.partition(":")
            body["availability_zone"] = (zone and catalog.zone(zone).name) + colon + host
    if spec.server_group:
        with blaming("server_group"):
            hints["group"] = catalog.server_group(spec.server_group).id
    user_data = spec.user_data and b64encode(spec.user_data.encode(errors="surrogateescape")).decode()
    optional = {"description": spec.description, "config_drive": spec.config_drive, "user_data": user_data}
    body |= {key: value for key, value in optional.items() if value}
    manifest = Manifest(boot=fingerprints(plan.mark, spec, image_id, flavor_name))
    if boot_volume and has_other_image(plan, spec, boot_volume):
        plan.report_drift("image", spec.image, image_id)
        del manifest.boot["image"]
    shown = {"image": spec.image, "flavor": spec.flavor, "ports": [expected(plan, port).name for port in spec.ports]}
    body["metadata"] = {**(spec.metadata or {}), **({PROTECT_KEY: "true"} if spec.protect else {})}
    count_metadata(plan, spec, manifest, body["metadata"])
    # Nova takes no metadata during a build, so a run that does not wait could never confirm.
    boot = partial(_boot, spec, body, hints, replace(manifest, pending=plan.run_id if wait else ""))
    plan.add("server", boot, Change.creation(Server, spec.name, shown))
    return manifest


def _boot(spec: InstanceSpec, body: Json, hints: Json, manifest: Manifest, run: Run) -> None:
    request = {
        **body,
        "networks": [
            {"port": run.id_of(port.existing or port.ref), **({"tag": port.device_tag} if port.device_tag else {})}
            for port in spec.ports
        ],
        "metadata": {**body["metadata"], **own_metadata(spec, manifest, run)},
    }
    if spec.all_volumes:
        request["block_device_mapping_v2"] = list(_block_devices(spec, body["imageRef"], run))
    try:
        with run.creating(Server):
            run.server_id = run.cloud.nova.create_server(request, hints)
    except NoAnswer as error:
        run.server_id = _search(run, error)
    run.pending.server_id = run.server_id if manifest.pending else ""
    run.record("server", Server(id=run.server_id, name=spec.name, mark=run.mark))


def _block_devices(spec: InstanceSpec, image_id: str, run: Run) -> Iterator[Json]:
    # Once any device is listed, Nova wants the first one listed too.
    if not spec.boot_volume:
        yield {"uuid": image_id, "source_type": "image", "destination_type": "local", "boot_index": 0}
    for volume in spec.all_volumes:
        yield {
            "uuid": run.id_of(ref_of(volume)),
            "source_type": "volume",
            "destination_type": "volume",
            "boot_index": 0 if volume is spec.boot_volume else -1,
            "delete_on_termination": False,
        }


def _search(run: Run, error: NoAnswer) -> str:
    """The request is never sent again: two servers that name one port unbind it from each other."""
    listings = run.cloud.nova.poll(run.mark).listings("looking for the server")
    ends, is_last = time.monotonic() + LOST_REPLY_SECONDS, False
    with run.idle():
        while not is_last:
            is_last = time.monotonic() >= ends
            for server in next(listings).values():
                if server.mark == run.mark and not run.observation.get(Server, server.id):
                    return server.id
    raise CloudError(f"{error}, and no server appeared")


def await_boot(spec: InstanceSpec, run: Run) -> None:
    with run.idle():
        bound = _ports_once_running(run)
    given = [run.get(Port, port.existing or port.ref) for port in spec.ports]
    if lost := [str(port) for port in given if port.id not in bound]:
        raise CloudError(f"it started without {', '.join(lost)}")


def _ports_once_running(run: Run) -> set[str]:
    nova = run.cloud.nova
    for boots in run.cloud.poll_boots(run.mark).listings("waiting for it to become ACTIVE", run.server_id):
        if run.server_id in boots.active:
            return boots.active[run.server_id]
        if run.server_id in boots.building:
            continue
        server = nova.server(run.server_id)
        if server is None or server.status in {"DELETED", "SOFT_DELETED"}:
            raise CloudError("it was deleted while it was being built")
        if server.status == "ERROR":
            # Nova sets the status a moment before it records the reason.
            fault = server.fault or (nova.server(server.id) or server).fault
            raise CloudError(f"it went to ERROR: {fault or 'Nova gave no reason'}")
        if server.status not in {"BUILD", "UNKNOWN"}:
            break
    return {port.id for port in run.cloud.neutron.ports.owned(device_id=run.server_id)}
