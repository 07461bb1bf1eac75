"""on_drift: plans the gentlest step that applies a server's drift, and finishes one that a run has left."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..._base.errors import Unusable
from ..._engine.operations import Settle
from ..._kinds.port.record import Port
from ..._kinds.server.actions import REBUILT_BY, EndRebuild, EndResize, Rebuild, Resize, rebuilt_with
from ..._kinds.server.boot import encoded
from ..._kinds.server.inheritance import usable_image
from ..._kinds.server.lookups import live_servers, root_volume
from ..._kinds.server.manifests import current_fingerprints, image_of
from ..._kinds.server.preflight import check_fit, check_flavor, check_image, check_rebuilt_volumes, check_reimaging
from ..._kinds.server.record import LADDER, NOVA_REBUILDS, REBUILD, REPLACE, RESIZE, Flavor, Image, Server
from ..._kinds.volume.growth import GrowVolume
from ..._kinds.volume.operations import MendAttachments
from ..._kinds.volume.plan import option_of
from ..._kinds.volume.record import Volume, ref_of
from ..._model.approval import BY_NAME, IMAGE_ID
from ..._model.deletion import Deletion
from ..._model.plan import Change, Step
from ..._model.resource import Json
from ..._planning.draft import Draft
from ..._planning.questions import NOVA_VERSION
from ..._planning.request import InstanceSpec
from ..._planning.reservation import reservations
from ..removal.reasons import Replaced
from .finding import drift_message, saying_new_image, step_for_disk
from .replacement import plan_replacement


def has_failed_rebuild(server: Server) -> bool:
    underway = server.manifest.underway
    return underway.get("step") == REBUILD and (server.status == "ERROR" or "failed" in underway)


def allow_steps(plan: Draft, asked: Sequence[str], first: Server | None) -> None:
    """`first` is the server that the run began with. A step by name is taken once, however often the run plans."""
    highest = max((LADDER.index(step) for step in (plan.on_drift, *asked) if step in LADDER), default=-1)
    plan.ladder = LADDER[: highest + 1]
    for server in live_servers(plan.state, plan.mark) if asked else ():
        is_new = any(found.replaces != server.id for _, found in reservations(plan.marked(Port)))
        is_rebuilding = server.manifest.underway.get("step") == REBUILD and not has_failed_rebuild(server)
        is_as_first = not first or (server.id, server.manifest.boot.get(REBUILT_BY)) == (
            first.id,
            first.manifest.boot.get(REBUILT_BY),
        )
        if is_new or not is_as_first or (is_rebuilding and REPLACE not in asked):
            return
    plan.asked_steps = asked


def plan_finishing(plan: Draft, spec: InstanceSpec, server: Server) -> Server:
    """Whatever on_drift says, since the work is ours. Return the server as it will be."""
    underway = server.manifest.underway
    is_accepted = "root_disk" in spec.ignore_changes and server.status != "ERROR"
    if not underway or server.locked or (has_failed_rebuild(server) and not is_accepted):
        return server
    plan.disrupts = plan.unfinished = True
    if server.in_motion:
        plan.waits_for = f"{server}, which is {server.task_state or server.status}"
    manifest, change = replace(server.manifest, underway={}), Change.finishing(server)
    if underway.get("step") == REBUILD and "failed" not in underway:
        plan.opening.append(Step(REBUILD, EndRebuild(), [change]))
        return replace(server, manifest=replace(manifest, boot=manifest.boot | rebuilt_with(underway)))
    fingerprints: dict[str, str] | None = {}
    if server.status in {"VERIFY_RESIZE", "RESIZE"}:
        if server.status == "VERIFY_RESIZE" and server.flavor_name != underway.get("to"):
            return server
        server, fingerprints, change = _ending_of_resize(plan, spec, server)
    elif server.frozen:
        return server
    plan.opening.append(Step(RESIZE, EndResize(fingerprints), [change]))
    return replace(server, manifest=replace(manifest, boot=manifest.boot | (fingerprints or {})))


def _ending_of_resize(plan: Draft, spec: InstanceSpec, server: Server) -> tuple[Server, dict[str, str] | None, Change]:
    """It is reverted if the declaration has gone back, or on to a third flavor."""
    old, new = (server.manifest.underway.get(key, "") for key in ("from", "to"))
    is_wanted = not spec.flavor or spec.flavor == new or "flavor" in spec.ignore_changes
    with suppress(Unusable):
        is_wanted = is_wanted or plan.catalog.flavor(spec.flavor or "").name == new
    ended = replace(
        server, status=server.manifest.underway.get("status", "ACTIVE"), flavor_name=new if is_wanted else old
    )
    if is_wanted:
        fingerprint = current_fingerprints(plan, spec, "", new)["flavor"]
        return ended, {"flavor": fingerprint}, _resizing(server, old, new)
    return ended, None, _resizing(server, new, old)


def _resizing(server: Server, old: str, new: str) -> Change:
    return Change.update(server, {"flavor": old}, {"flavor": new}, RESIZE)


def plan_disruption(plan: Draft, declared: InstanceSpec, server: Server, *, unprotected: bool) -> bool:
    """After all else, since none of it can be undone. Return whether the server stays.

    `declared` still has what ignore_changes takes out, since a new server is given that.
    """
    spec = plan.spec or declared
    if has_failed_rebuild(server) and "root_disk" not in spec.ignore_changes:
        plan.report_drift(
            "root_disk", "rebuilt", "left by a failed rebuild", *step_for_disk(plan, spec, server, "key_name")
        )
    applied = [item for item in plan.drift if item["step"] in plan.ladder]
    # A server that is being deleted loses its disks and ports first, which is no drift.
    plan.drift = [] if server.is_going else [item for item in plan.drift if item not in applied]
    if not (applied or (plan.drift and plan.ladder) or plan.asked_steps):
        return True
    if plan.drift and plan.on_drift != "warn":
        plan.complain("on_drift", f"{drift_message(plan)}. Or restore the option, or list it in ignore_changes")
        return True
    growing = [
        volume for volume in spec.all_volumes if any(d["option"] == f"{option_of(volume)}.size" for d in applied)
    ]
    applied = [item for item in applied if not item["option"].endswith(".size")]
    steps = {*plan.asked_steps, *(item["step"] for item in applied)}
    if REBUILD in plan.asked_steps:
        _check_asked_rebuild(plan, spec, server)
    _check_state(plan, server, steps, unprotected=unprotected or not declared.protect)
    plan.add("server", Settle())
    if has_failed_rebuild(server):
        _plan_mending(plan, server)
    for wanted in growing:
        if volume := plan.find(Volume, ref_of(wanted)):
            plan.needs["gigabytes"] += wanted.size - volume.size
            change = Change.update(volume, {"size": volume.size}, {"size": wanted.size}, RESIZE)
            plan.add(str(volume), GrowVolume(volume, wanted.size, restarts=bool(steps)), change)
    plan.disrupts |= bool(steps)
    plan.unfinished |= server.status == "ERROR"
    why = Replaced(planned=server, unprotected=unprotected)
    if REPLACE in steps:
        plan_replacement(plan, declared, why, _forced_by(plan, server, REPLACE, applied))
        return False
    flavor = Flavor(
        id="",
        name=server.flavor_name,
        extra_specs=server.extra_specs,
        vcpus=server.vcpus,
        ram=server.ram,
        disk=server.disk,
    )
    if RESIZE in steps:
        flavor = _plan_resize(plan, spec, server)
    if REBUILD in steps:
        resized = {"flavor": current_fingerprints(plan, spec, "", flavor.name)["flavor"]} if flavor.id else {}
        planned = replace(server, manifest=replace(plan.manifest, boot=plan.manifest.boot | resized))
        change = _forced_by(plan, server, REBUILD, [item for item in applied if item["step"] == REBUILD])
        with plan.problems.blaming(spec.name, "image"):
            _plan_rebuild(plan, spec, replace(why, planned=planned), flavor, change)
    return True


def _check_asked_rebuild(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    step, why = step_for_disk(plan, spec, server, "root_disk")
    if step == REPLACE and REPLACE not in plan.asked_steps:
        plan.complain(
            REBUILD, f"{server} cannot be rebuilt, since {why}; name it in replace too, for a new server and disk"
        )
    elif step is None:
        plan.complain(REBUILD, f"{server} cannot be given a new disk, since {why}")


def _check_state(plan: Draft, server: Server, steps: set[str], *, unprotected: bool) -> None:
    is_retry = server.status == "ERROR" and (REPLACE in steps or RESIZE not in steps)
    option = next(iter(plan.asked_steps), "on_drift")
    if not server.mark:
        plan.complain(option, "adoption changes no server; adopt it with on_drift: warn, and apply the drift then")
    elif server.in_motion or server.busy:
        plan.waits_for = plan.waits_for or f"{server}, which is {server.task_state or server.status}"
    elif server.frozen or not (server.status in {"ACTIVE", "SHUTOFF"} or is_retry):
        advice = "confirm or revert that resize, which is not ours" if server.status == "VERIFY_RESIZE" else ""
        advice = advice or ("unlock it" if server.locked else "power_state: running would bring it back first")
        plan.complain(option, f"{server} is {server.frozen or server.status}, and is left alone; {advice}")
    if steps & {REBUILD, REPLACE} and not (unprotected or server.protected):
        plan.complain("protect", "it is declared with protect: true; name it in unprotect to give it a new disk")


def _forced_by(plan: Draft, server: Server, step: str, drift: Sequence[Json]) -> Change:
    before, after = ({item["option"]: item[side] for item in drift} for side in ("actual", "declared"))
    after |= {BY_NAME: list(plan.asked_steps)} if plan.asked_steps else {}
    return Change.update(server, before, after | ({"loses": "its ephemeral disk"} if server.ephemeral else {}), step)


def _plan_resize(plan: Draft, spec: InstanceSpec, server: Server) -> Flavor:
    flavor = plan.catalog.flavor(spec.flavor or "")
    plan.needs.update(cores=flavor.vcpus - server.vcpus, ram=flavor.ram - server.ram)
    check_flavor(plan, flavor)
    if root := root_volume(plan.state, server):
        check_fit(plan, root.image, flavor, on_volume=True)
    elif image := usable_image(plan, server.image_id):
        check_fit(plan, image, flavor, on_volume=False)
    fingerprints = {"flavor": current_fingerprints(plan, spec, "", flavor.name)["flavor"]}
    change = _resizing(server, server.flavor_name, flavor.name)
    plan.add(RESIZE, Resize(server, flavor))
    plan.add(RESIZE, EndResize(fingerprints), change)
    return flavor


def _plan_rebuild(plan: Draft, spec: InstanceSpec, why: Replaced, flavor: Flavor, change: Change) -> None:
    server = why.planned
    image = _image_to_rebuild_from(plan, spec, server, is_new="image" in (change.after or {}))
    check_image(plan, image, on_volume=False)
    check_fit(plan, image, flavor, on_volume=not server.image_id)
    check_rebuilt_volumes(plan, server)
    root = None if server.image_id else spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    if root:
        check_reimaging(plan, root)
    if root and spec.boot_volume and max(root.size, spec.boot_volume.size) < image.min_disk:
        plan.complain("boot_volume.size", f"image {image.name} needs at least {image.min_disk} GiB")
    body: Json = {"imageRef": image.id}
    version = plan.catalog.facts[NOVA_VERSION]
    if spec.key_name and version >= NOVA_REBUILDS["key_name"] and {"key_name", "root_disk"} & set(change.after or ()):
        with plan.problems.blaming(spec.name, "key_name"):
            body["key_name"] = plan.catalog.key_pair(spec.key_name).name
    if spec.user_data and version >= NOVA_REBUILDS["user_data"]:
        body["user_data"] = encoded(spec.user_data)
    fingerprints = current_fingerprints(plan, spec, image.id, "")
    known: dict[str, str] = {
        key: fingerprints[key] for key in ("image", "user_data") if getattr(spec, key) and key in {*body, "image"}
    }
    deletions = [Deletion(resource, why) for resource in (server, root) if resource]
    change = saying_new_image(plan, spec, server, image, change)
    before = {key: plan.names.get(str(value), value) for key, value in (change.before or {}).items()}
    change = replace(change, before=before, after={**(change.after or {}), IMAGE_ID: image.id})
    plan.steps.append(
        Step(
            REBUILD,
            Rebuild(deletions, body, known | ({REBUILT_BY: plan.run_id} if plan.asked_steps else {})),
            [change],
            wipes=deletions,
        )
    )
    plan.add(REBUILD, EndRebuild())


def _image_to_rebuild_from(plan: Draft, spec: InstanceSpec, server: Server, *, is_new: bool) -> Image:
    """A name that has moved to a newer image counts only once the server's own is gone."""
    if not is_new and (own := usable_image(plan, image_of(plan, server))):
        return own
    if not spec.image:
        raise Unusable("the server's image is gone, so a rebuild needs one that is declared and not ignored")
    return plan.catalog.image(spec.image)


def _plan_mending(plan: Draft, server: Server) -> None:
    """Nova neither rebuilds a server, nor does Cinder grow its volumes, while a failed rebuild has them reserved."""
    volumes = (plan.find(Volume, key) for key in server.volume_ids)
    if reserved := [volume for volume in volumes if volume and volume.being_attached]:
        plan.add("volumes", MendAttachments([volume.id for volume in reserved]), *map(Change.finishing, reserved))
