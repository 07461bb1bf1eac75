"""Makes a deleted security group again, with its rules. It gets its description last, which says that it is whole."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from ..._cloud.client import Cloud
from ..._model.marks import Mark
from ..._model.resource import Json
from ..._orphans.evidence import Evidence
from ..._orphans.restorer import Definition, NotRestored, Restored, Restorer, labels_of
from .record import Rule, SecurityGroup


def _unfinished(definition: Definition) -> str:
    """Its description until then, before the ID that it had."""
    return f"portkeeper is restoring {Mark('').fingerprint(definition.body['description'])}"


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

    def _heirs(self, cloud: Cloud, definition: Definition, restored: Restored) -> list[SecurityGroup]:
        """Those of its name and description that have been made since, but not in the place of a namesake."""
        body = definition.body
        others = {*body["namesakes"], *(restored.ids.get(key) for key in body["namesakes"] if key != definition.id)}

        def is_like(description: str) -> bool:
            beginning, _, made_for = description.rpartition(" ")
            is_namesakes = made_for != definition.id and made_for in body["namesakes"]
            return description == body["description"] or (beginning == _unfinished(definition) and not is_namesakes)

        named = (group for group in cloud.neutron.groups.owned(name=body["name"]) if group.name == body["name"])
        return [group for group in named if is_like(group.description) and group.id not in others]

    def find(self, cloud: Cloud, definition: Definition, restored: Restored) -> Sequence[SecurityGroup]:
        """One with other rules is not it: its ports would get another access than they had."""
        wanted = [Rule(**stored) for stored in definition.body["rules"]]
        return cloud.neutron.groups.visible(id=[definition.id]) or [
            group
            for group in self._heirs(cloud, definition, restored)
            if group.description != definition.body["description"] or _are_alike(group.rules, wanted)
        ]

    def request(self, cloud: Cloud, definition: Definition, restored: Restored) -> Json:
        # Its name would be ambiguous, unless it was so before.
        for heir in self._heirs(cloud, definition, restored) if len(definition.body["namesakes"]) < 2 else ():
            raise NotRestored("taken", f"has been made again with other rules, as {heir.id}")
        stateless = {} if definition.body["stateful"] else {"stateful": False}
        own = {
            "name": definition.name,
            "description": f"{_unfinished(definition)} {definition.id}",
            "project_id": definition.project_id,
        }
        return own | stateless

    def is_finished(self, definition: Definition, made: SecurityGroup) -> bool:
        return made.description != f"{_unfinished(definition)} {definition.id}"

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


def _are_alike(present: Iterable[Rule], wanted: Iterable[Rule]) -> bool:
    """A group that a rule names has another ID by now, or is gone with that rule."""
    have, want = (
        {replace(_plain(rule), remote_group_id=rule.remote_group_id and "any") for rule in some}
        for some in (present, wanted)
    )
    return have <= want and all(rule.remote_group_id for rule in want - have)


def _plain(rule: Rule) -> Rule:
    return replace(rule, id="", security_group_id="", description=rule.description or None)
