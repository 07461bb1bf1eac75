"""on_drift: replace. One plan reserves what the instance has and removes its server, and the next boots the new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..._base.errors import Conflict, PortkeeperError, Unusable
from ..._base.words import some
from ..._engine.kind import quota_of
from ..._engine.operations import PlanAgain, Remove, Settle
from ..._kinds.port.finding import find_ports
from ..._kinds.port.matching import leading_address
from ..._kinds.port.operations import CLAIM, ClaimBeside, EditPort
from ..._kinds.port.plan import check_borrowed_port, expected, plan_dns_name, plan_unbinding
from ..._kinds.port.record import Port
from ..._kinds.server.actions import plan_power
from ..._kinds.server.inheritance import inheritance_from, inheriting, undeclared_labels, usable_image
from ..._kinds.server.lookups import root_volume
from ..._kinds.server.manifests import fingerprints, image_of
from ..._kinds.server.plan import plan_boot
from ..._kinds.server.preflight import MEMBERS_OF, check_staying_volumes, check_volume_quotas
from ..._kinds.server.record import REBUILD, REPLACE, STOPPED, Server, host_name_of
from ..._kinds.server.run import ServerRun
from ..._kinds.volume.plan import plan_volume_creation
from ..._kinds.volume.record import Volume, ref_of
from ..._model.deletion import Deletion
from ..._model.labels import Labels
from ..._model.marks import MAX_TAGS, Manifest
from ..._model.plan import Change, Step
from ..._model.resource import Resource
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec
from ..._planning.reservation import SUFFIX, Reservation, reservations
from ..removal.reasons import Leftover, Replaced
from .finding import is_never_wiped, saying_new_image

# A run removes the server within seconds of reserving. One that has not done so by now has given up.
ABANDONED_SECONDS = 600


def plan_replacement(plan: Draft, spec: InstanceSpec, why: Replaced, forced: Change) -> None:
    """The boot is planned here too, so that whatever is wrong with it is found while the old server runs."""
    server = why.planned
    root = spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    needs_new_disk = {"image", "root_disk"} & set(forced.after or ()) or REBUILD in plan.asked_steps
    wiped = root if root and needs_new_disk and not is_never_wiped(plan, spec, root) else None
    for cause in _obstacles(plan, spec, server):
        plan.complain(REPLACE if plan.asked_steps else "on_drift", f"{server} cannot be replaced: {cause}")
    own_image = image_of(plan, server)
    keeps_disk = bool(root and not wiped)
    keeps_image = "image" not in {*(forced.after or ()), *spec.ignore_changes} and usable_image(plan, own_image)
    reservation = Reservation(
        server.id,
        wipes=wiped.id if wiped else "",
        image=fingerprints(plan.mark, spec, own_image, "")["image"] if keeps_disk or keeps_image else "",
        power=STOPPED if server.status == "SHUTOFF" else "",
        inherited=replace(
            inheritance_from(plan, spec, server),
            image=own_image if keeps_image and not keeps_disk else "",
            volume_type=wiped.type if wiped else "",
        ),
    )
    _check_room_in_tags(plan, spec, reservation)
    if spec.image and not (keeps_disk or keeps_image):
        with suppress(Unusable):  # plan_boot says so
            forced = saying_new_image(plan, spec, server, plan.catalog.image(spec.image), forced)
    deletions = [Deletion(resource, why) for resource in (server, wiped) if resource]
    after = {**(forced.after or {}), **({"keeps": "its boot volume"} if keeps_disk else {})}
    before = {key: plan.names.get(str(value), value) for key, value in (forced.before or {}).items()}
    changes = [
        replace(Change.deletion(item), before=wiped.contents if item.resource is wiped else {}) for item in deletions
    ]
    changes.insert(0, replace(forced, before=before, after=after))
    plan.steps.append(Step("replace", Retire(deletions, spec, reservation), changes, deletions=deletions))
    plan.add("replace", PlanAgain())

    existing = {ref: resource for ref, resource in plan.existing.items() if resource is not wiped}
    boot = replace(plan, server=None, steps=[], drift=[], needs=Counter(), existing=existing, reservation=reservation)
    check_staying_volumes(boot, inheriting(boot, spec), server)
    if spec.boot_volume and not keeps_disk:
        plan_volume_creation(boot, spec, spec.boot_volume)
        with suppress(Unusable):  # that has said so
            named = spec.boot_volume.type and plan.catalog.volume_type(spec.boot_volume.type).name
            check_volume_quotas(plan, spec.boot_volume, named or reservation.inherited.volume_type, wiped)
    plan_boot(boot, spec, replacing=server)
    _forget_dns_names(boot, spec)
    for port in spec.ports:
        if port.existing and expected(plan, port).device_id == server.id:
            check_borrowed_port(plan, f"{port.ref}.existing", expected(plan, port), spec.name)
        plan_dns_name(boot, port, attaching=True)
    plan_power(boot, spec.power_state or reservation.power, Server(id="", name=spec.name))
    plan.later, plan.metadata_items = boot.changes, max(plan.metadata_items, boot.metadata_items)
    plan.needs.update(boot.needs + Counter(ports=2))
    plan.needs.subtract(quota_of(item.resource for item in deletions))
    if (membership := MEMBERS_OF + reservation.inherited.server_group) in plan.needs:
        plan.needs[membership] -= 1


def _obstacles(plan: Draft, spec: InstanceSpec, server: Server) -> Iterator[str]:
    seen = plan.state
    ports = {expected(plan, port).id for port in spec.ports}
    for port in (port for port in seen.on(Port, server.id) if port not in plan.surplus):
        if port.id not in ports and port.id not in server.manifest.ports:
            yield f"it has {port}, which is not declared; declare it as existing, or detach it"
    volumes = {plan.id_of(ref_of(volume)) for volume in spec.all_volumes}
    root = root_volume(seen, server)
    for volume in (seen.get(Volume, key) or Volume(id=key) for key in server.volume_ids):
        is_transient = volume.id in server.transient_volume_ids
        if volume.id not in volumes and not (is_transient and volume == root):
            yield f"it has {volume}, which is not declared; declare it as existing, or detach it"
    yield from (f"{seen.get(Resource, key)} has lost its mark" for key in plan.disowned)
    if server.protected and spec.protect is None:
        yield "it is protected, and the declaration does not say whether the new one is; give protect"
    if not plan.catalog.has_tags:
        yield "its ports are reserved in Neutron's tags, which this cloud lacks"


def _check_room_in_tags(plan: Draft, spec: InstanceSpec, reservation: Reservation) -> None:
    """The reservation is all that outlasts a run that is killed."""
    cannot = f"{plan.server} cannot be replaced"
    if len(reservation._replace(address="any", ports=[port.ref for port in spec.ports]).as_tags()) > MAX_TAGS:
        cause = f"its ports, and what it has without being declared, do not fit the {MAX_TAGS} tags of a reservation"
        plan.complain("on_drift", f"{cannot}: {cause}; declare its metadata, tags and description")
    if keys := sorted(reservation.inherited.metadata):
        network_id = expected(plan, spec.ports[0]).network_id
        if not plan.catalog.owns_network(network_id):
            cause = "would be noted on a port that the owner of its network can read"
            plan.complain("metadata", f"{cannot}: {some(keys)} {cause}; declare those keys, or remove them")


def is_being_replaced(plan: Draft, server: Server) -> bool:
    return any(found.replaces == server.id for _, found in reservations(plan.marked(Port)))


def reserved_power(plan: Draft) -> str:
    """The state of the server that was replaced, until the new one has reached it."""
    earlier = [
        found for _, found in reservations(plan.marked(Port)) if not plan.server or found.replaces != plan.server.id
    ]
    return earlier[-1].power if earlier else ""


def find_reserved(plan: Draft, spec: InstanceSpec) -> None:
    """For an instance without a server: put in the plan the ports that the last one had."""
    if not (found := reservations(plan.marked(Port))):
        return
    reservation = found[-1][1]
    is_saved = spec.boot_volume and (spec.boot_volume.keep or spec.boot_volume.existing)
    plan.reservation = reservation._replace(wipes="") if is_saved else reservation
    plan.disrupts = plan.unfinished = True
    manifest = Manifest(ports=list(reservation.ports), address=reservation.address or "none")
    gone = {*plan.state.gone, *(server.id for server in plan.marked(Server))}
    find_ports(plan, spec, Server(id=reservation.replaces, mark=plan.mark, manifest=manifest), gone)


def plan_resumption(plan: Draft, spec: InstanceSpec, reservation: Reservation) -> None:
    """What the old server has left in the new one's way."""
    wiped = plan.find(Volume, reservation.wipes)
    if wiped and wiped.mark == plan.mark and not wiped.keep:
        plan.needs.subtract(quota_of([wiped]))
        why = Replaced(planned=Server(id=reservation.replaces), unprotected=True)
        plan.add_removal("removing the old boot volume", [Deletion(wiped, why)], clearing=True)
    for declared in spec.ports:
        port = expected(plan, declared)
        if port.mark == plan.mark and port.server_id in plan.state.gone:
            plan_unbinding(plan, port)
        # Nova refuses a port whose DNS name is not the server's, and keeps the name where the network has a domain.
        if port.mark == plan.mark and port.dns_name not in {"", host_name_of(spec.name)}:
            plan.add(f"port {port.name}", EditPort(declared.ref, {"dns_name": ""}))
    _forget_dns_names(plan, spec)


def _forget_dns_names(plan: Draft, spec: InstanceSpec) -> None:
    for declared in spec.ports:
        if port := plan.find(Port, declared.ref):
            plan.existing[declared.ref] = replace(port, dns_name="")


def plan_end_of_reservations(plan: Draft) -> None:
    """Once a new server runs, or a replacement was given up. No plan names a claim."""
    server, claims = plan.server, reservations(plan.marked(Port))
    over = [
        claim
        for claim, found in claims
        if not server or found.replaces != server.id or plan.state.now - claim.created > ABANDONED_SECONDS
    ]
    if over and not (server and server.status == "ERROR"):
        deletions = [Deletion(claim, Leftover(reservations=[claim.id for claim, _ in claims])) for claim in over]
        plan.add("server", Settle())
        changes = [Change.finishing(server)] if server else []
        plan.steps.append(Step("ending the reservation", Remove(deletions, False), changes, deletions=deletions))


class Retire(NamedTuple):
    """Reserves what the instance has, and removes its server. The next plan boots the new one."""

    deletions: Sequence[Deletion]
    spec: InstanceSpec
    reservation: Reservation

    def apply(self, run: ServerRun) -> None:
        deletions, spec, reservation = self
        if now := run.cloud.nova.server(run.server_id):
            found, noted = undeclared_labels(spec, now), reservation.inherited
            if (found.tags, found.metadata, found.description) != (noted.tags, noted.metadata, noted.description):
                raise Conflict("the server's tags, metadata or description have changed since it was examined")
        ports = {port.ref: run.get(Port, port.existing or port.ref) for port in spec.ports}
        recorded = run.get(Server, run.server_id).manifest.address
        address = leading_address(ports[spec.primary.ref], spec.primary.fixed_ips, recorded) or ""
        ClaimBeside(spec.ports[0].existing or spec.ports[0].ref, SUFFIX).apply(run)
        run.relabel(
            CLAIM,
            Labels(add_tags=reservation._replace(address=address, ports=[p.id for p in ports.values()]).as_tags()),
        )
        # From here, no rollback takes the claim.
        run.settle()
        try:
            run.remove(deletions)
        except PortkeeperError:
            with suppress(PortkeeperError):
                server = run.cloud.nova.server(run.server_id)
                if server and server.status in {"ACTIVE", "SHUTOFF"} and not server.task_state:
                    run.remove_own(run.get(Port, CLAIM))
            raise
