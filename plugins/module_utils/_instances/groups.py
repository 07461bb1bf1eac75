"""Plans and makes a security group of ours, with its rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from .._cloud.records import Rule, SecurityGroup
from .._parallel import each
from .plan import Change, Plan
from .rules import describe, difference, meaning
from .run import Run
from .spec import GroupSpec
from .tags import plan_shared_tags
from .witnesses import doubt_about

_ITSELF = "PARENT"


def find_group(plan: Plan, ref: str, name: str) -> list[SecurityGroup]:
    """Put the group in the plan, if it exists, and return its twins."""
    tag, used = plan.mark.name_tag(name), plan.observation.used_group_ids
    marked = plan.marked(SecurityGroup)
    twins = [group for group in marked if tag in group.tags or plan.mark.instance]
    twins += [group for group in marked if group.name == name and group not in twins and not group.name_tags]
    twins = twins or [group for group in marked if group.name == name]
    group, others = plan.settle(twins, lambda twin: twin.id in used)
    plan.labels[ref] = name
    if not group:
        unmarked = (g for g in plan.observation.called(SecurityGroup, name) if g.mark != plan.mark)
        witnessed = (g for g in unmarked if tag in g.tags or g.id in plan.manifest.own or (g.id in used and not g.mark))
        if group := next(witnessed, None):
            plan.disown(group, "")
    if group:
        plan.existing[ref] = group
    return others


def plan_group(plan: Plan, ref: str) -> None:
    if ref not in plan.existing:
        name = plan.labels[ref]
        for other in plan.observation.doubts(plan.mark.shared) if not plan.mark.instance else ():
            if isinstance(other, SecurityGroup):
                plan.complain("managed_security_groups", f"{name} may be this one, renamed: {doubt_about(other)}")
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
    if group.id in plan.disowned:
        return
    if "rules" in spec.ignore_changes and _has_had_its_rules(plan, group, defaults):
        spec = replace(spec, rules=None, default_rules=None)
    if group.name != name and not plan.mark.instance:
        change = Change.update(group, {"name": group.name}, {"name": name})
        plan.add(f"security group {name}", partial(_rename, group, name), change)
    missing, surplus = _changes(group, spec, defaults, plan.id_of)
    plan.foresee(group, rules=tuple(rule for rule in group.rules if rule not in surplus))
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
    if not plan.mark.instance:
        plan_shared_tags(plan, ref, group, name, None if group.id and "tags" in spec.ignore_changes else spec.tags)


def _has_had_its_rules(plan: Plan, group: SecurityGroup, defaults: Sequence[Rule]) -> bool:
    """A run that was killed may have left a group as Neutron made it, and unused."""
    pristine = {meaning(r) for r in group.rules} == {meaning(r) for r in _with_ids(defaults, plan.id_of)}
    is_new = not group.id or group.id in plan.own_ids
    return not is_new and (not pristine or group.id in plan.observation.used_group_ids or bool(group.name_tags))


def _with_ids(rules: Sequence[Rule], id_of: Callable[[str], str]) -> list[Rule]:
    return [replace(r, remote_group_id=id_of(r.remote_group_id)) if r.remote_group_id else r for r in rules]


def _changes(
    group: SecurityGroup, spec: GroupSpec, defaults: Sequence[Rule], id_of: Callable[[str], str]
) -> tuple[list[Rule], list[Rule]]:
    with_ids = partial(_with_ids, id_of=id_of)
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


def _rename(group: SecurityGroup, name: str, run: Run) -> None:
    groups = run.cloud.neutron.groups
    run.undo.append(partial(groups.update, group.id, {"name": group.name}))
    groups.update(group.id, {"name": name})


def _set_rules(ref: str, spec: GroupSpec, defaults: Sequence[Rule], run: Run) -> None:
    neutron = run.cloud.neutron
    group = run.get(SecurityGroup, ref)
    missing, surplus = _changes(group, spec, defaults, run.id_of)

    def undo() -> None:
        rules = neutron.rules.visible(security_group_id=group.id)
        # Once old rules have gone, taking the new ones back would cut traffic.
        if {rule.id for rule in surplus} <= {rule.id for rule in rules}:
            added = set(map(meaning, missing))
            each(neutron.rules.delete, [rule.id for rule in rules if meaning(rule) in added])

    if missing and group.id not in run.made:
        run.undo.append(undo)
    # Adding first keeps traffic flowing.
    neutron.add_rules(group.id, missing)
    each(neutron.rules.delete, [rule.id for rule in surplus])
