"""How security groups are listed, and what blocks their deletion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice

from ..._base.parallel import together
from ..._engine.kind import Blockers, NeutronKind, Reader, Reasons, Users
from ..._model.deletion import MAX_HOLDERS_NAMED, Blocker, held_by_all
from ..._model.resource import Resource
from ..._model.state import CloudState
from ..._orphans.evidence import Evidence, Unknown, unproven
from ..._orphans.swept_kind import SweptKind
from ..port.record import Port
from ..port.uses import servers_of
from ..server.record import Server
from .record import NamingRule, Rule, SecurityGroup
from .restoring import GroupRestorer

_SHARED = Blocker("shared", "is shared with another project")


class SecurityGroups(NeutronKind[SecurityGroup], SweptKind[SecurityGroup]):
    record = SecurityGroup
    judged_whole = follows_instances = lists_holders = True
    table_name = "groups"
    restorer = GroupRestorer()

    def read_users(self, reader: Reader, resources: Sequence[SecurityGroup], reasons: Reasons) -> Users:
        neutron, ids = reader.cloud.neutron, [group.id for group in resources]
        ports, rules, shared = together(
            lambda: neutron.ports_in_groups(ids),
            lambda: neutron.rules.visible(remote_group_id=ids),
            lambda: neutron.groups_shared_with_others(ids),
        )
        rules = [rule for rule in rules if _would_stay(rule, reader.foreseen.get(rule.security_group_id))]
        owners = CloudState(neutron.groups.visible(id=sorted({r.security_group_id for r in rules} - reader.leaving)))
        named = islice((port for port in ports if port.id not in reader.leaving), MAX_HOLDERS_NAMED)
        users = [*ports, *servers_of(reader, named), *(NamingRule.of(rule, owners) for rule in rules)]
        return Users(users, dict.fromkeys(shared, _SHARED))

    def blockers(self, resources: Sequence[SecurityGroup], reasons: Reasons, state: CloudState) -> Blockers:
        found = {group.id: state.uses[group.id] for group in resources if group.id in state.uses}
        going = [group.id for group in resources]
        # A group that stays keeps those that its rules name.
        while more := {key: blocker for key in going if (blocker := _held_by(key, state, found))}:
            found |= more
            going = [key for key in going if key not in more]
        yield from found.items()

    def is_selectable(self, resource: SecurityGroup, keys: Collection[str], *, server_gone: bool) -> bool:
        """The key security_group only refers to one."""
        return "kind" in keys or "security_group" not in keys

    def orphan_blockers(self, resources: Sequence[SecurityGroup], evidence: Evidence) -> Blockers:
        shared, rules = evidence.shared_ids, evidence.naming_rules
        for group in resources:
            if group.name == "default" and not evidence.project_gone:
                yield group.id, Blocker("default_group", "is the project's default group")
            elif isinstance(shared, Unknown):
                yield group.id, unproven("may be shared with another project", shared)
            elif group.shared or group.id in shared:
                yield group.id, _SHARED
            elif isinstance(rules, Unknown):
                yield group.id, unproven("may be named by a rule", rules)

    def held_by(self, resource: SecurityGroup, evidence: Evidence) -> Blocker | None:
        return _held_by(resource.id, evidence, ())

    def explained(self, resource: SecurityGroup, blocker: Blocker, evidence: Evidence) -> Blocker:
        if not (users := self.held_by(resource, evidence)) or blocker.reason in {"in_use", "named_by_rule"}:
            return users or blocker
        holders = {holder.id: holder for holder in (*blocker.holders, *users.holders)}
        return Blocker(blocker.reason, f"{blocker.detail}, and {users.detail}", tuple(holders.values()))

    def why_unused(self, resource: SecurityGroup, port: Port | None) -> tuple[str, str]:
        return "unused", "is used by no port and named by no rule that stays"

    def particulars(self, resource: SecurityGroup, evidence: Evidence) -> str:
        return f"{len(resource.rules)} rule{'s' * (len(resource.rules) != 1)}"

    def quota(self, resource: SecurityGroup) -> dict[str, int]:
        return {"security_groups": 1, "security_group_rules": len(resource.rules)}


def _would_stay(rule: Rule, foreseen: Resource | None) -> bool:
    return not isinstance(foreseen, SecurityGroup) or any(other.id == rule.id for other in foreseen.rules)


def _users_by_group(state: CloudState) -> dict[str, list[Port | NamingRule]]:
    """Neutron would delete a group that a rule names, and silently take the rule along."""
    users: dict[str, list[Port | NamingRule]] = defaultdict(list)
    for port in state.all(Port):
        for group_id in port.security_groups:
            users[group_id].append(port)
    for rule in (rule for rule in state.all(NamingRule) if rule.named_id != rule.group_id):
        users[rule.named_id].append(rule)
    return users


def _held_by(group_id: str, state: CloudState, blocked: Collection[str]) -> Blocker | None:
    """`blocked` has the IDs of the groups that were to go, and stay."""
    users = state.derived(_users_by_group).get(group_id, ())
    ports = [user for user in users if isinstance(user, Port) and user.id not in state.leaving]
    rules = [
        r for r in users if isinstance(r, NamingRule) and (r.group_id in blocked or r.group_id not in state.leaving)
    ]
    if not (ports or rules):
        return None
    servers = {port.id: state.get(Server, port.server_id) for port in ports}
    named = [f"{port} of {servers[port.id]}" if servers[port.id] else str(port) for port in ports[:MAX_HOLDERS_NAMED]]
    detail = held_by_all([*named, *map(str, rules[:MAX_HOLDERS_NAMED])], len(ports) + len(rules))
    holders = {one.id: one for port in ports for one in (port, servers[port.id]) if one}
    return Blocker("in_use" if ports else "named_by_rule", detail, (*rules, *holders.values()))
