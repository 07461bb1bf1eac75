"""Sets a security group's rules."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.parallel import each
from .._model.records import Rule, SecurityGroup
from .._model.rules import meaning
from .._model.spec import GroupSpec
from .._planning.groups import rule_changes
from .run import Run


def set_rules(ref: str, spec: GroupSpec, defaults: Sequence[Rule], run: Run) -> None:
    neutron = run.cloud.neutron
    group = run.get(SecurityGroup, ref)
    missing, surplus = rule_changes(group, spec, defaults, run.id_of)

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
