"""Plans an instance's volumes."""

from __future__ import annotations

from collections.abc import Sequence

from ..._engine.kind import quota_of
from ..._engine.operations import Create, Relabel, set_safeguard
from ..._model.labels import Labels
from ..._model.marks import (
    DEPLOYMENT_KEY,
    ID_KEY,
    IMAGE_KEY,
    KEEP_KEY,
    MARK_KEY,
    PROTECT_KEY,
    SERVED_KEY,
    SNAPSHOT_KEY,
    VOLUME_KEY,
    flag,
)
from ..._model.plan import Change
from ..._model.resource import Json
from ..._planning.adoption import find_adoptable
from ..._planning.draft import Draft
from ..._planning.named import plan_naming
from ..._planning.questions import CINDER_VERSION, DEFAULT_TYPE_ZONES, NOVA_VERSION, VOLUME_ZONES
from ..._planning.request import InstanceSpec
from ..server.inheritance import inherited, inheriting
from ..server.lookups import root_volume
from ..server.preflight import check_new_volume
from ..server.record import NOVA_PRESERVES, REPLACE, RESIZE, TOO_OLD_TO_PRESERVE, Image, Server
from .operations import AttachVolume, AwaitVolumes, PreserveVolume
from .record import CINDER_GROWS, Volume, VolumeSpec, ref_of

# An attachment that has lasted longer is stuck, and is not waited for.
ATTACH_SECONDS = 300


def match_volumes(plan: Draft, spec: InstanceSpec) -> list[Volume]:
    """Put the existing volumes in the plan. Return those of ours that hold no data and are of no use."""
    useless = []
    wiped = plan.reservation and plan.reservation.wipes
    marked, recorded = (
        [volume for volume in plan.marked(Volume) if volume.id != wiped or volume.keep],
        plan.manifest.own,
    )
    attached = filter(None, (plan.find(Volume, key) for key in (plan.server.volume_ids if plan.server else ())))
    borrowed = {declared.existing for declared in spec.all_volumes}
    unmarked = [volume for volume in attached if volume.mark != plan.mark and volume.id not in borrowed]

    def name_of(volume: Volume) -> str:
        named = volume.name.removeprefix(f"{spec.name}-") if volume.name.startswith(f"{spec.name}-") else ""
        return recorded.get(volume.id) or (volume.declared_name if volume.mark == plan.mark else "") or named

    for declared in spec.all_volumes:
        if declared.existing:
            continue
        twins = [volume for volume in marked if name_of(volume) == declared.name]
        if going := next((twin for twin in twins if twin.status == "deleting"), None):
            plan.waits_for = f"{going}, which is being deleted"
        volume, others = plan.settle([twin for twin in twins if twin.status != "deleting"], lambda twin: twin.served)
        useless += [other for other in others if not other.served]
        if (
            volume
            and not volume.served
            and (volume.status.startswith("error") or _is_outdated(plan, spec, declared, volume))
        ):
            if volume.id in plan.own_ids:
                plan.error = f"{declared.option}: Cinder could not make {volume}"
            useless.append(volume)
        elif volume:
            plan.existing[ref_of(declared)] = volume
            if declared.option not in spec.ignore_changes:
                _report_drift(plan, declared, volume)
        else:
            _match_unmarked(plan, declared, unmarked, [other for other in unmarked if name_of(other) == declared.name])
    declared_ids = {plan.id_of(ref_of(declared)) for declared in spec.all_volumes}
    for volume in () if "volumes" in spec.ignore_changes else marked:
        is_left = volume.status != "deleting" and (volume.server_ids or not volume.keep)
        if volume.id not in declared_ids and volume not in useless and is_left:
            why = f"no run removes a volume from its server; detach and delete {volume} if it may go"
            plan.report_drift(f"volumes.{volume.declared_name}", "absent", "present", why=why)
    staying = [volume for volume in marked if volume.status != "deleting" and volume not in useless]
    _check_new_volumes(plan, spec, staying, [volume for volume in unmarked if volume.id not in declared_ids])
    plan.needs.subtract(quota_of(useless))
    return useless


def _check_new_volumes(plan: Draft, spec: InstanceSpec, ours: Sequence[Volume], others: Sequence[Volume]) -> None:
    """An empty volume must not take the place of one that has data. `others` are attached, and not declared."""
    for declared in (one for one in spec.all_volumes if not (one.existing or ref_of(one) in plan.existing)):
        name = declared.cloud_name or f"{spec.name}-{declared.name}"
        for volume in (volume for volume in ours if name == volume.name or declared.id == volume.id):
            advice = f"declare it as {volume.declared_name!r}, or give the new one another cloud_name"
            plan.complain(declared.option, f"{declared.name!r} would be a new volume beside {volume}; {advice}")
        if plan.adopts_all and plan.server and not plan.server.mark and others and not declared.id:
            advice = "correct its cloud_name, or add it in a later run"
            plan.complain(declared.option, f"the server has no volume {name!r} to adopt, and has {others[0]}; {advice}")


def _match_unmarked(plan: Draft, declared: VolumeSpec, attached: list[Volume], former: list[Volume]) -> None:
    """`former` are those of the attached ones that look as if they had been this volume."""
    seen, named = plan.state, declared.id or declared.cloud_name
    if former and not (plan.adopts_all and former[0].is_unclaimed):
        plan.existing[ref_of(declared)] = former[0]
        plan.disown(former[0], declared.name)
        if declared.size > former[0].size:
            why = "it has lost its mark; adopt: all takes it back"
            plan.report_drift(f"{option_of(declared)}.size", declared.size, former[0].size, why=why)
        return
    candidates = [volume for volume in attached if named in {volume.id, volume.name}]
    candidates = candidates or [v for v in seen.called(Volume, named or "") if named and not v.server_ids]
    volume = find_adoptable(
        plan, declared.option, candidates, wanted_id=declared.id, cloud_name=declared.cloud_name, default=""
    )
    if plan.adopts_all and not named:
        root = root_volume(seen, plan.server) if plan.server and declared.option == "boot_volume" else None
        volume = next((v for v in (*former, root) if v and v.is_unclaimed), None)
    if volume and len(volume.server_ids) > 1:
        plan.complain(declared.option, f"{volume} is attached to other servers too; declare it as existing")
    if volume:
        plan.existing[ref_of(declared)] = volume
        _report_drift(plan, declared, volume)


def _plan_labels(plan: Draft, declared: VolumeSpec, volume: Volume) -> None:
    if not volume.mark:
        keep = declared.keep is not False
        metadata = {**_marks(plan, declared, keep=keep, served=True), ID_KEY: volume.id}
        change = Change.update(volume, {"keep": None}, {"keep": keep}, "adopt")
        plan.add(str(volume), Relabel(ref_of(declared), Labels(metadata=metadata)), change)
    elif declared.keep not in {None, volume.keep}:
        change = Change.update(volume, {"keep": volume.keep}, {"keep": declared.keep})
        plan.add(str(volume), set_safeguard(ref_of(declared), KEEP_KEY, bool(declared.keep)), change)
    plan_naming(plan, ref_of(declared), volume, declared.cloud_name, declared.description)


def _marks(plan: Draft, declared: VolumeSpec, *, keep: bool, served: bool) -> dict[str, str]:
    return {
        MARK_KEY: str(plan.mark),
        DEPLOYMENT_KEY: plan.mark.deployment,
        VOLUME_KEY: declared.name,
        KEEP_KEY: flag(keep),
        SERVED_KEY: flag(served),
        PROTECT_KEY: flag(False),
    }


def _is_outdated(plan: Draft, spec: InstanceSpec, declared: VolumeSpec, volume: Volume) -> bool:
    if not _has_size(plan, declared, volume) or not _has_type(plan, declared, volume):
        return True
    with plan.problems.blaming(spec.name, "image"):
        image = inheriting(plan, spec).image
        return bool(volume.image_id and image and volume.image_id != plan.catalog.image(image).id)
    return False


def _has_size(plan: Draft, declared: VolumeSpec, volume: Volume) -> bool:
    return volume.id in plan.own_ids or volume.was_made_as(declared.size)


def _has_type(plan: Draft, declared: VolumeSpec, volume: Volume) -> bool:
    if not declared.type or not volume.type or declared.type == volume.type:
        return True
    with plan.problems.blaming(plan.mark.instance, f"{declared.option}.type"):
        return plan.catalog.volume_type(declared.type).name == volume.type
    return True


def option_of(declared: VolumeSpec) -> str:
    return declared.option if declared.option == "boot_volume" else f"volumes.{declared.name}"


def _step_for_size(plan: Draft, declared: VolumeSpec, volume: Volume) -> tuple[str | None, str]:
    if declared.size < volume.size:
        return None, "a volume is never made smaller"
    if volume.status == "error_extending":
        return None, "Cinder could not grow it, as on NFS while it is attached, and an admin has to reset its status"
    if volume.multiattach:
        return None, "Cinder grows no multiattach volume that is in use"
    if plan.catalog.facts[CINDER_VERSION] < CINDER_GROWS:
        return None, f"growing an attached volume needs Cinder's microversion 3.{CINDER_GROWS}"
    if volume.status == "extending":
        plan.waits_for = f"{volume}, which is extending"
    return RESIZE, ""


def _report_drift(plan: Draft, declared: VolumeSpec, volume: Volume) -> None:
    option = option_of(declared)
    if not _has_size(plan, declared, volume):
        plan.report_drift(f"{option}.size", declared.size, volume.size, *_step_for_size(plan, declared, volume))
    if not _has_type(plan, declared, volume):
        plan.report_drift(f"{option}.type", declared.type, volume.type)


def plan_volumes(plan: Draft, spec: InstanceSpec, own_server_ids: Sequence[str]) -> list[VolumeSpec]:
    """Plan for the volumes to exist and be ready. Return those that the server does not have yet."""
    pending = []
    attached = plan.server.volume_ids if plan.server else ()
    for declared in spec.all_volumes:
        volume = plan.find(Volume, ref_of(declared))
        plan.refuse_emoji(volumes=[declared.cloud_name, declared.description])
        if volume and not declared.existing and volume.id not in plan.disowned:
            _plan_labels(plan, declared, volume)
        if volume and volume.id in attached:
            _wait_for_attachment(plan, volume)
            if plan.server and volume.id in plan.server.transient_volume_ids:
                _plan_preserving(plan, declared, volume)
            continue
        if plan.server and declared is spec.boot_volume:
            if declared.option not in spec.ignore_changes:
                step = REPLACE if plan.server.image_id and not (volume or declared.existing) else None
                plan.report_drift("boot_volume", declared.existing or "ours", "another disk", step)
            continue
        pending.append(declared)
        if volume:
            _check_free(plan, declared, volume, own_server_ids)
            if (
                not (plan.server or plan.reservation)
                and volume.served
                and not (volume.keep or volume.id in plan.own_ids)
            ):
                plan.warnings.append(f"{volume} was left by an earlier server, and the new one gets it with its data")
        elif any((v := plan.find(Volume, key)) and not v.mark and v.name == declared.name for key in attached):
            advice = "declare it as existing, or by its cloud_name with adopt: all"
            plan.complain("volumes", f"the server has a volume {declared.name!r} that is not ours; {advice}")
        elif not declared.existing:
            plan_volume_creation(plan, spec, declared)
    if pending:
        plan.add("volumes", AwaitVolumes({ref_of(declared): declared.size for declared in pending}))
    return pending


def _plan_preserving(plan: Draft, declared: VolumeSpec, volume: Volume) -> None:
    """For a volume that Nova would delete with its server, whoever deletes that."""
    if not (declared.existing or (volume.keep or not volume.mark if declared.keep is None else declared.keep)):
        return
    if plan.catalog.facts[NOVA_VERSION] < NOVA_PRESERVES:
        plan.report_drift(f"{option_of(declared)}.keep", True, False, why=TOO_OLD_TO_PRESERVE)
    else:
        change = Change.update(volume, {"delete_on_termination": True}, {"delete_on_termination": False})
        plan.add(str(volume), PreserveVolume(volume.id), change)


def _wait_for_attachment(plan: Draft, volume: Volume) -> None:
    """Nova lists a volume as soon as it is asked to attach it, and drops it again if that fails."""
    is_under_way = volume.being_attached and plan.state.now - volume.updated < ATTACH_SECONDS
    # As it is, and not as the plan will wake it: a shelved server's volumes stay reserved.
    server = plan.server and plan.state.get(Server, plan.server.id)
    if is_under_way and server and not (server.frozen or server.busy):
        plan.waits_for = f"{volume}, which is {volume.status}"


def _check_free(plan: Draft, declared: VolumeSpec, volume: Volume, own_server_ids: Sequence[str]) -> None:
    others = sorted(set(volume.server_ids).difference(own_server_ids, plan.state.gone))
    if others and not volume.multiattach:
        plan.complain(declared.option, f"{volume} is attached to server {', '.join(others)}")
    elif volume.status.startswith("error"):
        plan.error = f"{declared.option}: {volume} is in status {volume.status}, and may hold data"


def plan_volume_creation(plan: Draft, spec: InstanceSpec, declared: VolumeSpec) -> None:
    name = declared.cloud_name or f"{spec.name}-{declared.name}"
    plan.refuse_emoji(volumes=declared.name)
    spec = inheriting(plan, spec)
    body: Json = {"name": name, "size": declared.size}
    body |= {"description": declared.description} if declared.description else {}
    body["metadata"] = _marks(plan, declared, keep=bool(declared.keep), served=False)
    zones: tuple[str, ...] | None = None
    if type_name := declared.type or (declared is spec.boot_volume and inherited(plan).volume_type):
        with plan.problems.blaming(spec.name, f"{declared.option}.type"):
            volume_type = plan.catalog.volume_type(type_name)
            body["volume_type"], zones = volume_type.id, volume_type.zones
    check_new_volume(plan, declared, zones or ())
    if declared is spec.boot_volume and spec.image:
        with plan.problems.blaming(spec.name, "image"):
            _fill_from(plan, plan.catalog.image(spec.image), body)
    # A snapshot's copy starts in the snapshot's zone.
    if zone := declared.availability_zone or ("snapshot_id" not in body and _servers_zone(plan, spec, zones)):
        body["availability_zone"] = zone
    plan.needs.update(volumes=1, gigabytes=declared.size)
    change = Change.creation(Volume, name, {"size": declared.size, "keep": bool(declared.keep)})
    plan.add(f"volume {name}", Create(Volume, ref_of(declared), body), change)


def _fill_from(plan: Draft, image: Image, body: Json) -> None:
    if not (root := image.root_disk):
        body["imageRef"] = image.id
        if body["size"] < image.min_disk:
            plan.complain("boot_volume.size", f"image {image.name} needs at least {image.min_disk} GiB")
        return
    if body["size"] < (needed := root["volume_size"]):
        plan.complain("boot_volume.size", f"image {image.name} is a snapshot of {needed} GB, and needs at least that")
    body["snapshot_id"] = root.get("snapshot_id")
    body["metadata"] |= {SNAPSHOT_KEY: body["snapshot_id"], IMAGE_KEY: image.id}


def _servers_zone(plan: Draft, spec: InstanceSpec, of_type: Sequence[str] | None) -> str | None:
    """If Cinder has a zone of that name. Some clouds attach no volume from another."""
    zone = plan.server.availability_zone if plan.server else (spec.availability_zone or "").partition(":")[0]
    offered = plan.catalog.facts[VOLUME_ZONES] if zone else []
    if len(offered) < 2:
        return None
    allowed = (plan.catalog.facts[DEFAULT_TYPE_ZONES] if of_type is None else of_type) or offered
    return next((name for name in offered if name in {zone, zone.lower()} and name in allowed), None)


def plan_volume_attachment(plan: Draft, declared: VolumeSpec) -> None:
    volume = plan.find(Volume, ref_of(declared)) or Volume(
        id="", name=declared.cloud_name or f"{plan.mark.instance}-{declared.name}"
    )
    change = Change.update(volume, {"attached": False}, {"attached": True}, "attach")
    plan.add(f"volume {volume.name}", AttachVolume(ref_of(declared)), change, touches_server=True)
