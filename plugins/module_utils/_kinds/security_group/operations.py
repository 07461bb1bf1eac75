"""Sets a security group's rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._base.parallel import each
from ..._engine.run import Run
from .record import GroupSpec, Rule, SecurityGroup
from .rules import meaning, rule_changes


class SetRules(NamedTuple):
    ref: str
    spec: GroupSpec
    defaults: Sequence[Rule]

    def apply(self, run: Run) -> None:
        neutron = run.cloud.neutron
        group = run.get(SecurityGroup, self.ref)
        missing, surplus = rule_changes(group, self.spec, self.defaults, run.id_of)

        def undo() -> bool:
            rules = neutron.rules.visible(security_group_id=group.id)
            # Once old rules have gone, taking the new ones back would cut traffic.
            if not {rule.id for rule in surplus} <= {rule.id for rule in rules}:
                return False
            added = set(map(meaning, missing))
            each(neutron.rules.delete, [rule.id for rule in rules if meaning(rule) in added])
            return True

        if missing and group.id not in run.made:
            run.undo.append(undo)
        # Adding first keeps traffic flowing.
        neutron.add_rules(group.id, missing)
        each(neutron.rules.delete, [rule.id for rule in surplus])
