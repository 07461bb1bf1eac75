"""What forbids a deletion, whoever wants it. Pure: check mode and the second look both come from `holds`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network
from typing import Any

from .._cloud.records import SUBPORT_OWNER, FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from .._marks import KEEP_KEY, PORT_TAG
from .doomed import Doomed, Ground
from .snapshot import Hold, Snapshot

MAX_HOLDERS_NAMED = 5
PROTECTED = Hold("protected", "is protected; provision it with protect: false, or name it in unprotect")
KEPT = Hold("kept_volume", "has been set to keep")
CHANGED = Hold("changed", "changed hands while it was being examined")

Holds = Iterator[tuple[str, Hold | None]]
Grounds = Mapping[str, Ground]


def holds(doomed: Sequence[Doomed], snapshot: Snapshot) -> dict[str, Hold]:
    """For resources of one kind that all still exist. What the snapshot lacks holds: it never frees."""
    found = {item.resource.id: hold for item in doomed if (hold := _stale(item, snapshot))}
    grounds = {item.resource.id: item.why for item in doomed if item.resource.id not in found}
    if grounds:
        resources = [snapshot.records[key] for key in grounds]
        # What has lost its reason goes on holding the rest.
        snapshot = replace(snapshot, leaving=set(snapshot.leaving) - found.keys()) if found else snapshot
        for key, hold in _USES[type(resources[0])](resources, grounds, snapshot):
            if hold:
                found.setdefault(key, hold)
    return found


def _stale(doomed: Doomed, snapshot: Snapshot) -> Hold | None:
    seen, now = doomed.resource, snapshot.records[doomed.resource.id]
    if now.mark != seen.mark or (not now.mark and now.description != seen.description):
        return CHANGED
    if now.project_id != snapshot.project_id:
        return Hold("other_project", "belongs to another project")
    if isinstance(now, Volume) and isinstance(seen, Volume) and now.keep and not seen.keep:
        return KEPT
    if isinstance(now, FloatingIp) and isinstance(seen, FloatingIp) and now.port_id not in {None, seen.port_id}:
        return Hold("in_use", f"was moved to port {now.port_id} while it was being examined")
    return doomed.why.doubt(now, snapshot)


def _servers(servers: Sequence[Server], grounds: Grounds, snapshot: Snapshot) -> Holds:
    for server in servers:
        if not server.mark:
            yield server.id, CHANGED
        if server.protected and not grounds[server.id].unprotected:
            yield server.id, PROTECTED
        if server.locked:
            yield server.id, Hold("locked", "is locked; unlock it and run again")
        for volume_id in server.volume_ids:
            yield server.id, _attached_volume(server, volume_id, snapshot)


def _attached_volume(server: Server, volume_id: str, snapshot: Snapshot) -> Hold | None:
    volume = snapshot.get(Volume, volume_id) or Volume(id=volume_id)
    is_leaving = volume_id in snapshot.leaving
    if is_leaving and volume_id in snapshot.volume_snapshots:
        return Hold("has_snapshot", f"stays, since {volume} {_has_snapshot(volume, snapshot)}", (volume,))
    is_ours = volume.mark or volume_id in server.manifest.own
    if volume_id in server.transient_volume_ids and is_ours and (volume.keep or not is_leaving):
        cause = f"would take {volume} with it, which is to be kept; turn off the attachment's delete_on_termination"
        return Hold("kept_volume", cause, (volume,))
    return None


def _has_snapshot(volume: Volume, snapshot: Snapshot) -> str:
    return f"has the snapshot {snapshot.volume_snapshots[volume.id]}; delete that, or set {KEEP_KEY} to true"


def _device(port: Port, snapshot: Snapshot) -> Hold | None:
    if not port.server_id:
        device = f"{port.device_owner} {port.device_id}".strip()
        is_used = device and not port.bound_by_nova and port.device_owner != SUBPORT_OWNER
        return Hold("infrastructure", f"is used by the device {device}") if is_used else None
    if port.server_id in snapshot.seen_going:
        return None
    if port.server_id in snapshot.unknown_to_nova:
        return plugged_in(port)
    server = snapshot.get(Server, port.server_id) or Server(id=port.server_id, status="UNKNOWN")
    if server.status == "UNKNOWN":
        return Hold("server_unproven", f"names server {server.id}, which may still exist: {server.fault}")
    return Hold("server_exists", f"is attached to {server}, which is {server.status}", (server,))


def plugged_in(port: Port) -> Hold | None:
    """Nova answers 404 for a server that the token may not see, too."""
    cause = f"is ACTIVE, so server {port.server_id} may be in another project or region"
    return Hold("server_unproven", cause) if port.status == "ACTIVE" else None


def _floating_ips(addresses: Sequence[FloatingIp], grounds: Grounds, snapshot: Snapshot) -> Holds:
    listers = [port for port in snapshot.staying(Port) if port.address_pairs]
    for address in addresses:
        if address.forwards_ports:
            yield address.id, Hold("in_use", "forwards ports")
        if not address.port_id or address.port_id in grounds[address.id].serving:
            continue
        port = snapshot.get(Port, address.port_id)
        if port is None:
            yield address.id, Hold("in_use", f"points at port {address.port_id}, which cannot be seen")
        elif device := _device(port, snapshot):
            yield address.id, Hold("in_use", f"points at {port}, which {device.detail}", (port,))
        elif port.id not in snapshot.leaving:
            yield address.id, misplaced(address, port)
            if any(_is_vip_of(port, lister) for lister in listers):
                yield address.id, Hold("in_use", f"points at {port}, which stays", (port,))


def misplaced(address: FloatingIp, port: Port) -> Hold | None:
    """For a port that stays: the address stays too, unless we put it there."""
    if not address.mark:
        return Hold("in_use", f"points at {port}, which stays", (port,))
    if port.mark == address.mark or PORT_TAG + port.id in address.tags:
        return None
    advice = "disassociate it to have it released, or clear its description to make it yours"
    return Hold("in_use", f"points at {port}, where nothing says that we put it; {advice}", (port,))


def _is_vip_of(port: Port, lister: Port) -> bool:
    """A range says nothing of a port of ours, and /0 only turns off the address check."""
    allowed = (ip_network(pair.ip_address, strict=False) for pair in lister.address_pairs)
    telling = [prefix for prefix in allowed if prefix.num_addresses == 1 or (prefix.prefixlen and not port.mark)]
    is_neighbour = lister.id != port.id and lister.network_id == port.network_id
    return is_neighbour and any(ip_address(fixed.ip_address) in p for p in telling for fixed in port.fixed_ips)


def _trunks(trunks: Sequence[Trunk], grounds: Grounds, snapshot: Snapshot) -> Holds:
    for trunk in trunks:
        parent = snapshot.get(Port, trunk.port_id)
        if parent and parent.id not in grounds[trunk.id].serving and (hold := _device(parent, snapshot)):
            yield trunk.id, replace(hold, detail=f"has a parent port that {hold.detail}")


def _ports(ports: Sequence[Port], _grounds: Grounds, snapshot: Snapshot) -> Holds:
    trunks = {port_id: trunk for trunk in snapshot.staying(Trunk) for port_id in trunk.port_ids}
    for port in ports:
        yield port.id, _device(port, snapshot)
        if trunk := trunks.get(port.id):
            yield port.id, Hold("in_trunk", f"belongs to {trunk}", (trunk,))


def _volumes(volumes: Sequence[Volume], _grounds: Grounds, snapshot: Snapshot) -> Holds:
    for volume in volumes:
        if others := sorted(key for key in volume.server_ids if not snapshot.is_gone(key)):
            yield volume.id, Hold("in_use", f"is attached to server {', '.join(others)}")
        if volume.id in snapshot.volume_snapshots:
            yield volume.id, Hold("has_snapshot", _has_snapshot(volume, snapshot))


def _groups(groups: Sequence[SecurityGroup], _grounds: Grounds, snapshot: Snapshot) -> Holds:
    holders: dict[str, list[Resource]] = defaultdict(list)
    for port in snapshot.staying(Port):
        for group_id in port.security_groups:
            holders[group_id].append(port)
    # Neutron would delete the group all the same, and silently take the rules that name it.
    naming = {(rule.security_group_id, rule.remote_group_id or "") for rule in snapshot.rules}
    strangers = {owner for owner, _ in naming if owner not in snapshot.leaving}
    staying = {*strangers, *snapshot.shared_group_ids, *holders}
    while reached := {(owner, named) for owner, named in naming if owner in staying}:
        naming -= reached
        for owner, named in sorted(reached):
            if owner != named:
                holders[named].append(snapshot.get(SecurityGroup, owner) or SecurityGroup(id=owner))
                staying.add(named)
    for group in groups:
        if holders[group.id]:
            yield group.id, _group_hold(holders[group.id], snapshot)
        if group.id in snapshot.shared_group_ids:
            yield group.id, Hold("shared", "is shared with another project")


def _group_hold(holders: Sequence[Resource], snapshot: Snapshot) -> Hold:
    def describe(holder: Resource) -> str:
        if not isinstance(holder, Port):
            return f"a rule of {holder}"
        server_id = holder.server_id
        return f"{holder} of {snapshot.get(Server, server_id) or Server(id=server_id)}" if server_id else str(holder)

    named = [describe(holder) for holder in holders[:MAX_HOLDERS_NAMED]]
    if len(holders) > MAX_HOLDERS_NAMED:
        named.append(f"{len(holders) - MAX_HOLDERS_NAMED} more")
    reason = "in_use" if isinstance(holders[0], Port) else "named_by_rule"
    return Hold(reason, "is held by " + ", ".join(named), tuple(holders))


# In the order of deletion. A kind that has not said what holds it cannot be deleted.
_USES: dict[type[Resource], Callable[[Sequence[Any], Grounds, Snapshot], Holds]] = {
    Server: _servers,
    FloatingIp: _floating_ips,
    Trunk: _trunks,
    Port: _ports,
    Volume: _volumes,
    SecurityGroup: _groups,
}
ORDER = tuple(_USES)
