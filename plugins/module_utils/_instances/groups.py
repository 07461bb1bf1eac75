"""Plans and makes a security group of ours, with its rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from .._cloud.records import Rule, SecurityGroup
from .._parallel import each
from .observe import group_ids_in_use
from .plan import Change, Plan
from .rules import describe, difference
from .run import Run
from .spec import GroupSpec
from .tags import plan_tags

_ITSELF = "PARENT"


def find_group(plan: Plan, ref: str, name: str) -> list[SecurityGroup]:
    """Put the group in the plan, if it exists, and return its twins."""
    twins = [group for group in plan.marked(SecurityGroup) if group.name == name or plan.mark.instance]
    used = group_ids_in_use(plan.observation, twins) if len(twins) > 1 else set()
    group, others = plan.settle(twins, lambda twin: twin.id in used)
    plan.labels[ref] = name
    if group:
        plan.existing[ref] = group
    return others


def plan_group(plan: Plan, ref: str) -> None:
    if ref not in plan.existing:
        name = plan.labels[ref]
        plan.needs["security_groups"] += 1
        plan.needs["security_group_rules"] += len(plan.catalog.default_rules())
        plan.add(f"security group {name}", partial(_create, ref, name), Change.creation(SecurityGroup, name, {}))


def plan_group_contents(plan: Plan, ref: str, spec: GroupSpec) -> None:
    """Separate from `plan_group`, since a rule may name a group that is declared after its own."""
    name = plan.labels[ref]
    defaults = [
        replace(r, remote_group_id=ref) if r.remote_group_id == _ITSELF else r for r in plan.catalog.default_rules()
    ]
    group = plan.find(SecurityGroup, ref) or SecurityGroup(id="", name=name, rules=tuple(defaults))
    missing, surplus = _changes(group, spec, defaults, plan.id_of)
    # A new group is checked even so: the cloud may have default rules that it does not show.
    if missing or surplus or (not group.id and spec.rules is not None):
        plan.needs["security_group_rules"] += len(missing)
        before, after = (
            {
                "rules": sorted(
                    describe(rule, rule.remote_group_id and plan.label(rule.remote_group_id)) for rule in rules
                )
            }
            for rules in (group.rules, [*(rule for rule in group.rules if rule not in surplus), *missing])
        )
        changes = [Change.update(group, before, after)] if missing or surplus else []
        plan.add(f"security group {name}", partial(_set_rules, ref, spec, defaults), *changes)
    plan_tags(plan, ref, group, spec.tags, ours=())


def _changes(
    group: SecurityGroup, spec: GroupSpec, defaults: Sequence[Rule], id_of: Callable[[str], str]
) -> tuple[list[Rule], list[Rule]]:
    def with_ids(rules: Sequence[Rule]) -> list[Rule]:
        return [replace(r, remote_group_id=id_of(r.remote_group_id)) if r.remote_group_id else r for r in rules]

    wanted = with_ids([*(spec.rules or ()), *(defaults if spec.default_rules else ())])
    if spec.rules is None:
        _, tolerated = difference(group.rules, (), with_ids(defaults) if spec.default_rules is False else ())
    else:
        tolerated = [] if spec.default_rules is False else with_ids(defaults)
    return difference(group.rules, wanted, tolerated)


def _create(ref: str, name: str, run: Run) -> None:
    groups = run.cloud.neutron.groups
    with run.creating(SecurityGroup):
        group = run.record(ref, groups.create({"name": name, "description": str(run.mark)}))
    run.elect(group, lambda: groups.owned(description=str(run.mark), name=name))


def _set_rules(ref: str, spec: GroupSpec, defaults: Sequence[Rule], run: Run) -> None:
    neutron = run.cloud.neutron
    group = run.get(SecurityGroup, ref)
    missing, surplus = _changes(group, spec, defaults, run.id_of)
    # Adding first keeps traffic flowing. Once old rules have gone, taking the new ones back would cut it.
    added = neutron.add_rules(group.id, missing)
    if not surplus and group.id not in run.made:
        run.undo.append(lambda: each(neutron.rules.delete, [rule.id for rule in added]))
    each(neutron.rules.delete, [rule.id for rule in surplus])
