"""Security groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from .._base.parallel import together
from .._model.records import Port, Resource, Rule, SecurityGroup, Server
from .._model.snapshot import MAX_HOLDERS_NAMED, Hold, Snapshot
from .base import Grounds, Holds, NeutronKind, Surroundings
from .lookout import Lookout

if TYPE_CHECKING:
    from .._cloud.client import Cloud
    from .._cloud.neutron import Table


class SecurityGroups(NeutronKind[SecurityGroup]):
    record = SecurityGroup
    judged_whole = True

    def table(self, cloud: Cloud) -> Table[SecurityGroup]:
        return cloud.neutron.groups

    def surroundings(self, look: Lookout, doomed: Sequence[SecurityGroup], serving: Collection[str]) -> Surroundings:
        neutron, ids = look.cloud.neutron, [group.id for group in doomed]
        ports, rules, shared = together(
            lambda: neutron.ports_in_groups(ids),
            lambda: neutron.rules.visible(remote_group_id=ids),
            lambda: neutron.groups_shared_with_others(ids),
        )
        rules = [rule for rule in rules if _would_stay(rule, look.foreseen.get(rule.security_group_id))]
        owners = neutron.groups.visible(id=sorted({rule.security_group_id for rule in rules} - look.leaving))
        named = islice((port for port in ports if port.id not in look.leaving), MAX_HOLDERS_NAMED)
        return Surroundings([*ports, *owners, *look.servers_of(named)], rules, shared)

    def holds(self, doomed: Sequence[SecurityGroup], grounds: Grounds, snapshot: Snapshot) -> Holds:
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
        for group in doomed:
            if holders[group.id]:
                yield group.id, _group_hold(holders[group.id], snapshot)
            if group.id in snapshot.shared_group_ids:
                yield group.id, Hold("shared", "is shared with another project")

    def quota(self, resource: SecurityGroup) -> dict[str, int]:
        return {"security_groups": 1, "security_group_rules": len(resource.rules)}


def _would_stay(rule: Rule, foreseen: Resource | None) -> bool:
    return not isinstance(foreseen, SecurityGroup) or any(other.id == rule.id for other in foreseen.rules)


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
