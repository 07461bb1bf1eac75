"""Plans the attributes of a port of ours, and which ports a running server has."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from ipaddress import ip_interface
from typing import Any

from ..._base.frozen import Frozen
from ..._model.marks import VALUE_LENGTH, Mark
from ..._model.plan import Change, Plan
from ..._model.resource import Json
from ..._planning.adoption import plan_adoption
from ..._planning.draft import Draft
from ..server.record import host_name_of
from .clashes import addresses_of, claim_addresses, claim_pairs
from .matching import assign
from .operations import AttachPort, CreatePorts, DetachPort, EditPort, UnbindPort
from .record import (
    PORT_DHCP,
    PORT_GROUPS,
    PORT_IPS,
    PORT_PAIRS,
    PORT_SECURITY,
    FixedIp,
    PairSpec,
    Port,
    PortSpec,
    address_pairs,
    port_attributes,
)

_FROZEN_WHILE_BOUND = {"mac_address": "mac_address", "binding:vnic_type": "vnic_type"}


class GroupContext(Frozen):
    """What the instance adds to a port's own choice of groups."""

    inherited: tuple[str, ...] | None = None
    own: tuple[str, ...] = ()
    # IDs of groups that are about to be deleted, each with the symbol of the twin that takes its place.
    retired: Mapping[str, str | None] | None = None


def default_name(plan: Plan, spec: PortSpec) -> str:
    parts = (plan.mark.instance, plan.label(spec.network or ""), spec.segmentation_id)
    return "-".join(str(part) for part in parts if part)[:VALUE_LENGTH]


def expected(plan: Plan, spec: PortSpec) -> Port:
    """The port, or as much as is known of one that is yet to be made."""
    return plan.find(Port, spec.existing or spec.ref) or _future_port(
        plan.label(spec.existing) if spec.existing else spec.name or default_name(plan, spec),
        None if spec.existing else plan.mark,
        spec.network or "",
        spec.mac_address or "",
        tuple(FixedIp(f.subnet or "", f.ip_address) for f in spec.fixed_ips or () if f.ip_address),
    )


# Planning an instance asks for each about ten times.
@lru_cache
def _future_port(name: str, mark: Mark | None, network_id: str, mac: str, fixed_ips: tuple[FixedIp, ...]) -> Port:
    return Port(id="", name=name, mark=mark, network_id=network_id, mac_address=mac, fixed_ips=fixed_ips)


def planned_name(plan: Plan, spec: PortSpec) -> str:
    return plan.label(spec.existing) if spec.existing else spec.name or expected(plan, spec).name


def readdressed(port: Port, spec: PortSpec, recorded: str) -> Port:
    """The port with those of its declared addresses that are known already."""
    if spec.fixed_ips is None:
        return port
    pairs = list(zip(assign(port, spec.fixed_ips, recorded), spec.fixed_ips, strict=True))
    if all(have for have, _ in pairs):
        return port
    known = (have or FixedIp(want.subnet or "", want.ip_address or "") for have, want in pairs)
    return replace(port, fixed_ips=tuple(fixed for fixed in known if fixed.ip_address))


def new_port(plan: Draft, spec: PortSpec, context: GroupContext) -> tuple[Json, Change]:
    name = spec.name or default_name(plan, spec)
    secured = spec.port_security_enabled
    if secured is None:
        secured = plan.catalog.network(spec.network or "").port_security_enabled
    attributes = {"network_id": spec.network, **_declared(spec)}
    if not spec.extra_dhcp_opts:
        attributes.pop(PORT_DHCP, None)
    if spec.fixed_ips is not None:
        attributes[PORT_IPS] = [_fixed_ip(fixed.subnet, fixed.ip_address) for fixed in spec.fixed_ips]
    if spec.allowed_address_pairs:
        attributes[PORT_PAIRS] = spec.allowed_address_pairs
        claim_pairs(plan, spec, spec.network or "")
    listed = context.inherited if spec.security_groups is None else spec.security_groups
    _check_security(plan, spec, context, secured=secured)
    if secured and (listed is not None or context.own) and plan.catalog.supports("security-group"):
        attributes[PORT_GROUPS] = [*(listed or ()), *context.own]
    plan.needs["ports"] += 1
    pinned = [fixed.ip_address for fixed in spec.fixed_ips or ()]
    claim_addresses(plan, spec.ref, spec.network or "", [spec.mac_address, *pinned])
    change = Change.creation(Port, name, *_readable(plan, expected(plan, spec), attributes))
    return {**attributes, "name": name}, change


def creation_of(plan: Draft, ports: Mapping[str, Json]) -> CreatePorts:
    return CreatePorts(
        ports, [ref for ref, port in ports.items() if plan.catalog.network(port["network_id"] or "").routed]
    )


def plan_existing_port(plan: Draft, declared: PortSpec, groups: GroupContext, tags: Sequence[str] = ()) -> bool:
    """Return whether its addresses change. `tags` are for its adoption."""
    port = expected(plan, declared)
    is_adopted = not port.mark and port.id not in plan.disowned
    if is_adopted:
        plan_adoption(plan, declared.ref, port, tags)
    readdressed = "fixed_ips" in _plan_edit(plan, declared, port, groups)
    if readdressed and is_adopted:
        addresses = ", ".join(fixed.ip_address for fixed in port.fixed_ips)
        plan.complain(f"{declared.ref}.fixed_ips", f"adoption changes no address, and {port} has {addresses}")
    return readdressed


def _plan_edit(plan: Draft, spec: PortSpec, port: Port, context: GroupContext) -> Collection[str]:
    """Plan what has to change, and return the names of those attributes."""
    present = port_attributes(port)
    edits = {key: value for key, value in _declared(spec).items() if present[key] != value}
    if "binding:profile" in edits:
        # Nova adds keys of its own, and a member may not read the profile at all.
        edits["binding:profile"] = {**(port.binding_profile or {}), **edits["binding:profile"]}
        if port.binding_profile is None or edits["binding:profile"] == port.binding_profile:
            del edits["binding:profile"]
    if spec.name and spec.name != port.name and spec.id != port.id:
        edits["name"] = spec.name
    if (fixed_ips := _edited_addresses(plan, spec, port)) is not None:
        edits[PORT_IPS] = fixed_ips
        had, wanted = addresses_of(port), {(port.network_id, fixed.get("ip_address", "")) for fixed in fixed_ips}
        claim_addresses(plan, spec.ref, port.network_id, sorted(address for _, address in wanted - had))
        plan.freed |= had - wanted - {(port.network_id, port.mac_address)}
        plan.foresee(port, fixed_ips=tuple(f for f in port.fixed_ips if (port.network_id, f.ip_address) in wanted))
    if spec.allowed_address_pairs is not None and _pairs_differ(plan, spec, port):
        edits[PORT_PAIRS] = spec.allowed_address_pairs
        claim_pairs(plan, spec, port.network_id)
        staying = {pair["ip_address"] for pair in address_pairs(spec.allowed_address_pairs, partial(plan.find, Port))}
        plan.foresee(port, address_pairs=tuple(pair for pair in port.address_pairs if pair.ip_address in staying))
    groups = _edited_groups(plan, spec, port, context)
    if set(map(plan.id_of, groups)) != set(port.security_groups):
        edits[PORT_GROUPS] = groups
        plan.foresee(port, security_groups=tuple(map(plan.id_of, groups)))
    for attribute, option in _FROZEN_WHILE_BOUND.items():
        if attribute in edits and port.server_id:
            plan.complain(f"{spec.ref}.{option}", f"cannot change while {port} is attached to a server")
    if edits:
        _add_edit(plan, spec.ref, port, edits)
    return edits.keys()


def plan_dns_name(plan: Draft, spec: PortSpec, *, attaching: bool) -> None:
    """Last, since Nova refuses a port whose DNS name is not the server's, and then overwrites the name."""
    port = expected(plan, spec)
    if spec.dns_name is not None and (attaching or spec.dns_name != port.dns_name):
        _add_edit(plan, spec.ref, port, {"dns_name": spec.dns_name})


def _add_edit(plan: Draft, ref: str, port: Port, edits: Json) -> None:
    before = {key: port_attributes(port)[key] for key in edits}
    old, new = _readable(plan, port, before, edits)
    change = Change.update(port, old, new)
    plan.add(f"port {port.name or port.id}", EditPort(ref, edits), change)


def _declared(spec: PortSpec) -> Json:
    """The attributes that are compared as they are."""
    attributes: Json = {
        PORT_SECURITY: spec.port_security_enabled,
        "mac_address": spec.mac_address,
        "binding:vnic_type": spec.vnic_type,
        "binding:profile": spec.binding_profile,
        "dns_domain": spec.dns_domain,
        "admin_state_up": spec.admin_state_up,
        PORT_DHCP: None if spec.extra_dhcp_opts is None else [option._asdict() for option in spec.extra_dhcp_opts],
    }
    declared = {key: value for key, value in attributes.items() if value is not None}
    return declared if spec.qos_policy is None else {**declared, "qos_policy_id": spec.qos_policy or None}


def _fixed_ip(subnet_id: str | None, address: str | None) -> Json:
    return {key: value for key, value in (("subnet_id", subnet_id), ("ip_address", address)) if value}


def _edited_addresses(plan: Draft, spec: PortSpec, port: Port) -> list[Json] | None:
    if spec.fixed_ips is None:
        return None
    assigned = assign(port, spec.fixed_ips, plan.server.manifest.address if plan.server else "")
    automatic = {subnet.id for subnet in plan.catalog.subnets_of(port.network_id) if subnet.automatic}
    unasked = [fixed for fixed in port.fixed_ips if fixed not in assigned]
    if all(assigned) and all(fixed.subnet_id in automatic for fixed in unasked):
        return None
    # Naming the addresses that stay keeps Neutron from drawing new ones.
    entries = [have or (want.subnet, want.ip_address) for have, want in zip(assigned, spec.fixed_ips, strict=True)]
    entries += [fixed for fixed in unasked if fixed.subnet_id in automatic]
    return [_fixed_ip(subnet, None if subnet in automatic else address) for subnet, address in entries]


def _check_security(plan: Draft, spec: PortSpec, context: GroupContext, *, secured: bool) -> None:
    if not secured and (spec.security_groups or spec.allowed_address_pairs):
        plan.complain(spec.ref, "has port security off; groups and address pairs need port_security_enabled: true")
    elif not secured and spec.port_security_enabled is None and (context.inherited or context.own):
        advice = "set port_security_enabled to true to apply them, or to false if that is meant"
        plan.complain(spec.ref, f"has port security off, so the groups and rules would not filter it; {advice}")


def _edited_groups(plan: Draft, spec: PortSpec, port: Port, context: GroupContext) -> list[str]:
    secured = (
        port.port_security_enabled is not False if spec.port_security_enabled is None else spec.port_security_enabled
    )
    _check_security(plan, spec, context, secured=secured)
    if not secured:
        return []
    if "security_groups" in spec.ignore_changes:
        # A group that is only now made or deleted is no change to ignore.
        new = [own for own in context.own if own not in plan.existing or plan.id_of(own) in plan.own_ids]
        context = GroupContext(None, tuple(new), context.retired)
    listed = context.inherited if spec.security_groups is None else spec.security_groups
    if listed is not None:
        return [*listed, *context.own]
    retired = dict(context.retired or {})
    if port.security_groups and any(plan.id_of(own) not in port.security_groups for own in context.own):
        # The default group applied only for want of any other, and would undercut the new rules.
        retired[plan.catalog.default_group().id] = None
    staying = filter(None, (retired.get(group_id, group_id) for group_id in port.security_groups))
    groups = list({plan.id_of(group): group for group in (*staying, *context.own)}.values())
    if not groups and (port.security_groups or port.port_security_enabled is False):
        return [plan.catalog.default_group().id]
    return groups


def _pairs_differ(plan: Draft, spec: PortSpec, port: Port) -> bool:
    declared = spec.allowed_address_pairs or ()
    if any(pair.port and (pair.port in plan.readdressed or not plan.find(Port, pair.port)) for pair in declared):
        return True
    wanted = address_pairs(declared, partial(plan.find, Port))
    return {(ip_interface(pair["ip_address"]), pair.get("mac_address", port.mac_address)) for pair in wanted} != {
        (ip_interface(pair.ip_address), pair.mac_address) for pair in port.address_pairs
    }


def _readable(plan: Draft, port: Port, *sides: Json) -> list[Json]:
    """Attributes before and after, by names that stay the same once the plan has made what they refer to."""
    groups = plan.group_labels(group for side in sides for group in side.get(PORT_GROUPS, ()))
    paired = (pair.port for pair in sides[-1].get(PORT_PAIRS, ()) if pair.port and pair.port not in plan.readdressed)
    owners = {f.ip_address: ref for ref in paired if (other := plan.find(Port, ref)) for f in other.fixed_ips}

    def pair_name(pair: PairSpec | Json) -> str:
        pair = pair if isinstance(pair, PairSpec) else PairSpec(**pair)
        ref = pair.port or owners.get(pair.ip_address or "")
        name = f"port {plan.label(ref)}" if ref else str(pair.ip_address)
        return name if pair.mac_address in {None, port.mac_address} else f"{name} with {pair.mac_address}"

    def named(key: str, value: Any) -> Any:
        if key == PORT_GROUPS:
            return sorted(groups[group] for group in value)
        if key == PORT_PAIRS:
            return sorted(set(map(pair_name, value)))
        if key == PORT_DHCP:
            return [f"{o['opt_name']}={o['opt_value']}{' (IPv6)' * (o['ip_version'] == 6)}" for o in value]
        if key == PORT_IPS:
            return [fixed.get("ip_address") or plan.label(fixed["subnet_id"]) for fixed in value]
        return plan.label(value) if key.endswith("_id") and value else value

    return [{key.removesuffix("_id"): named(key, value) for key, value in side.items()} for side in sides]


def port_without_ignored(plan: Draft, spec: PortSpec) -> PortSpec:
    port = plan.find(Port, spec.ref)
    if not port or port.id in plan.own_ids:
        return replace(spec, ignore_changes=frozenset())
    left_out: dict[str, Any] = dict.fromkeys(spec.ignore_changes)
    return replace(spec, **left_out)


def plan_attachment(plan: Draft, spec: PortSpec) -> None:
    port = expected(plan, spec)
    change = Change.update(port, {"attached": False}, {"attached": True}, "attach")
    plan.add(f"port {port.name or port.id}", AttachPort(spec), change, touches_server=True)


def plan_detachment(plan: Draft, port: Port) -> None:
    change = Change.update(port, {"attached": True}, {"attached": False}, "detach")
    plan.foresee(port, device_id="", device_owner="")
    plan.add(f"port {port.name or port.id}", DetachPort(port.id), change, touches_server=True)


def plan_unbinding(plan: Draft, port: Port) -> None:
    """For a port of ours that still names a server which is proven gone."""
    change = Change.update(port, {"device_id": port.device_id}, {"device_id": ""}, "detach")
    plan.add(f"port {port.name}", UnbindPort(port), change)


def check_borrowed_port(plan: Draft, option: str, port: Port, server_name: str) -> None:
    """Nova would fail the build, and erase the name."""
    if port.dns_name not in {"", host_name := host_name_of(server_name)}:
        cause = f"{port} has the dns_name {port.dns_name!r}, and Nova takes only a port with {host_name!r} or none"
        plan.complain(option, f"{cause}; openstack port set --dns-name '' {port.id} clears it")
