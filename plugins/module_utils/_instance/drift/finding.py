"""Finds the differences that no edit can remove and ignore_changes does not hide, each with its step of on_drift."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ..._base.errors import Unusable
from ..._kinds.port.plan import port_without_ignored
from ..._kinds.port.record import PortSpec
from ..._kinds.server.manifests import HIDDEN_OPTIONS, current_fingerprints, fingerprints, image_of
from ..._kinds.server.record import NOVA_REBUILDS, NOVA_REIMAGES, REBUILD, REPLACE, RESIZE, Image, Server
from ..._kinds.volume.record import CINDER_REIMAGES, Volume, ref_of
from ..._model.marks import IMAGE_KEY, Manifest
from ..._model.plan import Change, Plan, drift_advice
from ..._planning.draft import Draft
from ..._planning.questions import CINDER_VERSION, NOVA_VERSION
from ..._planning.request import InstanceSpec

_UNSHOWN = "(changed)"
# Under a name of its own, since `scheduler_hints` in a manifest means that we booted the server.
_ADOPTED_HINTS = "hints"
# These also say what has to exist, so whoever plans them asks `ignore_changes` itself.
_STRUCTURAL = {"security_groups", "security_group_rules", "boot_volume", "volumes", "root_disk"}


def fingerprints_at_adoption(plan: Draft, spec: InstanceSpec, server: Server) -> dict[str, str]:
    """Of what was compared and found to match. What Nova does not show is taken to be as declared."""
    current = fingerprints(plan.mark, spec, image_of(plan, server), server.flavor_name)
    drifted = {item["option"] for item in plan.drift}
    matching = (key for key in ("image", "flavor", "server_group") if getattr(spec, key) and key not in drifted)
    return {key: current[key] for key in (*matching, "user_data")} | {_ADOPTED_HINTS: current["scheduler_hints"]}


def with_image_as_declared(plan: Draft, spec: InstanceSpec, server: Server) -> Manifest:
    """Where a disk may be wiped, note a new spelling of the same image. Else the name's next move would be a change."""
    manifest, image_id = server.manifest, image_of(plan, server)
    if REBUILD not in plan.ladder or plan.drift or server.frozen or not (spec.image and image_id):
        return manifest
    return replace(manifest, boot=manifest.boot | {"image": current_fingerprints(plan, spec, image_id, "")["image"]})


def find_drift(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    image_id = image_of(plan, server)
    boot = server.manifest.boot if server.mark else {}
    recorded = {"scheduler_hints" if key == _ADOPTED_HINTS else key: value for key, value in boot.items()}
    current = current_fingerprints(plan, spec, image_id, server.flavor_name)
    changed = {option for option, fingerprint in current.items() if recorded.get(option) != fingerprint}

    def on_disk(option: str, declared: object, actual: object) -> None:
        plan.report_drift(option, declared, actual, *step_for_disk(plan, spec, server, option))

    if spec.image and image_id and ("image" in changed or spec.track_image) and spec.image != image_id:
        with plan.problems.blaming(spec.name, "image"):
            image = plan.catalog.image(spec.image)
            if image.id != image_id and ("image" in recorded or spec.track_image or spec.image == image.id):
                on_disk("image", spec.image if "image" in changed else f"{spec.image} ({image.id})", image_id)
            elif image.id != image_id:
                why = "nothing records whether that name has only moved; give the image's ID, or track_image: true"
                plan.report_drift("image", spec.image, image_id, why=why)
    if spec.flavor and "flavor" in changed and spec.flavor != server.flavor_name:
        with plan.problems.blaming(spec.name, "flavor"):
            if (flavor := plan.catalog.flavor(spec.flavor)).name != server.flavor_name:
                shrinks = flavor.ephemeral < server.ephemeral or (server.image_id and flavor.disk < server.disk)
                step = (REPLACE, "a resize makes no disk smaller") if shrinks else (RESIZE, "")
                plan.report_drift("flavor", spec.flavor, server.flavor_name, *step)
    for option in (key for key in HIDDEN_OPTIONS if getattr(spec, key) is not None and key in changed):
        if _is_outside_its_group(plan, spec, server) if option == "server_group" else option in recorded:
            report = on_disk if option in NOVA_REBUILDS else partial(plan.report_drift, step=REPLACE)
            report(option, _UNSHOWN, "(as at boot)")
    if spec.key_name and server.key_name not in plan.catalog.key_names(spec.key_name):
        on_disk("key_name", spec.key_name, server.key_name)
    # A shelved server is in no zone, and a cloud may force a config drive on every server.
    zone = (spec.availability_zone or "").partition(":")[0]
    allowed = {spelling for name in spec.availability_zones or [zone] for spelling in (name, name.lower())}
    if zone and server.availability_zone not in {"", *allowed}:
        plan.report_drift("availability_zone", zone, server.availability_zone, REPLACE)
    if spec.config_drive and not server.config_drive:
        plan.report_drift("config_drive", True, False, REPLACE)


def _is_outside_its_group(plan: Draft, spec: InstanceSpec, server: Server) -> bool:
    with suppress(Unusable):
        return server.id not in plan.catalog.server_group(spec.server_group or "").members
    return True


def saying_new_image(plan: Draft, spec: InstanceSpec, server: Server, image: Image, change: Change) -> Change:
    """For a new disk that is forced by something else, and cannot have the server's own image."""
    own, before, after = image_of(plan, server), change.before or {}, change.after or {}
    was_booted = current_fingerprints(plan, spec, image.id, "")["image"] == server.manifest.boot.get("image")
    if "image" in after or image.id == own or (was_booted and not own):
        return change
    return replace(change, before={**before, "image": own}, after={**after, "image": f"{image.name} ({image.id})"})


def step_for_disk(plan: Draft, spec: InstanceSpec, server: Server, option: str) -> tuple[str | None, str]:
    """For an option that takes a first boot. With what is in the way of a rebuild."""
    facts, declared = plan.catalog.facts, spec.boot_volume
    root = declared and plan.find(Volume, ref_of(declared))
    if not (server.image_id or root):
        return (REPLACE if server.transient_volume_ids else None), "its root volume is not declared as boot_volume"
    if root and is_never_wiped(plan, spec, root):
        return (
            None if option in {"image", "root_disk"} else REPLACE
        ), "its boot volume is to be kept, and is never wiped"
    needed = NOVA_REBUILDS.get(option, 0) if server.image_id else NOVA_REIMAGES
    if facts[NOVA_VERSION] < needed:
        return REPLACE, f"such a rebuild needs Nova's microversion 2.{needed}"
    if root and facts[CINDER_VERSION] < CINDER_REIMAGES:
        return REPLACE, f"such a rebuild needs Cinder's microversion 3.{CINDER_REIMAGES}"
    if root and root.status.startswith("error"):
        return REPLACE, f"its boot volume is in {root.status}, and Nova rebuilds on none that is"
    keeps_image = option != "image" and not any(item["option"] == "image" for item in plan.drift)
    is_copy = keeps_image and root and IMAGE_KEY in root.metadata
    if is_copy or (option == "image" and plan.catalog.image(spec.image or "").disks):
        return REPLACE, "Nova rebuilds from no snapshot of volumes"
    return REBUILD, ""


def is_never_wiped(plan: Draft, spec: InstanceSpec, root: Volume) -> bool:
    declared = spec.boot_volume
    return bool(declared and (declared.existing or declared.keep)) or root.keep or root.id in plan.disowned


def drift_message(plan: Plan) -> str:
    differences = (f"{d['option']} is {d['actual']}, not {d['declared']} ({drift_advice(d)})" for d in plan.drift)
    return f"drift that this run does not apply: {'; '.join(differences)}"


def drift_refusal(plan: Plan) -> str:
    ignoring = " list it in ignore_changes," if plan.mark.instance else ""
    return f"{drift_message(plan)}. Or restore the option,{ignoring} or give on_drift: warn to go on without it"


def instance_without_ignored(plan: Draft, spec: InstanceSpec) -> InstanceSpec:
    """After the ports are matched."""
    inherited = spec.ignore_changes & {"security_groups"}

    def without(port: PortSpec) -> PortSpec:
        subports = port.subports and tuple(map(without, port.subports))
        port = replace(port, subports=subports, ignore_changes=port.ignore_changes | inherited)
        return port_without_ignored(plan, port)

    left_out: dict[str, Any] = dict.fromkeys(spec.ignore_changes - _STRUCTURAL)
    return replace(spec, ports=tuple(map(without, spec.ports)), **left_out) if plan.server else spec
