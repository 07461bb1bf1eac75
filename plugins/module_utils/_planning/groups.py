"""Plans a security group of ours, with its rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from .._model.facts import DEFAULT_RULES
from .._model.operations import Create, Rename, SetRules
from .._model.plan import Change
from .._model.records import Rule, SecurityGroup
from .._model.rules import describe_rule, difference, meaning
from .._model.spec import GroupSpec
from .._model.witnesses import doubt_about
from .draft import Draft
from .tags import plan_shared_tags

_ITSELF = "PARENT"


def find_group(plan: Draft, ref: str, name: str) -> list[SecurityGroup]:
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


def plan_group(plan: Draft, ref: str) -> None:
    if ref not in plan.existing:
        name = plan.labels[ref]
        for other in plan.observation.doubts(plan.mark.shared) if not plan.mark.instance else ():
            if isinstance(other, SecurityGroup):
                plan.complain("managed_security_groups", f"{name} may be this one, renamed: {doubt_about(other)}")
        plan.needs["security_groups"] += 1
        plan.needs["security_group_rules"] += len(plan.catalog.facts[DEFAULT_RULES])
        creation = Create(SecurityGroup, ref, {"name": name, "description": str(plan.mark)})
        plan.add(f"security group {name}", creation, Change.creation(SecurityGroup, name, {}))


def plan_group_contents(plan: Draft, ref: str, spec: GroupSpec) -> None:
    """Separate from `plan_group`, since a rule may name a group that is declared after its own."""
    name = plan.labels[ref]
    defaults = [
        replace(r, remote_group_id=ref) if r.remote_group_id == _ITSELF else r
        for r in plan.catalog.facts[DEFAULT_RULES]
    ]
    group = plan.find(SecurityGroup, ref) or SecurityGroup(id="", name=name, rules=tuple(defaults))
    if group.id in plan.disowned:
        return
    if "rules" in spec.ignore_changes and _has_had_its_rules(plan, group, defaults):
        spec = replace(spec, rules=None, default_rules=None)
    if group.name != name and not plan.mark.instance:
        change = Change.update(group, {"name": group.name}, {"name": name})
        plan.add(f"security group {name}", Rename(group, name), change)
    missing, surplus = rule_changes(group, spec, defaults, plan.id_of)
    plan.foresee(group, rules=tuple(rule for rule in group.rules if rule not in surplus))
    # A new group is checked even so: the cloud may have default rules that it does not show.
    if missing or surplus or (not group.id and spec.rules is not None):
        plan.needs["security_group_rules"] += len(missing)
        wanted = [*(rule for rule in group.rules if rule not in surplus), *missing]
        labels = plan.group_labels(r.remote_group_id for r in (*group.rules, *missing) if r.remote_group_id)
        before, after = (
            {"rules": sorted(describe_rule(rule, labels.get(rule.remote_group_id or "")) for rule in rules)}
            for rules in (group.rules, wanted)
        )
        changes = [Change.update(group, before, after)] if missing or surplus else []
        plan.add(f"security group {name}", SetRules(ref, spec, defaults), *changes)
    if not plan.mark.instance:
        plan_shared_tags(plan, ref, group, name, None if group.id and "tags" in spec.ignore_changes else spec.tags)


def _has_had_its_rules(plan: Draft, group: SecurityGroup, defaults: Sequence[Rule]) -> bool:
    """A run that was killed may have left a group as Neutron made it, and unused."""
    pristine = {meaning(r) for r in group.rules} == {meaning(r) for r in _with_ids(defaults, plan.id_of)}
    is_new = not group.id or group.id in plan.own_ids
    return not is_new and (not pristine or group.id in plan.observation.used_group_ids or bool(group.name_tags))


def _with_ids(rules: Sequence[Rule], id_of: Callable[[str], str]) -> list[Rule]:
    return [replace(r, remote_group_id=id_of(r.remote_group_id)) if r.remote_group_id else r for r in rules]


def rule_changes(
    group: SecurityGroup, spec: GroupSpec, defaults: Sequence[Rule], id_of: Callable[[str], str]
) -> tuple[list[Rule], list[Rule]]:
    with_ids = partial(_with_ids, id_of=id_of)
    wanted = with_ids([*(spec.rules or ()), *(defaults if spec.default_rules else ())])
    if spec.rules is None:
        _, tolerated = difference(group.rules, (), with_ids(defaults) if spec.default_rules is False else ())
    else:
        tolerated = [] if spec.default_rules is False else with_ids(defaults)
    return difference(group.rules, wanted, tolerated)
