"""Declares the load balancers in front of the imported servers, and those servers' places in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from ..._importing.contents import ProjectContents
from ..._importing.naming import MAX_NAME, Names, Shared, free_name, given, short
from ..._model.marks import Mark
from ..._model.resource import Json
from ..dns_record.importing import RecordEntries
from ..floating_ip.record import FloatingIp
from ..member.record import Member
from ..network.importing import NetworkEntries
from ..port.matching import in_order, leading_fixed_ip
from ..port.record import FixedIp, Port
from ..server.record import Server
from .kind import plugged_for_members, ports_going_with
from .options import CHECK_DEFAULTS, CHECKS, HTTP_DEFAULTS, PROTOCOLS
from .provider import OPTION
from .record import ACTIVE, HealthMonitor, Listener, LoadBalancer, OctaviaResource, Pool, tree_of

_CHECK_WORDS = {theirs: word for word, theirs in CHECKS.items()}
_USUAL_IDLE = 50_000


class TakenBalancers:
    def __init__(self, project: ProjectContents, mark: Mark, nics: Mapping[str, Sequence[Port]]) -> None:
        """`nics` has each server's ports by its ID, the primary one first."""
        self._project, self._seen = project, project.seen
        # By a server's ID, its members in the load balancers that become ours.
        self._members: dict[str, list[Member]] = defaultdict(list)
        networks = {port.network_id for ports in nics.values() for port in ports}
        taken = [balancer for balancer in self._seen.all(LoadBalancer) if self._may_take(balancer, nics, networks)]
        self.names = Names(mark, self._seen.all(LoadBalancer), taken, "balancer")
        used, prefix = set[str](), mark.group_name("")
        self._listeners = {
            one.pool_id: (free_name(one.name.removeprefix(prefix), used, MAX_NAME, f"port-{one.port}"), one)
            for balancer in self.names.ours
            for one in sorted(self._seen.on(Listener, balancer.id), key=lambda one: (one.port, one.protocol))
        }
        self.addresses = {
            one.id: next((a for a in self._seen.on(FloatingIp, one.vip_port_id) if project.may_take(a)), None)
            for one in taken
        }
        # With those that the provider has for them.
        self.port_ids = {*(one.vip_port_id for one in taken), *ports_going_with(taken, project.neighbours)}
        if len(taken) == len(self._seen.all(LoadBalancer)):
            self.port_ids.update(plugged_for_members(project.neighbours))
        parts = (part for one in taken for part in tree_of(self._seen, one.id))
        members = chain(*self._members.values())
        self.part_ids = {part.id for part in (*parts, *members, *filter(None, self.addresses.values()))} | self.port_ids

    def _may_take(self, balancer: LoadBalancer, nics: Mapping[str, Sequence[Port]], networks: Collection[str]) -> bool:
        project, tree = self._project, tree_of(self._seen, balancer.id)
        members = [member for part in tree for member in self._seen.on(Member, part.id)]
        places = {fixed: key for key, ports in nics.items() if members and (fixed := _member_address(balancer, ports))}
        by_address = {fixed.ip_address: key for fixed, key in places.items()}
        servers = {
            member.id: places.get(FixedIp(member.subnet_id, member.address))
            if member.subnet_id
            else by_address.get(member.address)
            for member in members
            if project.is_free(member)
        }
        is_near = any(servers.values()) or (project.is_whole and balancer.network_id in networks)
        others = (f"its {member} is no imported server's" for member in members if not servers.get(member.id))
        obstacle = next(self._obstacles(balancer, tree), None)
        if not (
            (is_near or balancer.id in project.included) and project.may_take(balancer, obstacle, next(others, None))
        ):
            return False
        for member in members:
            self._members[servers.get(member.id) or ""] += [member] if servers.get(member.id) else []
        return True

    def _obstacles(self, balancer: LoadBalancer, tree: Sequence[OctaviaResource]) -> Iterator[str]:
        for part in (balancer, *tree):
            if part.status != ACTIVE:
                yield f"{part} is {part.status}; import it once that is ACTIVE"
            elif part is not balancer and not self._project.is_free(part):
                yield f"its {part} is not ours to take"
            elif feature := _undeclarable(part):
                yield f"{part} has {feature}, which a declaration cannot describe; keep it in your own code"
        if not self._seen.get(Port, balancer.vip_port_id):
            yield "the port of its address is gone, or another project's"

    def declared(self, networks: NetworkEntries, records: RecordEntries, mark: Mark) -> Iterator[Shared]:
        for balancer in self.names.ours:
            identity, address = self.names.identity(balancer), self.addresses[balancer.id]
            vip = Port(id=balancer.vip_port_id, fixed_ips=(FixedIp(balancer.subnet_id, balancer.address),))
            entry = {
                **identity,
                "network": networks.networks[balancer.network_id],
                "ip_address": balancer.address,
                "provider": balancer.provider,
                "flavor": balancer.settings.get("flavor_id"),
                "availability_zone": balancer.settings.get("availability_zone"),
                "floating_ip": address and {"network": networks.networks[address.network_id], "keep": True},
                "dns_records": records.of(mark, identity["name"], vip, address, typed=False),
                "listeners": [
                    self._listener(*one) for one in self._listeners.values() if one[1].balancer_id == balancer.id
                ],
            }
            yield Shared(OPTION, balancer, given(entry))

    def _listener(self, name: str, listener: Listener) -> Json:
        settings, pool = listener.settings, self._seen.get(Pool, listener.pool_id)
        algorithm, idle = (
            pool.settings["lb_algorithm"] if pool else "",
            settings.get("timeout_client_data", _USUAL_IDLE),
        )
        is_sayable = idle != _USUAL_IDLE and idle == settings.get("timeout_member_data") and idle and not idle % 1000
        monitor = next(iter(self._seen.on(HealthMonitor, listener.pool_id)), None)
        return given(
            {
                "name": name,
                "port": listener.port,
                "protocol": None if listener.protocol == "TCP" else listener.protocol.lower(),
                "certificate": settings.get("default_tls_container_ref"),
                "algorithm": None if algorithm == "ROUND_ROBIN" else algorithm.lower(),
                "health_check": _health_check(monitor) if monitor else False,
                "allowed_cidrs": settings["allowed_cidrs"] or None,
                "connection_limit": limit if (limit := settings.get("connection_limit")) != -1 else None,
                "idle_timeout": f"{idle // 1000}s" if is_sayable else None,
            }
        )

    def member_of(self, server: Server) -> list[Json | str] | None:
        entries = (
            {"listener": name} | ({} if member.port == listener.port else {"port": member.port})
            for member in self._members.get(server.id, ())
            for name, listener in [self._listeners[member.pool_id]]
        )
        return [short(entry, "listener") for entry in sorted(entries, key=lambda entry: [*entry.values()])] or None


def _member_address(balancer: LoadBalancer, ports: Sequence[Port]) -> FixedIp | None:
    """The one that member_of would give it."""
    port = next((port for port in ports if port.network_id == balancer.network_id), ports[0])
    return leading_fixed_ip(port.fixed_ips, balancer.ip_version) or next(iter(in_order(port.fixed_ips)), None)


def _undeclarable(part: OctaviaResource) -> str | None:
    match part:
        case LoadBalancer() if part.settings.get("additional_vips"):
            return "several addresses"
        case Listener() if part.has_policies or not part.pool_id:
            return "L7 policies" if part.has_policies else "no pool"
        case Listener() | Pool() if part.protocol.lower() not in PROTOCOLS:
            return f"the protocol {part.protocol}"
        case Pool() if len(part.listener_ids) != 1:
            return f"{len(part.listener_ids)} listeners"
        case HealthMonitor() if part.settings["type"] not in _CHECK_WORDS:
            return f"the type {part.settings['type']}"
    return None


def _health_check(monitor: HealthMonitor) -> Json | str:
    usual = CHECK_DEFAULTS | HTTP_DEFAULTS
    unusual = {
        key.removeprefix("url_"): value for key, value in monitor.settings.items() if usual.get(key, value) != value
    }
    return short({"type": _CHECK_WORDS[monitor.settings["type"]], **unusual}, "type")
