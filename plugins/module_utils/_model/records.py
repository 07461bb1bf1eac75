"""The cloud's resources, reduced to what we use."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, ClassVar, NamedTuple

from .marks import (
    EXPIRES_KEY,
    KEEP_KEY,
    MARK_KEY,
    NAME_TAG,
    PROTECT_KEY,
    SERVED_KEY,
    SIZE_KEY,
    VOLUME_KEY,
    WAS_TAG,
    Manifest,
    Mark,
    is_other_version,
)

Json = dict[str, Any]

SUBPORT_OWNER = "trunk:subport"
ROUTER_OWNERS = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
]
# Unlike the other quotas, it holds for each server.
METADATA_QUOTA = "metadata_items"
_HOST_NAME_LENGTH = 63


def is_uuid(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", value, re.IGNORECASE))


def host_name_of(server_name: str) -> str:
    """Nova makes a DNS name of the server's, and drops all letters beyond ASCII but those of Latin-1."""
    latin = server_name.encode("latin-1", "ignore").decode("latin-1")[:_HOST_NAME_LENGTH]
    return re.sub(r"[^\w-]", "", re.sub(r"[ _.]", "-", latin)).lower().strip("-")


def noun_of(kind: str) -> str:
    return kind.replace("_ip", " IP").replace("_", " ")


def timestamp(iso: str | None) -> float:
    """Seconds since the epoch. An unknown time is infinitely recent, so that nothing counts as old by default."""
    if not iso:
        return float("inf")
    return datetime.fromisoformat(iso[:19]).replace(tzinfo=timezone.utc).timestamp()


@dataclass(frozen=True, slots=True, kw_only=True)
class Resource:
    """Something that we may create or delete."""

    kind: ClassVar[str]
    id: str
    name: str = ""
    project_id: str = ""
    description: str = ""
    mark: Mark | None = None
    tags: tuple[str, ...] = ()
    created: float = 0
    updated: float = 0
    revision: int | None = None

    @property
    def name_tags(self) -> list[str]:
        return [tag for tag in self.tags if tag.startswith(NAME_TAG)]

    @property
    def misnamed(self) -> bool:
        """It has a deployment's mark, and neither the name nor the tag of something that it shares."""
        mark = self.mark
        return bool(mark and not (mark.instance or self.name_tags or self.name.startswith(mark.group_name(""))))

    @property
    def protected(self) -> bool:
        return PROTECT_KEY in self.tags

    @property
    def was_tags(self) -> list[str]:
        return [tag for tag in self.tags if tag.startswith(WAS_TAG)]

    @property
    def is_unclaimed(self) -> bool:
        """No release of ours has marked it, or its mark is only a copy."""
        return not (self.mark or is_other_version(getattr(self, "metadata", {}).get(MARK_KEY, self.description)))

    @property
    def contents(self) -> Json:
        """What is lost with it, as a plan says it."""
        return {}

    def __str__(self) -> str:
        noun = noun_of(self.kind)
        return f"{noun} {self.name} ({self.id})" if self.name else f"{noun} {self.id}"


class FixedIp(NamedTuple):
    subnet_id: str
    ip_address: str


class DhcpOption(NamedTuple):
    opt_name: str
    opt_value: str
    ip_version: int


class AddressPair(NamedTuple):
    ip_address: str
    mac_address: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Port(Resource):
    kind: ClassVar[str] = "port"
    network_id: str = ""
    device_id: str = ""
    device_owner: str = ""
    status: str = "DOWN"
    mac_address: str = ""
    fixed_ips: tuple[FixedIp, ...] = ()
    security_groups: tuple[str, ...] = ()
    address_pairs: tuple[AddressPair, ...] = ()
    port_security_enabled: bool | None = None
    qos_policy_id: str | None = None
    dns_name: str = ""
    dns_domain: str = ""
    admin_state_up: bool = True
    dhcp_options: tuple[DhcpOption, ...] = ()
    vnic_type: str = "normal"
    binding_profile: Mapping[str, Any] | None = None
    # None where policy hides it.
    host: str | None = None
    # On a routed network, a port gets its address only once it is bound to a host.
    awaits_address: bool = False

    @property
    def contents(self) -> Json:
        return {"fixed_ips": [fixed.ip_address for fixed in self.fixed_ips]}

    @property
    def bound_by_nova(self) -> bool:
        # Containers' ports look like Nova's, but Nova's 404 on their device proves nothing.
        return self.device_owner.startswith("compute:") and self.device_owner not in {"compute:zun", "compute:kuryr"}

    @property
    def server_id(self) -> str | None:
        return self.device_id if self.device_id and self.bound_by_nova else None


@dataclass(frozen=True, slots=True, kw_only=True)
class FloatingIp(Resource):
    """Its `name` is its address."""

    kind: ClassVar[str] = "floating_ip"
    network_id: str = ""
    port_id: str | None = None
    fixed_address: str | None = None
    forwards_ports: bool = False
    router_id: str | None = None


class Subport(NamedTuple):
    port_id: str
    segmentation_type: str
    segmentation_id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Trunk(Resource):
    kind: ClassVar[str] = "trunk"
    port_id: str = ""
    subports: tuple[Subport, ...] = ()

    @property
    def port_ids(self) -> tuple[str, ...]:
        return (self.port_id, *(subport.port_id for subport in self.subports))


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    id: str = ""
    security_group_id: str = ""
    direction: str = "ingress"
    ethertype: str = "IPv4"
    protocol: str | None = None
    port_range_min: int | None = None
    port_range_max: int | None = None
    remote_ip_prefix: str | None = None
    remote_group_id: str | None = None
    remote_address_group_id: str | None = None
    description: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SecurityGroup(Resource):
    kind: ClassVar[str] = "security_group"
    rules: tuple[Rule, ...] = ()
    shared: bool = False
    stateful: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Server(Resource):
    kind: ClassVar[str] = "server"
    status: str = "ACTIVE"
    task_state: str | None = None
    launched: bool = True
    placed: bool = True
    locked: bool = False
    rolling_back: bool = False
    fault: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    manifest: Manifest = field(default_factory=Manifest)
    image_id: str = ""
    flavor_name: str = ""
    vcpus: int = 0
    ram: int = 0
    disk: int = 0
    ephemeral: int = 0
    extra_specs: Mapping[str, str] | None = None
    key_name: str | None = None
    availability_zone: str = ""
    # What its request asked for. None unless Nova was asked for these, and is new enough to tell.
    pinned_zone: str | None = None
    scheduler_hints: Json | None = None
    config_drive: bool = False
    volume_ids: tuple[str, ...] = ()
    # Those of them that Nova deletes with the server.
    transient_volume_ids: tuple[str, ...] = ()

    @property
    def contents(self) -> Json:
        return {"address": self.manifest.address}

    @property
    def stillborn(self) -> bool:
        """It failed without ever running, so it holds no data."""
        return self.status == "ERROR" and not self.launched

    @property
    def dead(self) -> bool:
        return self.stillborn or self.status == "SOFT_DELETED"

    @property
    def protected(self) -> bool:
        return self.metadata.get(PROTECT_KEY, "false") != "false"

    @property
    def in_down_cell(self) -> bool:
        return self.status == "UNKNOWN" and not self.name

    @property
    def busy(self) -> bool:
        """It is on its way into or out of existence. For its last moment, Nova shows it as DELETED with no task."""
        return self.status in {"BUILD", "DELETED"} or self.task_state in {"deleting", "soft-deleting"}

    @property
    def in_motion(self) -> bool:
        return bool(self.task_state) or self.status in {"RESIZE", "REVERT_RESIZE", "REBUILD"}

    @property
    def frozen(self) -> str | None:
        """Why Nova would refuse to change it."""
        if self.locked:
            return "locked"
        refusing = {"SHELVED", "SHELVED_OFFLOADED", "RESCUE", "VERIFY_RESIZE", "REVERT_RESIZE"}
        return self.status if self.status in refusing else None

    @property
    def unmarkable(self) -> str | None:
        """Why Nova would refuse to change its metadata."""
        is_editable = self.status in {"ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED"} and not self.busy
        return self.frozen or (None if is_editable else self.task_state or self.status)

    def seems_to_have_made(self, port: Port) -> bool:
        """The API does not say who made a port. Nova's have no name, and are no older than their server."""
        return not port.name and port.created >= self.created

    def has_expired(self, now: float) -> bool:
        return 0 < self.manifest.expires <= now


@dataclass(frozen=True, slots=True, kw_only=True)
class Volume(Resource):
    kind: ClassVar[str] = "volume"
    status: str = "available"
    size: int = 0
    type: str = ""
    image_id: str = ""
    # What Cinder has noted of that image.
    image_properties: Mapping[str, str] = field(default_factory=dict)
    bootable: bool = True
    zone: str = ""
    multiattach: bool = False
    server_ids: tuple[str, ...] = ()
    # Where it is attached, such as /dev/vda.
    device: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)

    @property
    def contents(self) -> Json:
        return {"size": self.size}

    @property
    def declared_name(self) -> str:
        return self.metadata.get(VOLUME_KEY, "")

    @property
    def image(self) -> Image:
        noted = self.image_properties
        min_ram = int(text) if (text := str(noted.get("min_ram"))).isdecimal() else 0
        return Image(id=self.image_id, name=noted.get("image_name", self.image_id), min_ram=min_ram, properties=noted)

    @property
    def being_attached(self) -> bool:
        return self.status in {"reserved", "attaching"}

    def was_made_as(self, size: int) -> bool:
        """Some back ends round a size up."""
        asked, _, given = self.metadata.get(SIZE_KEY, "").partition("/")
        return size == self.size or (given == str(self.size) and asked.isdecimal() and int(asked) <= size < self.size)

    @property
    def protected(self) -> bool:
        return self.metadata.get(PROTECT_KEY, "false") != "false"

    @property
    def expires(self) -> int:
        """The end of its server's lease, or 0."""
        stored = self.metadata.get(EXPIRES_KEY, "")
        return int(stored) if stored.isdecimal() else 0

    def has_expired(self, now: float) -> bool:
        return 0 < self.expires <= now

    # Only an explicit "false" permits a deletion.
    @property
    def keep(self) -> bool:
        return self.metadata.get(KEEP_KEY) != "false"

    @property
    def served(self) -> bool:
        return self.metadata.get(SERVED_KEY) != "false"


@dataclass(frozen=True, slots=True, kw_only=True)
class VolumeSnapshot(Resource):
    kind: ClassVar[str] = "snapshot"
    volume_id: str = ""
    status: str = ""
    size: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Named:
    """Something that we only refer to."""

    id: str
    name: str
    # Whether the project may use it. An admin also sees every other project's, which must not answer to a name.
    usable: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class SubnetPool(Named):
    ip_version: int = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Flavor(Named):
    vcpus: int = 0
    ram: int = 0
    disk: int = 0
    ephemeral: int = 0
    disabled: bool = False
    # None where the cloud does not show them.
    extra_specs: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Image(Named):
    # What a server needs for it, in MiB and GiB.
    min_ram: int = 0
    min_disk: int = 0
    status: str = "active"
    properties: Mapping[str, str] = field(default_factory=dict)
    # For a snapshot of a volume-backed server, which has no data itself: the mappings of its volumes' snapshots.
    disks: tuple[Json, ...] = ()

    @property
    def root_disk(self) -> Json | None:
        return next((disk for disk in self.disks if disk.get("boot_index") == 0), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class VolumeType(Named):
    # Empty for a type that every zone has.
    zones: tuple[str, ...] = ()


class Action(NamedTuple):
    """An entry of Nova's record of what was done to a server."""

    name: str
    request_id: str
    # So far.
    failed: bool


class Quota(NamedTuple):
    """A negative limit means none."""

    used: int
    limit: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    """A stack with all that is nested in it."""

    name: str
    resource_names: frozenset[str] = frozenset()
    resource_ids: frozenset[str] = frozenset()


class Place(NamedTuple):
    project_id: str
    project: str
    region: str
