"""What a step of a plan does, as data. A `ref` is a symbol or an ID, since its resource may be yet to be made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .doomed import Doomed
from .infrastructure import Route
from .labels import Labels
from .marks import Manifest
from .records import Flavor, FloatingIp, Json, Port, Resource, Rule, Server, Subport, Trunk, Volume
from .reservation import Reservation
from .spec import GroupSpec, InstanceSpec, PortSpec


class Create(NamedTuple):
    """For a kind that needs nothing but its body. Of twins that simultaneous runs make, one stays."""

    kind: type[Resource]
    ref: str
    body: Json


class JoinRouter(NamedTuple):
    ref: str
    name: str
    router_ref: str
    subnet_ref: str
    # If not, the subnet is.
    router_is_ours: bool


class SetRoutes(NamedTuple):
    ref: str
    add: Sequence[Route]
    remove: Sequence[Route]


class Update(NamedTuple):
    """Of a Neutron resource, with the attributes as they were and as they are to be."""

    ref: str
    before: Json
    after: Json


class Relabel(NamedTuple):
    ref: str
    labels: Labels
    # No rollback takes it back. The next run goes on from there.
    lasting: bool = False


class Remove(NamedTuple):
    doomed: Sequence[Doomed]
    # Whether it clears an earlier attempt, before anything is made. Otherwise it comes last.
    clearing: bool


class CreatePorts(NamedTuple):
    """By symbol, Neutron's attributes, in which groups and paired ports are still symbols."""

    ports: Mapping[str, Json]
    # Those on routed networks. Neutron answers 500 to a bulk request with a port whose address has to wait.
    singly: Sequence[str] = ()


class ClaimBeside(NamedTuple):
    port_ref: str


class DropClaim(NamedTuple):
    pass


class EditPort(NamedTuple):
    ref: str
    edits: Json


class UnbindPort(NamedTuple):
    port: Port


class AttachPort(NamedTuple):
    spec: PortSpec


class DetachPort(NamedTuple):
    port_id: str


class CreateTrunk(NamedTuple):
    spec: PortSpec
    name: str


class EditTrunk(NamedTuple):
    trunk: Trunk
    add: Sequence[PortSpec]
    remove: Sequence[Subport]


class CreateAddress(NamedTuple):
    spec: PortSpec
    network_id: str
    subnet_id: str | None


class LinkAddress(NamedTuple):
    spec: PortSpec
    address: FloatingIp


class UnlinkAddress(NamedTuple):
    address: FloatingIp


class SetRules(NamedTuple):
    ref: str
    spec: GroupSpec
    defaults: Sequence[Rule]


class SetKeep(NamedTuple):
    volume: Volume
    keep: bool


class AwaitVolumes(NamedTuple):
    # The declared size of each, by its ref.
    sizes: Mapping[str, int]


class AttachVolume(NamedTuple):
    ref: str


class AwaitTurn(NamedTuple):
    """It lasts until the server is requested. It comes before the ports, which must not wait long for their server."""

    group_id: str
    multiattach_ids: Sequence[str]


class Boot(NamedTuple):
    spec: InstanceSpec
    body: Json
    hints: Json
    # The disks that the image brings.
    disks: Sequence[Json]
    manifest: Manifest


class AwaitBoot(NamedTuple):
    spec: InstanceSpec


class Protect(NamedTuple):
    server: Server
    protect: bool


class EditServer(NamedTuple):
    spec: InstanceSpec
    server: Server
    previous: Manifest
    disowned: Mapping[str, str]
    add_tags: Sequence[str]
    remove_tags: Sequence[str]
    metadata: Mapping[str, str]
    remove_keys: Sequence[str]


class ClaimServer(NamedTuple):
    server: Server
    strangers: list[str]


class Confirm(NamedTuple):
    spec: InstanceSpec
    previous: Manifest
    disowned: Mapping[str, str]


class Settle(NamedTuple):
    """What has been done so far stays, whatever follows."""


class GrowVolume(NamedTuple):
    volume: Volume
    size: int
    # If so, the guest need not be told.
    restarts: bool


class EndGrowth(NamedTuple):
    volume_id: str


class MendAttachments(NamedTuple):
    """Of the volumes that a failed rebuild has left reserved."""

    volume_ids: Sequence[str]


class Resize(NamedTuple):
    server: Server
    flavor: Flavor


class EndResize(NamedTuple):
    """Confirms the resize that is under way, or without `fingerprints` reverts it."""

    fingerprints: Mapping[str, str] | None


class Rebuild(NamedTuple):
    doomed: Sequence[Doomed]
    body: Json
    fingerprints: Mapping[str, str]


class EndRebuild(NamedTuple):
    pass


class Retire(NamedTuple):
    """Reserves what the instance has, and removes its server. The next plan boots the new one."""

    doomed: Sequence[Doomed]
    spec: InstanceSpec
    reservation: Reservation


class PlanAgain(NamedTuple):
    pass


class SetPower(NamedTuple):
    action: str
