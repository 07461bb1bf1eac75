"""What a server's manifest is to say, and the steps that open and end a run's work on the server."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..._base.errors import Unusable
from ..._model.marks import BOOT_VOLUME, MARK_KEY, Manifest, Mark
from ..._model.plan import Change, Step
from ..._model.resource import Resource
from ..._planning.draft import Draft
from ..._planning.request import NO_LEASE, InstanceSpec
from ..floating_ip.record import FloatingIp
from ..port.matching import leading_address
from ..port.plan import expected
from ..port.record import Port, PortSpec
from ..volume.record import Volume, volume_ref
from .record import Server, host_name_of
from .run import ServerRun

# A longer list would crowd out the user's metadata, so an instance that owns more has its marks as the only witness.
MAX_RECORDED = 64
_UUID_LENGTH = 36
# A listing of servers does not show these, so their fingerprints tell whether they have changed.
HIDDEN_OPTIONS = ("user_data", "server_group", "scheduler_hints")


def manifest_of(spec: InstanceSpec, previous: Manifest, port_of: Callable[[PortSpec], Port], now: float) -> Manifest:
    primary = port_of(spec.primary)
    port_tags = {
        port_of(port).id: previous.port_tags.get(port_of(port).id, []) if port.tags is None else sorted(port.tags)
        for port in spec.all_ports
    }
    borrowed = (port for declared in spec.ports if declared.existing and not (port := port_of(declared)).mark)
    dns_names = {port.id: _name_it_came_with(port, spec, previous) for port in borrowed}
    expires = previous.expires
    if spec.expires_in is not None:
        expires = 0 if spec.expires_in == NO_LEASE else int(now + spec.expires_in)
    return replace(
        previous,
        ports=[port_of(port).id for port in spec.ports],
        primary=primary.id,
        address=leading_address(primary, spec.primary.fixed_ips, previous.address) or "",
        floating_ips=sorted(wanted.address for port in spec.ports for wanted in port.floating_ips if wanted.address),
        port_tags={port_id: tags for port_id, tags in port_tags.items() if tags},
        tags=previous.tags if spec.tags is None else sorted(spec.tags),
        keys=previous.keys if spec.metadata is None else sorted(spec.metadata),
        groups=previous.groups if spec.groups is None else sorted(spec.groups),
        expires=expires,
        has=sorted({*previous.has, *(spec.published or ())}),
        dns_names={key: name for key, name in dns_names.items() if name},
    )


def _name_it_came_with(port: Port, spec: InstanceSpec, previous: Manifest) -> str:
    is_from_nova = port.device_id and (port.id in previous.ports or port.dns_name == host_name_of(spec.name))
    return previous.dns_names.get(port.id, "") if is_from_nova else port.dns_name


def owned_names(mark: Mark, resources: Iterable[Resource], disowned: Mapping[str, str]) -> dict[str, str]:
    """Only a port and a volume are matched by their name."""
    own = {
        r.id: r.declared_name if isinstance(r, Volume) else r.name if isinstance(r, Port) else ""
        for r in resources
        if r.mark == mark and not (isinstance(r, Server) or r.is_own_witness)
    }
    return {**own, **disowned} if len(own) + len(disowned) <= MAX_RECORDED else {}


def count_metadata(plan: Draft, spec: InstanceSpec, previous: Manifest, other_keys: Collection[str]) -> None:
    """Note how many keys the server will have, with stand-ins for what only the cloud chooses."""

    def made_up(kind: Callable[..., Resource], ref: str, name: str = "") -> Resource:
        return kind(id=ref.ljust(_UUID_LENGTH), name=name, mark=plan.mark)

    ports = {port.ref: expected(plan, port) for port in spec.all_ports}
    ports |= {ref: replace(port, id=ref.ljust(_UUID_LENGTH)) for ref, port in ports.items() if not port.id}
    changes = (change for change in plan.changes if change.action == "create" and change.kind != Port.kind)
    others = (made_up(Port, str(n), "" if c.kind != Volume.kind else c.name) for n, c in enumerate(changes))
    addresses = (made_up(FloatingIp, f"{port.ref}.ip") for port in spec.ports if port.floating_ip and not plan.server)
    own = owned_names(plan.mark, (*plan.existing.values(), *ports.values(), *others, *addresses), plan.disowned)
    manifest = manifest_of(spec, previous, lambda port: ports[port.ref], plan.state.now)
    longest = replace(manifest, address=manifest.address or "255.255.255.255", server=" " * _UUID_LENGTH, own=own)
    longest = replace(longest, wiring=spec.wiring)
    plan.metadata_items = len(
        {*other_keys, MARK_KEY, *replace(longest, pending=plan.run_id, strangers=_doubted_ids(plan)).as_metadata()}
    )


def _doubted_ids(plan: Draft) -> list[str]:
    return [resource.id for resource in plan.state.doubts(plan.mark)][:MAX_RECORDED]


def plan_claim(plan: Draft, server: Server) -> bool:
    """Before all else, if there is something to roll back or to take over. Return whether the run has to confirm."""
    pending = server.manifest.pending
    if server.frozen or not server.mark:
        return False
    if pending == plan.run_id and not server.rolling_back:
        return True
    takes_over = bool(pending or server.rolling_back)
    if takes_over or any(change.action in {"create", "attach"} for change in plan.changes):
        changes = [Change.finishing(server)] if takes_over else []
        plan.steps.insert(0, Step("server", ClaimServer(server, _doubted_ids(plan)), changes))
        return True
    return False


class ClaimServer(NamedTuple):
    """Names this run in the server's manifest, as the one that may roll its work back."""

    server: Server
    doubted_ids: list[str]

    def apply(self, run: ServerRun) -> None:
        run.pending.take(self.server, self.doubted_ids)


class Confirm(NamedTuple):
    """Arranges for the run's name to come off the manifest, once nothing can call for a rollback."""

    spec: InstanceSpec
    previous: Manifest
    disowned: Mapping[str, str]

    def apply(self, run: ServerRun) -> None:
        def confirm() -> None:
            manifest = replace(witnessed(self.previous, self.disowned, run), pending="", strangers=[])
            run.cloud.nova.set_metadata(run.server_id, own_metadata(self.spec, manifest, run))

        run.pending.server_id, run.confirmation = run.server_id, confirm


def own_metadata(spec: InstanceSpec, previous: Manifest, run: ServerRun) -> dict[str, str]:
    manifest = manifest_of(spec, previous, lambda port: run.get(Port, port.existing or port.ref), run.cloud.nova.now())
    return {MARK_KEY: str(run.mark), **replace(manifest, wiring=spec.wiring).as_metadata()}


def witnessed(manifest: Manifest, disowned: Mapping[str, str], run: ServerRun) -> Manifest:
    """The manifest, as a witness for its server and for all that the instance owns at this point of the run."""
    latest = {r.id: r for r in (*run.state.everything(run.mark), *run.resources.values())}
    own = owned_names(run.mark, (resource for resource in latest.values() if resource.id not in run.deleted), disowned)
    return replace(manifest, server=run.server_id, own=own)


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
