"""Plans a server's boot."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import replace
from functools import partial

from .._model.marks import PROTECT_KEY, Manifest
from .._model.operations import Boot
from .._model.plan import Change
from .._model.records import Json, Server, Volume
from .._model.spec import InstanceSpec, ref_of
from .draft import Draft
from .drift import fingerprints, has_other_image
from .manifests import count_metadata
from .ports import expected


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
    boot = Boot(spec, body, hints, replace(manifest, pending=plan.run_id if wait else ""))
    plan.add("server", boot, Change.creation(Server, spec.name, shown))
    return manifest
