"""Plans a security group of ours, with its rules."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from .._base.words import some
from .._model.facts import DEFAULT_RULES, GROUP_USERS
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.operations import Create, Relabel, SetRules, Update
from .._model.plan import Change
from .._model.records import Rule, SecurityGroup
from .._model.rules import describe_rule, difference, meaning
from .._model.spec import GroupSpec
from .._model.witnesses import doubt_about
from .adoption import find_adoptable, plan_adoption
from .draft import Draft
from .tags import plan_naming, plan_shared_tags

_ITSELF = "PARENT"


def declared_name(mark: Mark, group: SecurityGroup, declared: Iterable[GroupSpec]) -> str:
    """Of a managed group. Only the declaration knows that of one with a cloud_name."""
    tagged = (spec.name for spec in declared if mark.name_tag(mark.group_name(spec.name)) in group.tags)
    return next(tagged, group.name.removeprefix(mark.group_name("")))


def find_group(plan: Draft, ref: str, spec: GroupSpec, declared: Collection[GroupSpec] = ()) -> list[SecurityGroup]:
    """Put the group in the plan, if it exists, and return its twins."""
    name = plan.mark.group_name(spec.name)
    tag, used = plan.mark.name_tag(name), plan.observation.used_group_ids
    marked = plan.marked(SecurityGroup)
    named = [group for group in marked if group.name in {name, spec.cloud_name} or group.id == spec.id]
    twins = [group for group in marked if tag in group.tags or plan.mark.instance]
    twins += [group for group in named if group not in twins and not group.name_tags]
    others_names = {other.name for other in declared} - {spec.name}
    twins = twins or [group for group in named if declared_name(plan.mark, group, declared) not in others_names]
    group, others = plan.settle(twins, lambda twin: twin.id in used)
    if not group and not plan.adopts_all:
        unmarked = (
            g for g in plan.observation.called(SecurityGroup, spec.id or spec.cloud_name or name) if g.mark != plan.mark
        )
        witnessed = (
            g
            for g in unmarked
            if tag in g.tags or g.id in plan.manifest.own or (g.id in used and not g.mark and g.name == name)
        )
        if group := next(witnessed, None):
            plan.disown(group, "")
    if not group:
        option = "security_group_rules" if plan.mark.instance else "managed_security_groups"
        candidates = plan.observation.called(SecurityGroup, spec.id or spec.cloud_name or name)
        group = find_adoptable(plan, option, candidates, wanted_id=spec.id, cloud_name=spec.cloud_name, default=name)
    plan.labels[ref] = spec.cloud_name or (group.name if group and spec.id else name)
    if group:
        plan.existing[ref] = group
    return others


def plan_group(plan: Draft, ref: str, spec: GroupSpec) -> None:
    """It gets its cloud_name only after its tag, since until then its name is the mark's only witness."""
    if ref not in plan.existing:
        name = plan.labels[ref]
        for other in plan.observation.doubts(plan.mark.shared) if not plan.mark.instance else ():
            if isinstance(other, SecurityGroup):
                plan.complain("managed_security_groups", f"{name} may be this one, renamed: {doubt_about(other)}")
        plan.needs["security_groups"] += 1
        plan.needs["security_group_rules"] += len(plan.catalog.facts[DEFAULT_RULES])
        stateless = {"stateful": False} if spec.stateful is False else {}
        body = {"name": plan.mark.group_name(spec.name), "description": str(plan.mark), **stateless}
        plan.add(
            f"security group {name}", Create(SecurityGroup, ref, body), Change.creation(SecurityGroup, name, stateless)
        )
    if spec.stateful is False and not plan.catalog.supports("stateful-security-group"):
        plan.complain("managed_security_groups", "stateful needs the Neutron extension stateful-security-group")


def _plan_statefulness(plan: Draft, ref: str, spec: GroupSpec, group: SecurityGroup) -> None:
    if group.id and spec.stateful not in {None, group.stateful}:
        if users := plan.catalog.facts[GROUP_USERS.about(frozenset([group.id]))]:
            advice = "declare a new group, and give the ports that"
            plan.complain("managed_security_groups", f"stateful cannot change while {users[0]} uses {group}; {advice}")
        sides = {"stateful": group.stateful}, {"stateful": spec.stateful}
        plan.add(f"security group {group.name}", Update(ref, *sides), Change.update(group, *sides))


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
    missing, surplus = rule_changes(group, spec, defaults, plan.id_of)
    default_name = plan.mark.group_name(spec.name)
    if group.id and not group.mark:
        _refuse_adoption(plan, group, missing, surplus)
        group = plan_adoption(plan, ref, group, [] if plan.mark.instance else [plan.mark.name_tag(default_name)])
    _plan_statefulness(plan, ref, spec, group)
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
        tags = None if group.id and "tags" in spec.ignore_changes else spec.tags
        plan_shared_tags(plan, ref, group, default_name, tags, misnamed=name != default_name)
        if group.id:
            plan_naming(plan, ref, group, name)
        elif name != default_name:
            plan.add(f"security group {name}", Relabel(ref, Labels(name)))


def _refuse_adoption(plan: Draft, group: SecurityGroup, missing: Sequence[Rule], surplus: Sequence[Rule]) -> None:
    if group.name == "default":
        plan.complain("adopt", f"{group} is the cloud's own; name it in security_groups, and do not declare it")
    if differing := [describe_rule(rule, rule.remote_group_id) for rule in (*missing, *surplus)]:
        advice = "declare it as it is, and change it in a later run"
        plan.complain("adopt", f"adoption changes no rule, and {group} differs in: {some(differing)}; {advice}")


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
