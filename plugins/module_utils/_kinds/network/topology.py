"""What blocks networks, subnets, routers and interfaces. They are judged together, so that what stays is whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._model.deletion import MAX_HOLDERS_NAMED, Blocker, held_by_all
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..floating_ip.record import FloatingIp
from ..port.record import CLOUDS_OWN, Port
from ..router.record import NETWORKING, Interface, Router, StaticRoute
from ..server.record import Server
from .record import Subnet


def topology_blockers(state: CloudState, known: Mapping[str, Blocker] | None = None) -> dict[str, Blocker]:
    """By ID, for all of these kinds that are to go. `known` are blockers that some of them have already."""
    going = [r for r in state.resources if isinstance(r, NETWORKING) and r.id in state.leaving]
    users = Occupants(state)
    blockers = {r.id: held_by(holders, state) for r in going if (holders := users.holders_of(r))}
    # A router that only our own staying interface needs lets its other interfaces go.
    whole_routers = {
        r.id for r in going if isinstance(r, Router) and any(h.mark != r.mark for h in users.holders_of(r))
    }
    # Nobody has said which of its networks lead on to the others.
    whole_routers.update(r.id for r in going if isinstance(r, Router) and (r.abandoned or not r.mark))
    blockers |= known or {}
    whole_routers.update(known or ())
    queue = [resource for resource in going if resource.id in blockers]
    for resource in queue:
        for other in going:
            if other.id not in blockers and _needs(resource, other, whole_routers):
                cause = blockers[resource.id]
                detail = cause.detail if cause.reason == "needed" else f"stays with {resource}, which {cause.detail}"
                blockers[other.id] = Blocker("needed", detail, cause.holders)
                queue.append(other)
    return blockers


def _needs(staying: Resource, other: Resource, whole_routers: set[str]) -> bool:
    if isinstance(staying, Interface):
        return other.id == staying.router_id or other.id in staying.subnet_ids
    if isinstance(other, Interface):
        return staying.id in other.subnet_ids or (staying.id == other.router_id and staying.id in whole_routers)
    if isinstance(staying, Subnet):
        return other.id == staying.network_id
    return isinstance(other, Subnet) and other.network_id == staying.id


class Occupants:
    """What stays, by the ID of each network, subnet and router that it is on."""

    def __init__(self, state: CloudState) -> None:
        self._state = state
        self._on: dict[str | None, list[Resource]] = defaultdict(list)
        # Nova deletes the ports that it made with their server.
        ports = [p for p in state.staying(Port) if p.device_owner not in CLOUDS_OWN]
        ports = [port for port in ports if port.name or port.server_id not in state.leaving]
        users: list[Port | Interface] = [*ports, *state.staying(Interface)]
        for user in users:
            for key in {user.network_id, getattr(user, "router_id", ""), *(f.subnet_id for f in user.fixed_ips)}:
                self._on[key].append(user)
        for subnet in state.staying(Subnet):
            self._on[subnet.network_id].append(subnet)
        # One that stays is taken off a port that goes.
        for address in (address for address in state.staying(FloatingIp) if address.port_id not in state.leaving):
            self._on[address.router_id].append(address)

    def holders_of(self, resource: Resource) -> list[Resource]:
        on_it = self._on[resource.id]
        if isinstance(resource, Subnet):
            # Neutron would take a SLAAC address off anyone's port without a word.
            return [u for u in on_it if not (resource.automatic and isinstance(u, Port) and _is_kin(u, resource))]
        if isinstance(resource, Router):
            return [*on_it, *self._routes(resource, ())]
        return list(self._behind(resource) if isinstance(resource, Interface) else on_it)

    def _behind(self, interface: Interface) -> Iterator[Resource]:
        if not interface.router_id:
            return
        subnets = list(filter(None, (self._state.get(Subnet, key) for key in interface.subnet_ids)))
        ports = {u.id: u for key in sorted(interface.subnet_ids) for u in self._on[key] if isinstance(u, Port)}
        yield from (port for port in ports.values() if not _is_kin(port, interface))
        routed = (address for address in self._on[interface.router_id] if isinstance(address, FloatingIp))
        yield from (a for a in routed if a.fixed_address and any(subnet.covers(a.fixed_address) for subnet in subnets))
        if router := self._state.get(Router, interface.router_id):
            yield from self._routes(router, subnets)

    def _routes(self, router: Router, through: Sequence[Subnet]) -> Iterator[Resource]:
        """Those that we did not set, and that stay."""
        for route in router.others_routes:
            is_near = not through or any(subnet.covers(route.nexthop) for subnet in through)
            if is_near and StaticRoute.of(router, route).id not in self._state.leaving:
                yield replace(StaticRoute.of(router, route), id=router.id)


def _is_kin(port: Port, shared: Resource) -> bool:
    return bool(port.mark and port.mark.shared == shared.mark)


def held_by(holders: Sequence[Resource], state: CloudState) -> Blocker:
    named = [_describe_holder(holder, state) for holder in holders[:MAX_HOLDERS_NAMED]]
    return Blocker("in_use", held_by_all(named, len(holders)), tuple(holders))


def _describe_holder(holder: Resource, state: CloudState) -> str:
    """With whose it is."""
    owners = []
    if isinstance(holder, Port) and holder.server_id:
        owners.append(str(state.get(Server, holder.server_id) or Server(id=holder.server_id)))
    elif isinstance(holder, Port) and holder.device_owner.lower() in {"octavia", "neutron:loadbalancerv2"}:
        owners.append(f"load balancer {holder.device_id.removeprefix('lb-')}")
    elif isinstance(holder, Port) and (holder.device_owner or holder.device_id):
        owners.append(f"{holder.device_owner} {holder.device_id}".strip())
    elif isinstance(holder, Interface) and holder.router_id:
        owners.append(str(state.get(Router, holder.router_id) or Router(id=holder.router_id)))
    if holder.mark:
        owners.append(f"deployment {holder.mark.deployment}")
    if holder.project_id not in {"", state.project_id}:
        owners.append(f"project {holder.project_id}")
    return " of ".join([str(holder), *owners])
