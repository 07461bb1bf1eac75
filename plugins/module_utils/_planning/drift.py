"""Finds the differences that only a new server could remove."""

from __future__ import annotations

from contextlib import suppress

from .._base.errors import Unusable
from .._model.marks import BOOT_VOLUME, Mark
from .._model.plan import Plan
from .._model.records import Server, Volume
from .._model.spec import InstanceSpec, volume_ref
from .draft import Draft

# Nova does not show these to a member, so only their fingerprints can tell.
_HIDDEN = ("user_data", "server_group", "scheduler_hints")


def fingerprints(mark: Mark, spec: InstanceSpec, image_id: str, flavor_name: str) -> dict[str, str]:
    """Image and flavor are paired with what they meant at boot, which outlasts their deletion or renaming."""
    return {
        "image": mark.fingerprint(spec.image, image_id),
        "flavor": mark.fingerprint(spec.flavor, flavor_name),
        **{option: mark.fingerprint(getattr(spec, option)) for option in _HIDDEN},
    }


def has_other_image(plan: Draft, spec: InstanceSpec, boot_volume: Volume) -> bool:
    """A surviving boot volume needs no image, so one that has been deleted since is no mistake."""
    with suppress(Unusable):
        return bool(spec.image and boot_volume.image_id not in {"", plan.catalog.image(spec.image).id})
    return False


def _image_id(plan: Draft, server: Server) -> str:
    boot_volume = plan.find(Volume, volume_ref(BOOT_VOLUME))
    return server.image_id or (boot_volume.image_id if boot_volume else "")


def fingerprints_at_adoption(plan: Draft, spec: InstanceSpec, server: Server) -> dict[str, str]:
    """Only of what could be compared, and was found to match."""
    current = fingerprints(plan.mark, spec, _image_id(plan, server), server.flavor_name)
    drifted = {item["option"] for item in plan.drift}
    return {
        option: current[option] for option in ("image", "flavor") if getattr(spec, option) and option not in drifted
    }


def find_drift(plan: Draft, spec: InstanceSpec, server: Server) -> None:
    image_id = _image_id(plan, server)
    recorded = server.manifest.boot if server.mark else {}
    current = fingerprints(Mark.parse(server.manifest.born) or plan.mark, spec, image_id, server.flavor_name)
    changed = {option for option, fingerprint in current.items() if recorded.get(option) != fingerprint}

    if spec.image and image_id and "image" in changed and spec.image != image_id:
        with plan.problems.blaming(spec.name, "image"):
            if plan.catalog.image(spec.image).id != image_id:
                plan.report_drift("image", spec.image, image_id)
    if spec.flavor and "flavor" in changed and spec.flavor != server.flavor_name:
        with plan.problems.blaming(spec.name, "flavor"):
            if plan.catalog.flavor(spec.flavor).name != server.flavor_name:
                plan.report_drift("flavor", spec.flavor, server.flavor_name)
    for option in _HIDDEN:
        if getattr(spec, option) is not None and option in recorded and option in changed:
            plan.report_drift(option, "(changed)", "(as at boot)")
    if spec.key_name and server.key_name not in {spec.key_name, spec.key_name.lower()}:
        plan.report_drift("key_name", spec.key_name, server.key_name)
    # A shelved server is in no zone, and a cloud may force a config drive on every server.
    zone = (spec.availability_zone or "").partition(":")[0]
    allowed = {spelling for name in spec.availability_zones or [zone] for spelling in (name, name.lower())}
    if zone and server.availability_zone not in {"", *allowed}:
        plan.report_drift("availability_zone", zone, server.availability_zone)
    if spec.config_drive and not server.config_drive:
        plan.report_drift("config_drive", True, False)


def drift_message(plan: Plan) -> str:
    differences = (f"{item['option']} is {item['actual']}, not {item['declared']}" for item in plan.drift)
    return f"drift that is never corrected in place: {'; '.join(differences)}"
