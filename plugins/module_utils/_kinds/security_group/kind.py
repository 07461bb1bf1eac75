"""How security groups are listed, and what blocks their deletion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from ..._base.parallel import together
from ..._cloud.client import Cloud
from ..._cloud.neutron import Table
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.blocker import MAX_HOLDERS_NAMED, Blocker, held_by_all
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..port.record import Port
from ..port.uses import servers_of
from ..server.record import Server
from .record import NamingRule, Rule, SecurityGroup

SHARED_GROUP = Blocker("shared", "is shared with another project")


class SecurityGroups(NeutronKind[SecurityGroup]):
    record = SecurityGroup
    judged_whole = True

    def table(self, cloud: Cloud) -> Table[SecurityGroup]:
        return cloud.neutron.groups

    def read_users(self, reader: Reader, resources: Sequence[SecurityGroup], reasons: Reasons) -> Users:
        neutron, ids = reader.cloud.neutron, [group.id for group in resources]
        ports, rules, shared = together(
            lambda: neutron.ports_in_groups(ids),
            lambda: neutron.rules.visible(remote_group_id=ids),
            lambda: neutron.groups_shared_with_others(ids),
        )
        rules = [rule for rule in rules if _would_stay(rule, reader.foreseen.get(rule.security_group_id))]
        owners = neutron.groups.visible(id=sorted({rule.security_group_id for rule in rules} - reader.leaving))
        named = islice((port for port in ports if port.id not in reader.leaving), MAX_HOLDERS_NAMED)
        users = [*ports, *owners, *servers_of(reader, named), *map(NamingRule.of, rules)]
        return Users(users, dict.fromkeys(shared, SHARED_GROUP))

    def blockers(self, resources: Sequence[SecurityGroup], reasons: Reasons, state: CloudState) -> Blockers:
        holders: dict[str, list[Resource]] = defaultdict(list)
        for port in state.staying(Port):
            for group_id in port.security_groups:
                holders[group_id].append(port)
        # Neutron would delete the group all the same, and silently take the rules that name it.
        naming = {(rule.group_id, rule.named_id) for rule in state.all(NamingRule)}
        staying = {*(owner for owner, _ in naming if owner not in state.leaving), *state.uses, *holders}
        while reached := {(owner, named) for owner, named in naming if owner in staying}:
            naming -= reached
            for owner, named in sorted(reached):
                if owner != named:
                    holders[named].append(state.get(SecurityGroup, owner) or SecurityGroup(id=owner))
                    staying.add(named)
        for group in resources:
            if holders[group.id]:
                yield group.id, _group_blocker(holders[group.id], state)
            yield group.id, state.uses.get(group.id)

    def quota(self, resource: SecurityGroup) -> dict[str, int]:
        return {"security_groups": 1, "security_group_rules": len(resource.rules)}


def _would_stay(rule: Rule, foreseen: Resource | None) -> bool:
    return not isinstance(foreseen, SecurityGroup) or any(other.id == rule.id for other in foreseen.rules)


def _group_blocker(holders: Sequence[Resource], state: CloudState) -> Blocker:
    def describe(holder: Resource) -> str:
        if not isinstance(holder, Port):
            return f"a rule of {holder}"
        server_id = holder.server_id
        return f"{holder} of {state.get(Server, server_id) or Server(id=server_id)}" if server_id else str(holder)

    named = [describe(holder) for holder in holders[:MAX_HOLDERS_NAMED]]
    reason = "in_use" if isinstance(holders[0], Port) else "named_by_rule"
    return Blocker(reason, held_by_all(named, len(holders)), tuple(holders))
