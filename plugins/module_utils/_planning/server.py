"""Plans a server's boot."""

from __future__ import annotations

import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._base.errors import Unusable
from .._model.marks import PROTECT_KEY, Manifest
from .._model.operations import AwaitTurn, Boot
from .._model.plan import Change
from .._model.records import Flavor, Image, Json, Server, Volume
from .._model.reservation import Reservation
from .._model.spec import InstanceSpec, ref_of
from .draft import Draft
from .drift import fingerprints, has_other_image
from .manifests import count_metadata
from .ports import expected

_HOST_NAME_LENGTH = 63
_DISK_FIELDS = ("boot_index", "device_name", "device_type", "disk_bus", "volume_size")


def plan_turn(plan: Draft, spec: InstanceSpec) -> None:
    group_id = str((spec.scheduler_hints or {}).get("group", ""))
    with suppress(Unusable):  # plan_boot says so
        group_id = plan.catalog.server_group(spec.server_group).id if spec.server_group else group_id
    shared = [
        volume.id
        for wanted in spec.all_volumes
        if (volume := plan.find(Volume, wanted.existing)) and volume.multiattach
    ]
    if group_id or shared:
        plan.add("server", AwaitTurn(group_id, shared))


def plan_boot(plan: Draft, spec: InstanceSpec, *, wait: bool = True) -> Manifest:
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
    disks: list[Json] = []
    if spec.image and not boot_volume:
        with blaming("image"):
            image = catalog.image(spec.image)
            image_id, disks = image.id, _disks_of(plan, spec, image)
            if flavor_name:
                check_fit(plan, image, catalog.flavor(spec.flavor or ""), on_volume=bool(spec.boot_volume or disks))
    _check_host_name(plan, spec)
    plan.refuse_emoji(name=spec.name, deployment=plan.mark.deployment, description=spec.description)
    plan.refuse_emoji(tags=spec.tags, metadata=spec.metadata)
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
    reservation = plan.reservation or Reservation("")
    manifest = replace(manifest, address=reservation.address)
    if boot_volume and reservation.image != manifest.boot["image"] and has_other_image(plan, spec, boot_volume):
        plan.report_drift("image", spec.image, image_id, why="the server boots from a volume that exists")
        del manifest.boot["image"]
    shown = {"image": spec.image, "flavor": spec.flavor, "ports": [expected(plan, port).name for port in spec.ports]}
    body["metadata"] = {**(spec.metadata or {}), **({PROTECT_KEY: "true"} if spec.protect else {})}
    count_metadata(plan, spec, manifest, body["metadata"])
    # Nova takes no metadata during a build, so a run that does not wait could never confirm.
    boot = Boot(spec, body, hints, disks, replace(manifest, pending=plan.run_id if wait else ""))
    plan.add("server", boot, Change.creation(Server, spec.name, shown))
    return manifest


def check_fit(plan: Draft, image: Image, flavor: Flavor, *, on_volume: bool) -> None:
    """A flavor whose disk is 0 takes the image's size, and one that plan_unresolved stands in for has no memory."""
    if 0 < flavor.ram < image.min_ram:
        plan.complain("flavor", f"{flavor.name} has {flavor.ram} MiB, and image {image.name} needs {image.min_ram}")
    if not on_volume and 0 < flavor.disk < image.min_disk:
        plan.complain(
            "flavor", f"{flavor.name} has a disk of {flavor.disk} GiB, and image {image.name} needs {image.min_disk}"
        )


def _disks_of(plan: Draft, spec: InstanceSpec, image: Image) -> list[Json]:
    """Nova makes volumes of a snapshot's disks, which carry no mark. So they have to go with the server."""
    if spec.boot_volume:
        if len(image.disks) > 1:
            plan.warnings.append(f"image {image.name} has {len(image.disks)} disks, and boot_volume gets only the root")
        return []
    if image.disks:
        plan.needs.update(volumes=len(image.disks), gigabytes=sum(disk["volume_size"] for disk in image.disks))
        advice = "boot_volume makes one that is ours, and can be kept"
        plan.warnings.append(f"image {image.name} brings volumes, which are deleted with the server; {advice}")
    return [
        {
            **{key: disk[key] for key in _DISK_FIELDS if disk.get(key) is not None},
            "uuid": disk.get("snapshot_id"),
            "source_type": "snapshot",
            "destination_type": "volume",
            "delete_on_termination": True,
        }
        for disk in image.disks
    ]


def _check_host_name(plan: Draft, spec: InstanceSpec) -> None:
    """Nova makes a DNS name of the server's, and drops all letters beyond ASCII but those of Latin-1."""
    latin = spec.name.encode("latin-1", "ignore").decode("latin-1")[:_HOST_NAME_LENGTH]
    if plan.catalog.supports("dns-integration") and (letter := re.search(r"[^\W\x00-\x7f]", latin)):
        plan.complain(
            "name", f"Nova would put {letter[0]!r} in the ports' DNS name, which this cloud's Neutron refuses"
        )
