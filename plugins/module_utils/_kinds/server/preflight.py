"""What Nova and Cinder will check of a boot, a rebuild or a resize, as far as a member can know it beforehand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._planning.draft import Draft
from ..._planning.questions import VOLUME_QUOTAS, VOLUME_SNAPSHOTS, VOLUME_ZONES
from ..._planning.request import InstanceSpec
from ..volume.record import Volume, VolumeSpec, ref_of
from .record import Flavor, Image, Server

# In a plan's needs, before the ID of a server group.
MEMBERS_OF = "members of "
_TRUE = {"1", "t", "true", "on", "y", "yes"}
# Of the hw: and os: properties, those that a flavor and an image may both set only to the same value.
_SWITCHES = ("mem_encryption", "pmu", "virtio_packed_ring", "vif_multiqueue_enabled", "locked_memory")
_CHOICES = ("tpm_version", "tpm_model", "pci_numa_affinity_policy", "mem_encryption_model", "secure_boot")
# Only one of the two may set these.
_EXCLUSIVE = ("numa_nodes", "numa_cpus.0", "numa_mem.0")
# An image may only lower these.
_CEILINGS = ("serial_port_count", "cpu_max_sockets", "cpu_max_cores", "cpu_max_threads")
_PINNING = ("shared", "mixed", "dedicated")


def check_image(plan: Draft, image: Image, *, on_volume: bool) -> None:
    if image.status != "active":
        plan.complain("image", f"{image.name} ({image.id}) is {image.status}, and only an active one can be used")
    if not on_volume and "cinder_encryption_key_id" in image.properties:
        plan.complain("image", f"{image.name} is a copy of an encrypted volume, and needs a boot_volume")


def check_fit(plan: Draft, image: Image, flavor: Flavor, *, on_volume: bool) -> None:
    """A flavor whose disk is 0 takes the image's size, and one that plan_unresolved stands in for has no memory."""
    if 0 < flavor.ram < image.min_ram:
        plan.complain("flavor", f"{flavor.name} has {flavor.ram} MiB, and image {image.name} needs {image.min_ram}")
    if not on_volume and 0 < flavor.disk < image.min_disk:
        plan.complain(
            "flavor", f"{flavor.name} has a disk of {flavor.disk} GiB, and image {image.name} needs {image.min_disk}"
        )
    if flavor.extra_specs is not None:
        given = {key[3:]: value for key, value in flavor.extra_specs.items() if key.startswith(("hw:", "os:"))}
        wanted = {key[3:]: str(value) for key, value in image.properties.items() if key.startswith(("hw_", "os_"))}
        for key in _conflicts(flavor, given, wanted):
            values = f"{given.get(key, 'unset')} and {wanted.get(key, 'unset')}"
            plan.complain("flavor", f"{flavor.name} and image {image.name} conflict in {key}: {values}")


def _conflicts(flavor: Flavor, given: Mapping[str, str], wanted: Mapping[str, str]) -> Iterator[str]:
    yield from (key for key in sorted(wanted.keys() & given) if _clash(key, given[key], wanted[key], flavor.vcpus))
    if "mem_page_size" in wanted and given.get("mem_page_size") not in {"any", "large"}:
        yield "mem_page_size"
    both = {**wanted, **given}
    if (nodes := _number(both.get("numa_nodes", ""))) and "numa_cpus.0" not in both:
        yield from ["numa_nodes"] if flavor.vcpus % nodes or flavor.ram % nodes else []
    yield from (key for key in ("cpu_sockets", "cpu_cores", "cpu_threads") if _exceeds(key, wanted, given))
    if both.get("cpu_thread_policy") and both.get("cpu_policy", "shared") == "shared":
        yield "cpu_thread_policy"
    if both.get("locked_memory", "").lower() in _TRUE and "mem_page_size" not in both:
        yield "locked_memory"


def _clash(key: str, of_flavor: str, of_image: str, vcpus: int) -> bool:
    if key in _SWITCHES:
        is_ignored = key == "vif_multiqueue_enabled" and vcpus < 2
        return not is_ignored and (of_flavor.lower() in _TRUE) != (of_image.lower() in _TRUE)
    if key in _CEILINGS:
        return 0 < _number(of_flavor) < _number(of_image)
    if key == "cpu_policy":
        return {of_flavor, of_image} <= {*_PINNING} and _PINNING.index(of_flavor) < _PINNING.index(of_image)
    is_choice = key in _CHOICES or (key == "cpu_thread_policy" and of_flavor != "prefer")
    return key in _EXCLUSIVE or (is_choice and of_flavor != of_image)


def _exceeds(key: str, wanted: Mapping[str, str], given: Mapping[str, str]) -> bool:
    ceiling = key.replace("cpu_", "cpu_max_")
    return 0 < _number(wanted.get(ceiling) or given.get(ceiling, "")) < _number(wanted.get(key, ""))


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def check_flavor(plan: Draft, flavor: Flavor) -> None:
    """Only an admin is shown a flavor that is disabled."""
    if flavor.disabled:
        plan.complain("flavor", f"{flavor.name} is disabled")


def check_diskless(plan: Draft, flavor: Flavor, old: Server) -> None:
    """For a new server without a boot volume. Policy decides, and only an old one of the same kind shows how."""
    if flavor.ram and not flavor.disk and (old.disk or not old.image_id):
        plan.complain("flavor", f"{flavor.name} has no disk, so Nova boots it only from a volume; add a boot_volume")


def check_group(plan: Draft, group_id: str, *, is_hint: bool) -> None:
    """The quota is checked for all instances together."""
    plan.needs[MEMBERS_OF + group_id] += 1
    if is_hint and plan.reservation and not plan.catalog.known_server_group(group_id):
        plan.complain("scheduler_hints", f"there is no server group {group_id!r}")


def check_zone(plan: Draft, zone: str) -> None:
    if not plan.catalog.zone(zone).usable:
        plan.complain("availability_zone", f"{zone} is not available: Nova has no enabled host there")


def check_boot_volume(plan: Draft, volume: Volume, flavor: Flavor | None) -> None:
    """Nova goes by what Cinder has noted of the volume's image."""
    if volume.status in {"available", "in-use"} and not volume.bootable:
        plan.complain("boot_volume", f"{volume} is not bootable; openstack volume set --bootable makes it so")
    if flavor:
        check_fit(plan, volume.image, flavor, on_volume=True)


def check_staying_volumes(plan: Draft, spec: InstanceSpec, old: Server) -> None:
    """Those that the new server is to take over. Only Nova's operator knows whether it attaches across zones."""
    zone = (spec.availability_zone or "").partition(":")[0]
    staying = {v.option: found for v in spec.all_volumes if (found := plan.find(Volume, ref_of(v)))}
    attached = (plan.find(Volume, key) for key in old.volume_ids)
    may_attach = zone in {"", old.availability_zone} or any(
        volume and volume.zone != old.availability_zone for volume in attached
    )
    for option, volume in staying.items():
        if volume.status.startswith("error") or volume.status == "maintenance":
            plan.complain(option, f"{volume} is in status {volume.status}, and Nova would give it to no new server")
        elif not may_attach and volume.zone.lower() not in {"", zone.lower()}:
            cause = f"{volume} is in {volume.zone}, and Nova may attach it to no server in {zone}"
            plan.complain(option, f"{cause}; if this cloud does, delete the server by hand and run again")


def check_reimaging(plan: Draft, root: Volume) -> None:
    """Cinder is asked only once the guest is destroyed."""
    for snapshot in plan.catalog.facts[VOLUME_SNAPSHOTS].get(root.id, ())[:1]:
        plan.complain("boot_volume", endangered_by(root, snapshot.name or snapshot.id))
    if len(root.server_ids) > 1:
        plan.complain("boot_volume", f"{root} is attached to other servers too, and Cinder gives it no new image")


def endangered_by(root: Volume, snapshot: str) -> str:
    return f"{root} has the snapshot {snapshot}, and on Ceph a rebuild then ruins the volume; delete the snapshot first"


def check_rebuilt_volumes(plan: Draft, server: Server) -> None:
    """A rebuild that failed leaves them reserved, which the next one puts right."""
    fine = {"in-use", "extending", "reserved", "attaching"}
    for volume in filter(None, (plan.find(Volume, key) for key in server.volume_ids)):
        if volume.status not in fine:
            plan.complain("on_drift", f"{volume} is in status {volume.status}, so Nova does not rebuild {server}")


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
