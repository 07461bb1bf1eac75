"""Plans an instance's volumes, and makes and attaches them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from .._budget import pause
from .._cloud.records import Volume
from .._cloud.transport import Json
from .._errors import CloudError
from .._marks import DEPLOYMENT_KEY, KEEP_KEY, MARK_KEY, SERVED_KEY, VOLUME_KEY
from .._polling import POLL_SECONDS
from .plan import Change, Plan
from .run import Run
from .spec import InstanceSpec, VolumeSpec, volume_ref


def ref_of(volume: VolumeSpec) -> str:
    return volume.existing or volume_ref(volume.name)


def match_volumes(plan: Plan, spec: InstanceSpec) -> list[Volume]:
    """Put the existing volumes in the plan. Return those of ours that hold no data and are of no use."""
    useless = []
    marked, recorded = plan.marked(Volume), plan.manifest.own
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
        volume, others = plan.settle(twins, lambda twin: twin.served)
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
        elif disowned := next((other for other in unmarked if name_of(other) == declared.name), None):
            plan.existing[ref_of(declared)] = disowned
            plan.disown(disowned, declared.name)
    declared_ids = {plan.id_of(ref_of(declared)) for declared in spec.all_volumes}
    for volume in () if "volumes" in spec.ignore_changes else marked:
        if volume.id not in declared_ids and volume not in useless and (volume.server_ids or not volume.keep):
            plan.report_drift(f"volumes.{volume.declared_name}", "absent", "present")
    plan.needs.subtract({"volumes": len(useless), "gigabytes": sum(volume.size for volume in useless)})
    return useless


def _is_outdated(plan: Plan, spec: InstanceSpec, declared: VolumeSpec, volume: Volume) -> bool:
    if volume.size != declared.size or not _has_type(plan, declared, volume):
        return True
    with plan.problems.blaming(spec.name, "image"):
        return bool(volume.image_id and spec.image and volume.image_id != plan.catalog.image(spec.image).id)
    return False


def _has_type(plan: Plan, declared: VolumeSpec, volume: Volume) -> bool:
    if not declared.type or not volume.type or declared.type == volume.type:
        return True
    with plan.problems.blaming(plan.mark.instance, f"{declared.option}.type"):
        return plan.catalog.volume_type(declared.type).name == volume.type
    return True


def _report_drift(plan: Plan, declared: VolumeSpec, volume: Volume) -> None:
    option = declared.option if declared.option == "boot_volume" else f"volumes.{declared.name}"
    if volume.size != declared.size:
        plan.report_drift(f"{option}.size", declared.size, volume.size)
    if not _has_type(plan, declared, volume):
        plan.report_drift(f"{option}.type", declared.type, volume.type)


def plan_volumes(plan: Plan, spec: InstanceSpec, own_server_ids: Sequence[str]) -> list[VolumeSpec]:
    """Plan for the volumes to exist and be ready. Return those that the server does not have yet."""
    pending = []
    attached = plan.server.volume_ids if plan.server else ()
    for declared in spec.all_volumes:
        volume = plan.find(Volume, ref_of(declared))
        if volume and volume.id not in plan.disowned and declared.keep not in {None, volume.keep}:
            change = Change.update(volume, {"keep": volume.keep}, {"keep": declared.keep})
            plan.add(str(volume), partial(set_keep, volume, keep=bool(declared.keep)), change)
        if volume and volume.id in attached:
            if plan.server and volume.id in plan.server.transient_volume_ids:
                plan.warnings.append(
                    f"{volume} was attached with delete_on_termination, so Nova deletes it with the server"
                )
            continue
        if plan.server and declared is spec.boot_volume:
            if declared.option not in spec.ignore_changes:
                plan.report_drift("boot_volume", declared.existing or "ours", "another disk")
            continue
        pending.append(declared)
        if volume:
            _check_free(plan, declared, volume, own_server_ids)
            if not plan.server and volume.served and not (volume.keep or volume.id in plan.own_ids):
                plan.warnings.append(f"{volume} was left by an earlier server, and the new one gets it with its data")
        elif any((v := plan.find(Volume, key)) and not v.mark and v.name == declared.name for key in attached):
            plan.complain(
                "volumes", f"the server has a volume {declared.name!r} that is not ours; declare it as existing"
            )
        elif not declared.existing:
            _plan_creation(plan, spec, declared)
    if pending:
        plan.add("volumes", partial(_make_ready, pending))
    return pending


def _check_free(plan: Plan, declared: VolumeSpec, volume: Volume, own_server_ids: Sequence[str]) -> None:
    others = sorted(set(volume.server_ids).difference(own_server_ids, plan.observation.gone_servers))
    if others and not volume.multiattach:
        plan.complain(declared.option, f"{volume} is attached to server {', '.join(others)}")
    elif volume.status.startswith("error"):
        plan.error = f"{declared.option}: {volume} is in status {volume.status}, and may hold data"


def _plan_creation(plan: Plan, spec: InstanceSpec, declared: VolumeSpec) -> None:
    name = f"{spec.name}-{declared.name}"
    body: Json = {"name": name, "size": declared.size}
    body["metadata"] = {
        MARK_KEY: str(plan.mark),
        DEPLOYMENT_KEY: plan.mark.deployment,
        VOLUME_KEY: declared.name,
        KEEP_KEY: _flag(declared.keep),
        SERVED_KEY: _flag(False),
    }
    if declared.availability_zone:
        body["availability_zone"] = declared.availability_zone
    if declared.type:
        with plan.problems.blaming(spec.name, f"{declared.option}.type"):
            body["volume_type"] = plan.catalog.volume_type(declared.type).id
    if declared is spec.boot_volume and spec.image:
        with plan.problems.blaming(spec.name, "image"):
            body["imageRef"] = plan.catalog.image(spec.image).id
    plan.needs.update(volumes=1, gigabytes=declared.size)
    change = Change.creation(Volume, name, {"size": declared.size, "keep": bool(declared.keep)})
    plan.add(f"volume {name}", partial(_create, ref_of(declared), body), change)


def plan_volume_attachment(plan: Plan, declared: VolumeSpec) -> None:
    volume = plan.find(Volume, ref_of(declared)) or Volume(id="", name=f"{plan.mark.instance}-{declared.name}")
    change = Change.update(volume, {"attached": False}, {"attached": True}, "attach")
    plan.add(f"volume {volume.name}", partial(_attach, ref_of(declared)), change, touches_server=True)


def _flag(value: bool | None) -> str:
    return "true" if value else "false"


def _create(ref: str, body: Json, run: Run) -> None:
    cinder = run.cloud.cinder
    with run.creating(Volume):
        volume = run.record(ref, cinder.create_volume(body))
    run.elect(volume, lambda: cinder.volumes(run.mark.deployment))


def set_keep(volume: Volume, run: Run, *, keep: bool) -> None:
    # Only towards safety: a failed run must not leave a kept volume deletable.
    if not keep:
        run.undo.append(partial(run.cloud.cinder.set_metadata, volume.id, {KEEP_KEY: _flag(True)}))
    run.cloud.cinder.set_metadata(volume.id, {KEEP_KEY: _flag(keep)})


def _make_ready(declared: Sequence[VolumeSpec], run: Run) -> None:
    cinder = run.cloud.cinder
    volumes = [run.get(Volume, ref_of(volume)) for volume in declared]
    waiting = [volume for volume in volumes if not _is_ready(volume)]
    with run.idle():
        listings = cinder.poll(run.mark).listings("waiting for them to become available")
        while waiting:
            listed = next(listings)
            current = [listed.get(volume.id) or cinder.volume(volume.id) for volume in waiting]
            for seen, now in zip(waiting, current, strict=True):
                if now is None or now.status.startswith("error"):
                    raise CloudError(f"{seen} went to status {now.status if now else 'deleted'}")
            if any(now and now.server_ids and not now.multiattach and now.mark == run.mark for now in current):
                run.withdraw([])
            waiting = [now for now in current if now and not _is_ready(now)]
    # Before the server gets them: if the run died after that, no one would know that they hold data.
    for volume in volumes:
        if volume.mark == run.mark and not volume.served:
            cinder.set_metadata(volume.id, {SERVED_KEY: _flag(True)})


def _is_ready(volume: Volume) -> bool:
    return volume.status == "available" or (volume.multiattach and volume.status == "in-use")


def _attach(ref: str, run: Run) -> None:
    cloud, server_id, volume_id = run.cloud, run.server_id, run.id_of(ref)

    def undo() -> None:
        if server_id in _wait_for(run, volume_id, lambda now: now.status not in {"reserved", "attaching"}).server_ids:
            cloud.nova.detach_volume(server_id, volume_id)
            _wait_for(run, volume_id, lambda now: server_id not in now.server_ids)

    run.undo.append(undo)
    cloud.nova.attach_volume(server_id, volume_id)
    with run.idle():
        volume = _wait_for(run, volume_id, lambda now: now.status not in {"reserved", "attaching"})
    if server_id not in volume.server_ids:
        raise CloudError(f"Nova could not attach it, and it is {volume.status}")


def _wait_for(run: Run, volume_id: str, done: Callable[[Volume], bool]) -> Volume:
    while (volume := run.cloud.cinder.volume(volume_id)) and not done(volume):
        pause(POLL_SECONDS, f"waiting for {volume}, which is {volume.status}")
    return volume or Volume(id=volume_id, status="deleted")
