"""Plans a server's boot."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from ..._base.errors import Unusable
from ..._model.approval import IMAGE_ID
from ..._model.marks import PROTECT_KEY, Manifest
from ..._model.plan import Change
from ..._model.resource import Json
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec
from ..._planning.reservation import Reservation
from ..port.plan import expected
from ..volume.record import Volume, ref_of
from .boot import AwaitTurn, Boot
from .inheritance import inherited, inheriting
from .manifests import count_metadata, fingerprints, has_other_image
from .preflight import check_boot_volume, check_diskless, check_fit, check_flavor, check_group, check_image, check_zone
from .record import Flavor, Image, Server, host_name_of

_DISK_FIELDS = ("boot_index", "device_name", "device_type", "disk_bus", "volume_size")


def plan_turn(plan: Draft, spec: InstanceSpec) -> None:
    spec = inheriting(plan, spec)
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


def plan_boot(plan: Draft, declared: InstanceSpec, *, wait: bool = True, replacing: Server | None = None) -> Manifest:
    spec, old = inheriting(plan, declared), inherited(plan)
    body: Json = {"name": spec.name, "tags": list(dict.fromkeys([plan.mark.server_tag, *(spec.tags or ()), *old.tags]))}
    boot_volume = spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    for option in ("flavor", *(() if boot_volume else ("image",))):
        if not getattr(spec, option) and not (option == "image" and spec.boot_volume and spec.boot_volume.existing):
            plan.complain(option, "is required, since there is no server to adopt")
    flavor = _flavor(plan, spec)
    image_id, disks = (boot_volume.image_id, []) if boot_volume else _image(plan, spec, flavor)
    if boot_volume:
        check_boot_volume(plan, boot_volume, flavor)
    if replacing and flavor and not (spec.boot_volume or disks):
        check_diskless(plan, flavor, replacing)
    _check_host_name(plan, spec)
    plan.refuse_emoji(name=spec.name, deployment=plan.mark.deployment, description=declared.description)
    plan.refuse_emoji(tags=spec.tags, metadata=spec.metadata)
    body |= {"flavorRef": flavor and flavor.id, "imageRef": "" if spec.boot_volume else image_id}
    if spec.key_name:
        with plan.problems.blaming(spec.name, "key_name"):
            body["key_name"] = plan.catalog.key_pair(spec.key_name).name
    optional = {"description": spec.description, "config_drive": spec.config_drive, "user_data": spec.user_data}
    body |= {key: value for key, value in (optional | {"availability_zone": _zone(plan, spec)}).items() if value}
    reservation = plan.reservation or Reservation("")
    boot = fingerprints(plan.mark, replace(spec, image=declared.image), image_id, flavor.name if flavor else "")
    manifest = Manifest(
        boot=boot,
        address=reservation.address,
        tags=old.own_tags,
        keys=old.own_keys,
        groups=old.groups,
        expires=old.expires,
    )
    if boot_volume and reservation.image != boot["image"] and has_other_image(plan, spec, boot_volume):
        plan.report_drift("image", spec.image, image_id, why="the server boots from a volume that exists")
        del boot["image"]
    ports = [expected(plan, port).name for port in spec.ports]
    shown: Json = {"image": declared.image or spec.image, "flavor": spec.flavor, "ports": ports}
    shown |= {key: getattr(spec, key) for key in ("key_name", "server_group", "protect") if getattr(spec, key)}
    if image_id and not boot_volume and image_id not in plan.catalog.unresolved:
        shown[IMAGE_ID] = image_id
    body["metadata"] = {**old.metadata, **(spec.metadata or {}), **({PROTECT_KEY: "true"} if spec.protect else {})}
    count_metadata(plan, spec, manifest, body["metadata"])
    # Nova takes no metadata during a build, so a run that does not wait could never confirm.
    order = Boot(declared, body, _hints(plan, spec), disks, replace(manifest, pending=plan.run_id if wait else ""))
    plan.add("server", order, Change.creation(Server, spec.name, shown))
    return manifest


def _flavor(plan: Draft, spec: InstanceSpec) -> Flavor | None:
    with plan.problems.blaming(spec.name, "flavor"):
        if spec.flavor:
            flavor = plan.catalog.flavor(spec.flavor)
            check_flavor(plan, flavor)
            plan.needs.update(instances=1, cores=flavor.vcpus, ram=flavor.ram)
            return flavor
    return None


def _image(plan: Draft, spec: InstanceSpec, flavor: Flavor | None) -> tuple[str, list[Json]]:
    """Its ID, and the disks that it brings."""
    with plan.problems.blaming(spec.name, "image"):
        if spec.image:
            image = plan.catalog.image(spec.image)
            on_volume = bool(spec.boot_volume or image.disks)
            check_image(plan, image, on_volume=on_volume)
            if flavor:
                check_fit(plan, image, flavor, on_volume=on_volume)
            return image.id, _disks_of(plan, spec, image)
    return "", []


def _zone(plan: Draft, spec: InstanceSpec) -> str:
    """An admin may write ZONE:HOST, or leave the zone out."""
    zone, colon, host = (spec.availability_zone or "").partition(":")
    with plan.problems.blaming(spec.name, "availability_zone"):
        if zone:
            check_zone(plan, zone)
            zone = plan.catalog.zone(zone).name
    return zone + colon + host


def _hints(plan: Draft, spec: InstanceSpec) -> Json:
    hints = dict(spec.scheduler_hints or {})
    if spec.server_group:
        with plan.problems.blaming(spec.name, "server_group"):
            hints["group"] = plan.catalog.server_group(spec.server_group).id
    if "group" in hints:
        check_group(plan, str(hints["group"]), is_hint=not spec.server_group)
    return hints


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
    if plan.catalog.supports("dns-integration") and (letter := re.search(r"[^\x00-\x7f]", host_name_of(spec.name))):
        plan.complain(
            "name", f"Nova would put {letter[0]!r} in the ports' DNS name, which this cloud's Neutron refuses"
        )
