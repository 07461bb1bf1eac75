"""What Cinder will check of a new volume, as far as a member can know it beforehand."""

from __future__ import annotations

from ..._planning.draft import Draft
from ..._planning.questions import VOLUME_QUOTAS, VOLUME_ZONES
from .record import Volume, VolumeSpec


def check_new_volume(plan: Draft, declared: VolumeSpec, zones_of_type: tuple[str, ...]) -> None:
    zone = declared.availability_zone
    offered = (list(zones_of_type) or plan.catalog.facts[VOLUME_ZONES]) if zone else []
    if offered and zone not in offered:
        cause = f"Cinder makes no such volume in {zone}, only in {', '.join(offered)}"
        plan.complain(f"{declared.option}.availability_zone", cause)


def check_volume_quotas(plan: Draft, declared: VolumeSpec, type_name: str, freed: Volume | None) -> None:
    """Those that /limits does not show, for a boot volume that is made only once the old server has gone."""
    quotas = plan.catalog.facts[VOLUME_QUOTAS]
    volumes, gigabytes = (1, freed.size) if freed and freed.type == type_name else (0, 0)
    needs = {f"volumes_{type_name}": 1 - volumes, f"gigabytes_{type_name}": declared.size - gigabytes}
    for name, need in (needs | {"per_volume_gigabytes": declared.size}).items():
        if name in quotas and 0 <= quotas[name].limit < quotas[name].used + need:
            plan.complain(declared.option, f"the quota for {name} is too low: it is {quotas[name].limit}")
