"""What holds networks, subnets, routers and interfaces. They are judged together, so that what stays is whole. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from .._model.infrastructure import NETWORKING, Interface, Router, StaticRoute, Subnet
from .._model.records import FloatingIp, Port, Resource, Server
from .._model.snapshot import MAX_HOLDERS_NAMED, Hold, Snapshot

# Neutron deletes these with their network, subnet or interface.
CLOUDS_OWN = {
    "network:dhcp",
    "network:distributed",
    "network:floatingip_agent_gateway",
    "network:router_centralized_snat",
}


def fabric_holds(snapshot: Snapshot, known: Mapping[str, Hold] | None = None) -> dict[str, Hold]:
    """By ID, for all of these kinds that are to go. `known` are grounds that some of them have already."""
    doomed = [r for r in snapshot.records.values() if isinstance(r, NETWORKING) and r.id in snapshot.leaving]
    users = _Users(snapshot)
    holds = {r.id: held_by(holders, snapshot) for r in doomed if (holders := users.holders_of(r))}
    # A router that only our own staying interface needs lets its other interfaces go.
    whole_routers = {
        r.id for r in doomed if isinstance(r, Router) and any(h.mark != r.mark for h in users.holders_of(r))
    }
    # Nobody is left to say which of its networks lead on to the others.
    whole_routers.update(r.id for r in doomed if isinstance(r, Router) and r.abandoned)
    holds |= known or {}
    whole_routers.update(known or ())
    queue = [resource for resource in doomed if resource.id in holds]
    for resource in queue:
        for other in doomed:
            if other.id not in holds and _needs(resource, other, whole_routers):
                cause = holds[resource.id]
                detail = cause.detail if cause.reason == "needed" else f"stays with {resource}, which {cause.detail}"
                holds[other.id] = Hold("needed", detail, cause.holders)
                queue.append(other)
    return holds


def _needs(staying: Resource, other: Resource, whole_routers: set[str]) -> bool:
    if isinstance(staying, Interface):
        return other.id == staying.router_id or other.id in staying.subnet_ids
    if isinstance(other, Interface):
        return staying.id in other.subnet_ids or (staying.id == other.router_id and staying.id in whole_routers)
    if isinstance(staying, Subnet):
        return other.id == staying.network_id
    return isinstance(other, Subnet) and other.network_id == staying.id


def holders_of(resource: Resource, snapshot: Snapshot) -> list[Resource]:
    """What stands in the way of deleting it, beside what is leaving."""
    return _Users(snapshot).holders_of(resource)


class _Users:
    """What stays, by the ID of each network, subnet and router that it is on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._on: dict[str | None, list[Resource]] = defaultdict(list)
        # Nova deletes the ports that it made with their server.
        ports = [p for p in snapshot.staying(Port) if p.device_owner not in CLOUDS_OWN]
        ports = [port for port in ports if port.name or port.server_id not in snapshot.leaving]
        users: list[Port | Interface] = [*ports, *snapshot.staying(Interface)]
        for user in users:
            for key in {user.network_id, getattr(user, "router_id", ""), *(f.subnet_id for f in user.fixed_ips)}:
                self._on[key].append(user)
        for subnet in snapshot.staying(Subnet):
            self._on[subnet.network_id].append(subnet)
        for address in snapshot.staying(FloatingIp):
            self._on[address.router_id].append(address)

    def holders_of(self, resource: Resource) -> list[Resource]:
        on_it = self._on[resource.id]
        if isinstance(resource, Subnet):
            # Neutron would take a SLAAC address off anyone's port without a word.
            return [u for u in on_it if not (resource.automatic and isinstance(u, Port) and _is_kin(u, resource))]
        if isinstance(resource, Router):
            return [*on_it, *_routes(resource, ())]
        return list(self._behind(resource) if isinstance(resource, Interface) else on_it)

    def _behind(self, interface: Interface) -> Iterator[Resource]:
        if not interface.router_id:
            return
        subnets = list(filter(None, (self._snapshot.get(Subnet, key) for key in interface.subnet_ids)))
        ports = {u.id: u for key in sorted(interface.subnet_ids) for u in self._on[key] if isinstance(u, Port)}
        yield from (port for port in ports.values() if not _is_kin(port, interface))
        routed = (address for address in self._on[interface.router_id] if isinstance(address, FloatingIp))
        yield from (a for a in routed if a.fixed_address and any(subnet.covers(a.fixed_address) for subnet in subnets))
        if router := self._snapshot.get(Router, interface.router_id):
            yield from _routes(router, subnets)


def _is_kin(port: Port, shared: Resource) -> bool:
    return bool(port.mark and port.mark.shared == shared.mark)


def _routes(router: Router, through: Sequence[Subnet]) -> Iterator[Resource]:
    """Those that we did not set."""
    for route in router.routes:
        if route not in router.own_routes and (not through or any(subnet.covers(route.nexthop) for subnet in through)):
            yield StaticRoute(id=router.id, name=str(route), project_id=router.project_id)


def held_by(holders: Sequence[Resource], snapshot: Snapshot) -> Hold:
    named = [describe_holder(holder, snapshot) for holder in holders[:MAX_HOLDERS_NAMED]]
    more = [f"{len(holders) - MAX_HOLDERS_NAMED} more"] * (len(holders) > MAX_HOLDERS_NAMED)
    return Hold("in_use", "is held by " + ", ".join([*named, *more]), tuple(holders))


def describe_holder(holder: Resource, snapshot: Snapshot) -> str:
    """With whose it is."""
    owners = []
    if isinstance(holder, Port) and holder.server_id:
        owners.append(str(snapshot.get(Server, holder.server_id) or Server(id=holder.server_id)))
    elif isinstance(holder, Port) and holder.device_owner.lower() in {"octavia", "neutron:loadbalancerv2"}:
        owners.append(f"load balancer {holder.device_id.removeprefix('lb-')}")
    elif isinstance(holder, Port) and (holder.device_owner or holder.device_id):
        owners.append(f"{holder.device_owner} {holder.device_id}".strip())
    elif isinstance(holder, Interface) and holder.router_id:
        owners.append(str(snapshot.get(Router, holder.router_id) or Router(id=holder.router_id)))
    if holder.mark:
        owners.append(f"deployment {holder.mark.deployment}")
    if holder.project_id not in {"", snapshot.project_id}:
        owners.append(f"project {holder.project_id}")
    return " of ".join([str(holder), *owners])
