"""What a server is in the cloud, with its flavor and image."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import ClassVar, NamedTuple

from ..._model.marks import Manifest
from ..._model.resource import Json, MetadataResource, Named
from ..port.record import Port

# Unlike the other quotas, it holds for each server.
METADATA_QUOTA = "metadata_items"
# And this for each server group.
MEMBER_QUOTA = "server_group_members"
_HOST_NAME_LENGTH = 63
# The steps of on_drift that change a server, from the gentlest. Each includes those before it.
RESIZE, REBUILD, REPLACE = LADDER = ("resize", "rebuild", "replace")
RUNNING, STOPPED, SHELVED = POWER_STATES = ("running", "stopped", "shelved")
# From these microversions a rebuild takes an option, and gives a boot volume a new image.
NOVA_REBUILDS = {"image": 0, "key_name": 54, "user_data": 57}
NOVA_REIMAGES = 93
# From this one an attachment's delete_on_termination can be turned off.
NOVA_PRESERVES = 85
TOO_OLD_TO_PRESERVE = f"turning off its delete_on_termination needs Nova's microversion 2.{NOVA_PRESERVES}"


class Server(MetadataResource, kw_only=True):
    kind: ClassVar[str] = "server"
    status: str = "ACTIVE"
    task_state: str | None = None
    launched: bool = True
    placed: bool = True
    locked: bool = False
    rolling_back: bool = False
    # By the hypervisor's last word.
    powered: bool = False
    # They follow its description, the only thing that Nova lets us edit in any state.
    described_notices: tuple[str, ...] = ()
    fault: str = ""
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

    def derived_from(self, metadata: Mapping[str, str]) -> Json:
        return {"manifest": Manifest.read(metadata)}

    @property
    def notices(self) -> Sequence[str]:
        return self.described_notices

    @property
    def is_stopped(self) -> bool:
        return self.status in {"SHUTOFF", "SUSPENDED", "PAUSED", "SHELVED", "SHELVED_OFFLOADED"}

    @property
    def pending_run(self) -> str:
        return self.manifest.pending

    @property
    def noted_kinds(self) -> Sequence[str]:
        return self.manifest.has

    @property
    def contents(self) -> Json:
        return {"address": self.manifest.address}

    @property
    def awaits_host(self) -> bool:
        return self.status == "BUILD" and not self.placed

    @property
    def never_ran(self) -> bool:
        """It failed without ever running, so it holds no data."""
        return self.status == "ERROR" and not self.launched

    @property
    def dead(self) -> bool:
        return self.never_ran or self.status == "SOFT_DELETED"

    @property
    def in_down_cell(self) -> bool:
        return self.status == "UNKNOWN" and not self.name

    @property
    def busy(self) -> bool:
        """It is on its way into or out of existence."""
        return self.status == "BUILD" or self.is_going

    @property
    def is_going(self) -> bool:
        """For its last moment, Nova shows it as DELETED with no task."""
        return self.status == "DELETED" or self.task_state in {"deleting", "soft-deleting"}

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

    @property
    def failure(self) -> str:
        return f"it went to ERROR: {self.fault or 'Nova gave no reason'}"

    def seems_to_have_made(self, port: Port) -> bool:
        """The API does not say who made a port. Nova's have no name, and are no older than their server."""
        return not port.name and port.created >= self.created

    def has_expired(self, now: float) -> bool:
        return 0 < self.manifest.expires <= now


class Flavor(Named, kw_only=True):
    vcpus: int = 0
    ram: int = 0
    disk: int = 0
    ephemeral: int = 0
    disabled: bool = False
    # None where the cloud does not show them.
    extra_specs: Mapping[str, str] | None = None


class Image(Named, kw_only=True):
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


class Action(NamedTuple):
    """An entry of Nova's record of what was done to a server."""

    name: str
    request_id: str
    # So far.
    failed: bool


def host_name_of(server_name: str) -> str:
    """Nova makes a DNS name of the server's, and drops all letters beyond ASCII but those of Latin-1."""
    latin = server_name.encode("latin-1", "ignore").decode("latin-1")[:_HOST_NAME_LENGTH]
    return re.sub(r"[^\w-]", "", re.sub(r"[ _.]", "-", latin)).lower().strip("-")
