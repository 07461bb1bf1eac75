"""What a server was booted with, as its manifest remembers it."""

from __future__ import annotations

from contextlib import suppress

from ..._base.errors import Unusable
from ..._model.marks import BOOT_VOLUME, Mark
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec
from ..volume.record import Volume, volume_ref
from .record import Server

# A listing of servers does not show these, so their fingerprints tell whether they have changed.
HIDDEN_OPTIONS = ("user_data", "server_group", "scheduler_hints")


def fingerprints(mark: Mark, spec: InstanceSpec, image_id: str, flavor_name: str) -> dict[str, str]:
    """Image and flavor are paired with what they meant at boot, which outlasts their deletion or renaming."""
    return {
        "image": mark.fingerprint(spec.image, image_id),
        "flavor": mark.fingerprint(spec.flavor, flavor_name),
        **{option: mark.fingerprint(getattr(spec, option)) for option in HIDDEN_OPTIONS},
    }


def current_fingerprints(plan: Draft, spec: InstanceSpec, image_id: str, flavor_name: str) -> dict[str, str]:
    return fingerprints(Mark.parse(plan.manifest.born) or plan.mark, spec, image_id, flavor_name)


def has_other_image(plan: Draft, spec: InstanceSpec, boot_volume: Volume) -> bool:
    """A surviving boot volume needs no image, so one that has been deleted since, or lost its name, is no mistake."""
    if spec.image and spec.image == boot_volume.image_properties.get("image_name") and not spec.track_image:
        return False
    with suppress(Unusable):
        return bool(spec.image and boot_volume.image_id not in {"", plan.catalog.image(spec.image).id})
    return False


def image_of(plan: Draft, server: Server) -> str:
    boot_volume = plan.find(Volume, volume_ref(BOOT_VOLUME))
    return server.image_id or (boot_volume.image_id if boot_volume else "")
