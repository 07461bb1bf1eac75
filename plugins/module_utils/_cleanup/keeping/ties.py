"""How one resource that stays keeps others. Pure, and linear in the size of the project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import IPv4Network, IPv6Network

from ..._kinds.floating_ip.kind import misplaced
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import ROUTER_OWNERS, Port
from ..._kinds.port.vips import allowed_by, vips_of
from ..._kinds.security_group.record import NamingRule, SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume
from ..._model.blocker import MAX_HOLDERS_NAMED, Blocker, held_by_all
from ..._model.resource import Resource
from ..evidence import Evidence, Unknown
from .ours import deployment_blocker

Prefix = tuple[str, IPv4Network | IPv6Network]
Kept = Iterator[tuple[Resource, Blocker]]

# Stands for the sentence that `explain` writes once it is known what stays.
_BY_USERS = ""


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
        for port in evidence.all(Port):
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
            for member in filter(None, map(self._evidence.candidates.get, resource.port_ids)):
                yield member, Blocker("in_trunk", f"belongs to {resource}, which stays", (resource,))
        elif isinstance(resource, SecurityGroup):
            for rule in resource.rules:
                named = self._evidence.candidates.get(rule.remote_group_id or "")
                if named and named.id != resource.id:
                    yield named, Blocker("named_by_rule", _BY_USERS)
        mark = resource.mark
        # A kept volume and a managed port's address outlast their deployment, and must not keep its groups for ever.
        is_port = isinstance(resource, Port) and resource.device_owner not in ROUTER_OWNERS
        is_member = mark and (is_port or (mark.instance and not isinstance(resource, Volume)))
        if mark and is_member and resource.project_id == self._evidence.project_id:
            for group in self._managed_groups.pop(mark.deployment, ()):
                yield group, deployment_blocker(mark, resource)

    def of_needed(self, resource: Resource, blocker: Blocker) -> Kept:
        """What stays because there is a reason for keeping `resource`."""
        for other in self._on_port.get(resource.id, ()):
            if isinstance(other, Trunk):
                yield other, Blocker(blocker.reason, f"has a parent port that {blocker.detail}", (resource,))
            else:
                reason = "too_young" if blocker.reason == "too_young" else "in_use"
                yield other, Blocker(reason, f"points at {resource}, which {blocker.detail}", (resource,))

    def of_other_projects(self) -> Kept:
        """The groups that are named by a rule of another project's group."""
        known = self._evidence.candidates
        for group_id, rules in self._rules.items():
            if group_id in known and any(rule.group_id not in known for rule in rules):
                yield known[group_id], Blocker("named_by_rule", _BY_USERS)

    def explain(self, group: Resource, blocker: Blocker, going: set[str]) -> Blocker:
        """Add the ports, servers and rules that stand in the way of deleting it, if it is a group."""
        ports = [port for port in self._members.get(group.id, ()) if port.id not in going]
        rules = [rule for rule in self._rules.get(group.id, ()) if rule.group_id not in going]
        if not ports and not rules:
            return blocker
        servers = {port.id: self._server_of(port) for port in ports}
        named = [
            f"{port} of {servers[port.id]}" if servers[port.id] else str(port) for port in ports[:MAX_HOLDERS_NAMED]
        ]
        named += map(str, rules[:MAX_HOLDERS_NAMED])
        users = held_by_all(named, len(ports) + len(rules))
        holders = (*blocker.holders, *rules, *(item for port in ports for item in (port, servers[port.id]) if item))
        return replace(
            blocker,
            detail=f"{blocker.detail}, and {users}" if blocker.detail else users,
            holders=tuple({holder.id: holder for holder in holders}.values()),
        )

    def _server_of(self, port: Port) -> Server | None:
        found = self._evidence.server(port.server_id) if port.server_id else None
        return Server(id=port.device_id) if isinstance(found, Unknown) else found

    def _of_staying_port(self, port: Port) -> Kept:
        for group in filter(None, map(self._evidence.candidates.get, port.security_groups)):
            yield group, Blocker("in_use", _BY_USERS)
        for other in self._on_port.get(port.id, ()):
            if isinstance(other, FloatingIp) and (blocker := misplaced(other, port)):
                yield other, blocker
        for prefix in ((port.network_id, allowed) for allowed in allowed_by(port)):
            for covered in self._covered.pop(prefix, ()):
                if covered is port:
                    # It is no VIP by its own pair, but may yet be by another port's.
                    self._covered[prefix] = [port]
                else:
                    yield covered, Blocker("vip", f"has an address in {prefix[1]}, an allowed pair of {port}", (port,))


def pointed_at_by(address: FloatingIp) -> Blocker:
    return Blocker("vip", f"is the target of {address}, which stays", (address,))


def _naming_rules(evidence: Evidence) -> dict[str, list[NamingRule]]:
    names = {group.id: group.name for group in evidence.all(SecurityGroup)}
    listed = () if isinstance(evidence.naming_rules, Unknown) else evidence.naming_rules
    rules = {
        rule.id: rule for rule in (*listed, *(rule for group in evidence.all(SecurityGroup) for rule in group.rules))
    }
    naming = defaultdict(list)
    for rule in rules.values():
        owner = rule.security_group_id
        if rule.remote_group_id and rule.remote_group_id != owner:
            naming[rule.remote_group_id].append(NamingRule.of(rule, names.get(owner, "")))
    return naming


def _covered_ports(evidence: Evidence) -> dict[Prefix, list[Port]]:
    """The ports that are VIPs by each range that some port of their network allows."""
    covered, vips = defaultdict(list), evidence.derived(vips_of)
    for port in evidence.all(Port):
        for pairing in (pairing for pairing in vips.pairings(port) if not pairing.is_exact):
            covered[port.network_id, pairing.allowed].append(port)
    return covered
