"""How one resource that stays keeps others. Pure, and linear in the size of the project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import ClassVar

from .._kinds.floating_ip import misplaced
from .._model.records import ROUTER_OWNERS, FloatingIp, Port, Resource, SecurityGroup, Server, Trunk, Volume
from .._model.snapshot import MAX_HOLDERS_NAMED, Hold
from .evidence import Evidence, Unknown
from .ours import deployment_hold

Prefix = tuple[str, IPv4Network | IPv6Network]
Kept = Iterator[tuple[Resource, Hold]]

# Stands for the sentence that `explain_group` writes once it is known what stays.
_BY_USERS = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class NamingRule(Resource):
    """A rule that names another group. Its `name` is that of the group that it is in."""

    kind: ClassVar[str] = "security_group_rule"
    group_id: str

    def __str__(self) -> str:
        return f"rule {self.id} of security group {self.name or self.group_id}"


class Ties:
    """Serves one round of verdicts: a tie that many share is given out only to the first who asks."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._on_port: dict[str, list[Resource]] = defaultdict(list)
        self._managed_groups: dict[str, list[Resource]] = defaultdict(list)
        for resource in evidence.owned:
            if isinstance(resource, (FloatingIp, Trunk)) and resource.port_id:
                self._on_port[resource.port_id].append(resource)
            elif isinstance(resource, SecurityGroup) and resource.mark and not resource.mark.instance:
                self._managed_groups[resource.mark.deployment].append(resource)
        self._members: dict[str, list[Port]] = defaultdict(list)
        for port in evidence.ports:
            for group_id in port.security_groups:
                self._members[group_id].append(port)
        self._rules = _naming_rules(evidence)
        self._covered = _covered_ports(evidence)

    def of_staying(self, resource: Resource) -> Kept:
        """What stays because `resource` does, be it only that nobody nominated it."""
        if isinstance(resource, Port):
            yield from self._of_staying_port(resource)
        elif isinstance(resource, FloatingIp):
            port = self._evidence.port_of(resource)
            if port and not port.mark:
                yield port, pointed_at_by(resource)
        elif isinstance(resource, Trunk):
            for member in filter(None, map(self._evidence.resources.get, resource.port_ids)):
                yield member, Hold("in_trunk", f"belongs to {resource}, which stays", (resource,))
        elif isinstance(resource, SecurityGroup):
            for rule in resource.rules:
                named = self._evidence.resources.get(rule.remote_group_id or "")
                if named and named.id != resource.id:
                    yield named, Hold("named_by_rule", _BY_USERS)
        mark = resource.mark
        # A kept volume and a managed port's address outlast their deployment, and must not keep its groups for ever.
        is_port = isinstance(resource, Port) and resource.device_owner not in ROUTER_OWNERS
        is_member = mark and (is_port or (mark.instance and not isinstance(resource, Volume)))
        if mark and is_member and resource.project_id == self._evidence.project_id:
            for group in self._managed_groups.pop(mark.deployment, ()):
                yield group, deployment_hold(mark, resource)

    def of_needed(self, resource: Resource, hold: Hold) -> Kept:
        """What stays because there is a ground for keeping `resource`."""
        for other in self._on_port.get(resource.id, ()):
            if isinstance(other, Trunk):
                yield other, Hold(hold.reason, f"has a parent port that {hold.detail}", (resource,))
            else:
                reason = "too_young" if hold.reason == "too_young" else "in_use"
                yield other, Hold(reason, f"points at {resource}, which {hold.detail}", (resource,))

    def of_strangers(self) -> Kept:
        """The groups that are named by a rule of another project's group."""
        known = self._evidence.resources
        for group_id, rules in self._rules.items():
            if group_id in known and any(rule.group_id not in known for rule in rules):
                yield known[group_id], Hold("named_by_rule", _BY_USERS)

    def explain_group(self, group: Resource, hold: Hold, going: set[str]) -> Hold:
        """Add the ports, servers and rules that stand in the way of deleting a group."""
        ports = [port for port in self._members.get(group.id, ()) if port.id not in going]
        rules = [rule for rule in self._rules.get(group.id, ()) if rule.group_id not in going]
        if not ports and not rules:
            return hold
        servers = {port.id: self._server_of(port) for port in ports}
        named = [
            f"{port} of {servers[port.id]}" if servers[port.id] else str(port) for port in ports[:MAX_HOLDERS_NAMED]
        ]
        named += map(str, rules[:MAX_HOLDERS_NAMED])
        if more := len(ports) + len(rules) - len(named):
            named.append(f"{more} more")
        users = "is held by " + ", ".join(named)
        holders = (*hold.holders, *rules, *(item for port in ports for item in (port, servers[port.id]) if item))
        return replace(
            hold,
            detail=f"{hold.detail}, and {users}" if hold.detail else users,
            holders=tuple({holder.id: holder for holder in holders}.values()),
        )

    def _server_of(self, port: Port) -> Server | None:
        found = self._evidence.server(port.server_id) if port.server_id else None
        return Server(id=port.device_id) if isinstance(found, Unknown) else found

    def _of_staying_port(self, port: Port) -> Kept:
        for group in filter(None, map(self._evidence.resources.get, port.security_groups)):
            yield group, Hold("in_use", _BY_USERS)
        for other in self._on_port.get(port.id, ()):
            if isinstance(other, FloatingIp) and (hold := misplaced(other, port)):
                yield other, hold
        for prefix in _prefixes(port):
            for covered in self._covered.pop(prefix, ()):
                if covered is port:
                    # It is no VIP by its own pair, but may yet be by another port's.
                    self._covered[prefix] = [port]
                else:
                    yield covered, Hold("vip", f"has an address in {prefix[1]}, an allowed pair of {port}", (port,))


def pointed_at_by(address: FloatingIp) -> Hold:
    return Hold("vip", f"is the target of {address}, which stays", (address,))


def _naming_rules(evidence: Evidence) -> dict[str, list[NamingRule]]:
    names = {group.id: group.name for group in evidence.groups}
    listed = () if isinstance(evidence.naming_rules, Unknown) else evidence.naming_rules
    rules = {rule.id: rule for rule in (*listed, *(rule for group in evidence.groups for rule in group.rules))}
    naming = defaultdict(list)
    for rule in rules.values():
        owner = rule.security_group_id
        if rule.remote_group_id and rule.remote_group_id != owner:
            naming[rule.remote_group_id].append(NamingRule(id=rule.id, name=names.get(owner, ""), group_id=owner))
    return naming


def _prefixes(port: Port) -> Iterator[Prefix]:
    """Its allowed pairs that are ranges. /0 only turns off the address check, and says nothing of a VIP."""
    for pair in port.address_pairs:
        allowed = ip_network(pair.ip_address, strict=False)
        if 0 < allowed.prefixlen < allowed.max_prefixlen:
            yield port.network_id, allowed


def _covered_ports(evidence: Evidence) -> dict[Prefix, list[Port]]:
    """The unmarked ports in each range that some port of their network allows."""
    covered: dict[Prefix, list[Port]] = {prefix: [] for port in evidence.ports for prefix in _prefixes(port)}
    sizes = defaultdict(set)
    for network_id, allowed in covered:
        sizes[network_id, allowed.version].add(allowed.prefixlen)
    for port in evidence.ports:
        for fixed in () if port.mark else port.fixed_ips:
            for size in sizes.get((port.network_id, 6 if ":" in fixed.ip_address else 4), ()):
                prefix = port.network_id, ip_network((fixed.ip_address, size), strict=False)
                if prefix in covered:
                    covered[prefix].append(port)
    return covered
