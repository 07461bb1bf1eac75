"""Makes a deleted security group again, with its rules. It gets its description last, which says that it is whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from ..._cloud.client import Cloud
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, Restored, Restorer, labels_of
from .record import Rule, SecurityGroup

_UNFINISHED = "portkeeper is restoring "


class GroupRestorer(Restorer[SecurityGroup]):
    can_have_twins = True

    def body(self, resource: SecurityGroup, evidence: Evidence) -> Json:
        groups = evidence.called(SecurityGroup, resource.name)
        return {
            "name": resource.name,
            "stateful": resource.stateful,
            "rules": [asdict(replace(rule, id="", security_group_id="")) for rule in resource.rules],
            # None of these can be the one that was made in its place.
            "namesakes": sorted(group.id for group in groups if group.description == resource.description),
            **labels_of(resource),
        }

    def needs(self, body: Json) -> list[str]:
        return [rule["remote_group_id"] for rule in body["rules"] if rule["remote_group_id"]]

    def merged(self, earlier: Json, later: Json) -> Json:
        """The deletion of another group in between has taken the rules that named that."""
        taken = [rule for rule in earlier["rules"] if rule["remote_group_id"] and rule not in later["rules"]]
        return later | {"rules": [*later["rules"], *taken]}

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[SecurityGroup]:
        groups, body = cloud.neutron.groups, definition.body
        descriptions, others = (
            {body["description"], _UNFINISHED + definition.id},
            {*body["namesakes"], *restored.ids.values()},
        )
        named = (group for group in groups.owned(name=body["name"]) if group.name == body["name"])
        return groups.visible(id=[definition.id]) or [
            group for group in named if group.description in descriptions and group.id not in others
        ]

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        stateless = {} if definition.body["stateful"] else {"stateful": False}
        own = {"name": definition.name, "description": _UNFINISHED + definition.id, "project_id": definition.project_id}
        return own | stateless

    def is_finished(self, definition: Definition, made: SecurityGroup) -> bool:
        return made.description != _UNFINISHED + definition.id

    def finish(self, cloud: Cloud, definition: Definition, made: SecurityGroup, restored: Restored) -> None:
        neutron, body = cloud.neutron, definition.body
        groups = restored.present(neutron.groups, self.needs(body))
        wanted = []
        for rule in (Rule(**stored) for stored in body["rules"]):
            if not rule.remote_group_id or rule.remote_group_id in groups:
                wanted.append(replace(rule, remote_group_id=groups.get(rule.remote_group_id or "")))
            else:
                cause = f"the rule that names security group {rule.remote_group_id}, which no longer exists"
                restored.warnings.append(f"{definition} comes back without {cause}")
        present = {_plain(rule): rule.id for rule in neutron.rules.visible(security_group_id=made.id)}
        missing = dict.fromkeys(map(_plain, wanted))
        # Those that Neutron gives each new group.
        for rule_id in (present[rule] for rule in present if rule not in missing):
            neutron.rules.delete(rule_id)
        neutron.add_rules(made.id, [rule for rule in missing if rule not in present])
        neutron.groups.retag(made.id, body["tags"], ())
        neutron.groups.update(made.id, {"description": body["description"]})


def _plain(rule: Rule) -> Rule:
    return replace(rule, id="", security_group_id="", description=rule.description or None)
