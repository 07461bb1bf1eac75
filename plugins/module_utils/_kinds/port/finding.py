"""Finds the ports that a running server has for its declaration, whatever has been done to them by hand."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._model.marks import Manifest
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec
from ..server.record import Server
from ..trunk.plan import match_trunk
from .matching import assign, match_ports
from .plan import default_name
from .record import SUBPORT_OWNER, Port, PortSpec


def find_ports(plan: Draft, spec: InstanceSpec, server: Server, dead_ids: Collection[str] = ()) -> None:
    manifest = server.manifest
    own = [port for port in spec.ports if not port.existing]
    default_names = {default_name(plan, declared) for declared in own}
    names = default_names | {declared.name for declared in own if declared.name}
    borrowed = {plan.id_of(port.existing) for port in spec.ports if port.existing}
    others = [port for port in plan.state.on(Port, server.id) if port.mark != plan.mark]
    others = [port for port in others if port.id not in borrowed]
    # A manifest that does not say what is owned still has a port that is named as declared for a witness.
    disowned = {p.id for p in others if p.id in manifest.ports and (p.id in manifest.own or p.name in names)}
    adoptable = {p.id for p in others if spec.adopt and p.is_unclaimed}

    order = {port_id: index for index, port_id in enumerate(manifest.ports)}
    found = [port for port in plan.marked(Port) if port.id in order or port.device_id == server.id]
    found += [port for port in others if port.id in disowned | adoptable]
    found.sort(key=lambda port: (order.get(port.id, len(order)), port.mark != plan.mark, port.created, port.id))
    candidates = [replace(p, name=manifest.own[p.id]) if manifest.own.get(p.id) in names else p for p in found]
    unnamed = {port.id for port in candidates if port.name in default_names or not server.mark}
    matched = match_ports(own, candidates, unnamed, (spec.primary.ref, manifest.primary))
    by_id = {port.id: port for port in found}
    plan.existing |= {ref: by_id[port.id] for ref, port in matched.items()}

    for port in candidates:
        if port.id in disowned and not (port.id in adoptable and port in matched.values()):
            plan.disown(by_id[port.id], port.name)
    for declared in own:
        if parent := plan.find(Port, declared.ref):
            match_trunk(plan, declared, parent)
            if parent.device_id not in {"", server.id, *dead_ids}:
                plan.error = f"{parent} is attached to {parent.device_id}, which is not this instance's server"
    if server.mark and not (manifest.ports and manifest.address) and server.status != "BUILD":
        _check_primary(plan, spec, server, found)


def find_protected_ports(plan: Draft, spec: InstanceSpec) -> None:
    """For a protected instance whose server someone has deleted: the new one gets the same ports."""
    ports = [port for port in plan.marked(Port) if port.protected and port.device_owner != SUBPORT_OWNER]
    dead = plan.marked(Server)
    if ports and not (plan.reservation or any(server.status == "SOFT_DELETED" for server in dead)):
        former = Server(id="deleted", name=spec.name, mark=plan.mark)
        manifest = Manifest(ports=[port.id for port in ports], address="none")
        gone = {*plan.state.gone, *(server.id for server in dead)}
        find_ports(plan, spec, replace(former, manifest=manifest), gone)
        _check_primary(plan, spec, former, ports)


def _check_primary(plan: Draft, spec: InstanceSpec, server: Server, ports: Sequence[Port]) -> None:
    """Without the manifest, the declaration alone has to say which address is the primary one."""
    wanted = spec.primary
    port = plan.find(Port, wanted.existing or wanted.ref)
    if not port or any(fixed.ip_address for fixed in wanted.fixed_ips or ()):
        return
    taken = {plan.id_of(other.ref) for other in spec.ports if _singles_out(other, plan.find(Port, other.ref))}
    alike = [p for p in ports if p.id not in taken and p.network_id == port.network_id and _fits(wanted, p)]
    if server.manifest.ports or wanted.existing or _singles_out(wanted, port) or port not in alike:
        alike = [port]
    subnets = [fixed.subnet for fixed in wanted.fixed_ips or ()]
    addresses = [fixed for p in alike for fixed in p.fixed_ips if not subnets or fixed.subnet_id in subnets]
    addresses = [fixed for fixed in addresses if ":" not in fixed.ip_address] or addresses
    first = min((fixed.subnet_id for fixed in addresses), key=subnets.index, default="") if subnets else ""
    if len(choices := [fixed.ip_address for fixed in addresses if first in {"", fixed.subnet_id}]) > 1:
        plan.error = (
            f"the manifest of {server} is missing or damaged, and its primary address may be {' or '.join(choices)}; "
            f"give the right one as {wanted.ref}.ip_address, or first in its fixed_ips"
        )


def _singles_out(spec: PortSpec, port: Port | None) -> bool:
    pinned = any(fixed.ip_address for fixed in spec.fixed_ips or ())
    return bool(port and (pinned or spec.name == port.name or spec.mac_address == port.mac_address))


def _fits(spec: PortSpec, port: Port) -> bool:
    return all(assign(port, spec.fixed_ips or ()))
