"""on_drift: replace. One plan reserves what the instance has and removes its server, and the next boots the new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from .._base.words import some
from .._kinds.registry import quota_of
from .._model.doomed import Doomed, Leftover, Replaced
from .._model.facts import VOLUME_ZONES
from .._model.marks import PREFIX, Manifest
from .._model.operations import EditPort, PlanAgain, Remove, Retire, Settle
from .._model.plan import Change
from .._model.records import Port, Resource, Server, Volume
from .._model.reservation import MAX_PORTS, Reservation, reservations
from .._model.spec import STOPPED, InstanceSpec, ref_of
from .attachments import plan_unbinding
from .draft import Draft
from .drift import fingerprints, image_of, is_never_wiped
from .own_ports import find_ports
from .ports import expected, plan_dns_name
from .power import plan_power
from .server import plan_boot
from .volumes import plan_volume_creation

# A run removes the server within seconds of reserving. One that has not done so by now has given up.
ABANDONED_SECONDS = 600


def plan_replacement(plan: Draft, spec: InstanceSpec, why: Replaced, forced: Change) -> None:
    """The boot is planned here too, so that whatever is wrong with it is found while the old server runs."""
    server = why.planned
    root = spec.boot_volume and plan.find(Volume, ref_of(spec.boot_volume))
    needs_new_disk = {"image", "root_disk"} & set(forced.after or ())
    wiped = root if root and needs_new_disk and not is_never_wiped(plan, spec, root) else None
    for cause in _obstacles(plan, spec, server):
        plan.complain("on_drift", f"{server} cannot be replaced: {cause}")
    plan.warnings += _losses(plan, spec, server)
    reservation = Reservation(
        server.id,
        wipes=wiped.id if wiped else "",
        image=fingerprints(plan.mark, spec, image_of(plan, server), "")["image"] if root and not wiped else "",
        power=STOPPED if server.status == "SHUTOFF" else "",
    )
    doomed = [Doomed(resource, why) for resource in (server, wiped) if resource]
    after = {**(forced.after or {}), **({"keeps": "its boot volume"} if root and not wiped else {})}
    before = {key: plan.names.get(str(value), value) for key, value in (forced.before or {}).items()}
    deletions = [
        replace(Change.deletion(item), before=wiped.contents if item.resource is wiped else {}) for item in doomed
    ]
    plan.add("replace", Retire(doomed, spec, reservation), replace(forced, before=before, after=after), *deletions)
    plan.add("replace", PlanAgain())

    existing = {ref: resource for ref, resource in plan.existing.items() if resource is not wiped}
    boot = replace(plan, server=None, steps=[], drift=[], needs=Counter(), existing=existing, reservation=reservation)
    if spec.boot_volume and wiped:
        plan_volume_creation(boot, spec, spec.boot_volume)
    plan_boot(boot, spec)
    _forget_dns_names(boot, spec)
    for port in spec.ports:
        plan_dns_name(boot, port, attaching=True)
    plan_power(boot, spec.power_state or reservation.power, Server(id="", name=spec.name))
    plan.later, plan.metadata_items = boot.changes, max(plan.metadata_items, boot.metadata_items)
    plan.needs.update(boot.needs + Counter(ports=2))
    plan.needs.subtract(quota_of(item.resource for item in doomed))


def _obstacles(plan: Draft, spec: InstanceSpec, server: Server) -> Iterator[str]:
    seen = plan.observation
    ports = {expected(plan, port).id for port in spec.ports}
    for port in (port for port in seen.on(Port, server.id) if port not in plan.surplus):
        if server.seems_to_have_made(port) or (port.was_tags and port.created >= server.created):
            yield f"Nova may have made {port}, and would delete it with the server"
        elif port.id not in ports and port.id not in server.manifest.ports:
            yield f"it has {port}, which is not declared; declare it as existing, or detach it"
    volumes = {plan.id_of(ref_of(volume)) for volume in spec.all_volumes}
    root = seen.root_volume(server)
    for volume in (seen.get(Volume, key) or Volume(id=key) for key in server.volume_ids):
        is_transient = volume.id in server.transient_volume_ids
        if is_transient and (volume != root or volume.id in volumes):
            yield f"Nova would delete {volume} with it; turn off the attachment's delete_on_termination"
        elif not is_transient and volume.id not in volumes:
            yield f"it has {volume}, which is not declared; declare it as existing, or detach it"
    yield from (f"{seen.get(Resource, key)} has lost its mark" for key in plan.disowned)
    if server.protected and spec.protect is None:
        yield "it is protected, and the declaration does not say whether the new one is; give protect"
    if not plan.catalog.has_tags or len(spec.ports) > MAX_PORTS:
        yield f"its ports are reserved in Neutron's tags, which this cloud has to have, and which hold {MAX_PORTS}"


def _losses(plan: Draft, spec: InstanceSpec, server: Server) -> Iterator[str]:
    """The new server is made of the declaration alone."""
    unset = fingerprints(plan.mark, InstanceSpec(spec.name), "", "")
    manifest = server.manifest
    hidden = ("user_data", "server_group", "scheduler_hints") if not manifest.born else ()
    had = {
        **{option: manifest.boot.get(option) != unset[option] for option in hidden},
        "key_name": server.key_name,
        "description": server.description,
        "expires_in": manifest.expires,
        "groups": manifest.groups,
    }
    lost = [option for option, value in had.items() if value and getattr(spec, option) is None]
    lost += [
        f"tag {tag}"
        for tag in server.tags
        if not tag.startswith(PREFIX) and tag not in {*(spec.tags or ()), *manifest.tags}
    ]
    keys = (key for key in server.metadata if not key.startswith(PREFIX))
    lost += [f"metadata {key}" for key in keys if key not in {*(spec.metadata or ()), *manifest.keys}]
    if lost:
        yield f"the new server has only what is declared, and so not what the old one may have: {some(lost)}"
    zone = (spec.availability_zone or "").partition(":")[0]
    if server.volume_ids and zone not in {"", server.availability_zone} and zone in plan.catalog.facts[VOLUME_ZONES]:
        yield f"its volumes stay in their zone, and some clouds attach none of those in {zone}"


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
    gone = {*plan.observation.gone_servers, *(server.id for server in plan.marked(Server))}
    find_ports(plan, spec, Server(id=reservation.replaces, mark=plan.mark, manifest=manifest), gone)


def plan_resumption(plan: Draft, spec: InstanceSpec, reservation: Reservation) -> None:
    """What the old server has left in the new one's way."""
    wiped = plan.find(Volume, reservation.wipes)
    if wiped and wiped.mark == plan.mark and not wiped.keep:
        plan.needs.subtract(quota_of([wiped]))
        why = Replaced(planned=Server(id=reservation.replaces), unprotected=True)
        plan.add_removal("removing the old boot volume", [Doomed(wiped, why)], clearing=True)
    for declared in spec.ports:
        port = expected(plan, declared)
        if port.mark == plan.mark and port.server_id in plan.observation.gone_servers:
            plan_unbinding(plan, port)
        # Nova refuses a port whose DNS name is not the server's, and keeps the name where the network has a domain.
        if port.mark == plan.mark and port.dns_name not in {"", spec.name.lower()}:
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
        if not server or found.replaces != server.id or plan.observation.now - claim.created > ABANDONED_SECONDS
    ]
    if over and not (server and server.status == "ERROR"):
        doomed = [Doomed(claim, Leftover(reservations=[claim.id for claim, _ in claims])) for claim in over]
        plan.add("server", Settle())
        plan.add("ending the reservation", Remove(doomed, False), *([Change.finishing(server)] if server else []))
