"""Plans a security group of ours, with its rules."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._base.words import some
from ..._model.naming import managed_ref
from ..._model.plan import Change
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.named import declared_name, find_named, plan_creation, plan_identity, plan_taking_over, plan_update
from ..._planning.questions import DEFAULT_RULES, GROUP_USERS
from ..._planning.request import Request
from ..port.record import Port
from .record import GroupSpec, Rule, SecurityGroup
from .rules import SetRules, describe_rule, meaning, rule_changes, with_group_ids

_ITSELF = "PARENT"


def find_group(plan: Draft, ref: str, spec: GroupSpec, declared: Collection[GroupSpec] = ()) -> list[SecurityGroup]:
    """Put the group in the plan, if it exists, and return its twins."""
    option, used = (
        "security_group_rules" if plan.mark.instance else "managed_security_groups",
        plan.state.derived(_used_ids),
    )
    return find_named(plan, SecurityGroup, ref, spec, declared, option=option, in_use=lambda group: group.id in used)


def plan_group(plan: Draft, ref: str, spec: GroupSpec) -> None:
    stateless = {"stateful": False} if spec.stateful is False else {}
    if ref not in plan.existing:
        plan.needs["security_group_rules"] += len(plan.catalog.facts[DEFAULT_RULES])
        plan_creation(plan, SecurityGroup, ref, spec, stateless, stateless)
    if stateless:
        plan.require_extension("managed_security_groups", "stateful-security-group", "stateful")


def _plan_statefulness(plan: Draft, ref: str, spec: GroupSpec, group: SecurityGroup) -> None:
    if group.id and spec.stateful not in {None, group.stateful}:
        if users := plan.catalog.facts[GROUP_USERS.about(frozenset([group.id]))]:
            advice = "declare a new group, and give the ports that"
            plan.complain("managed_security_groups", f"stateful cannot change while {users[0]} uses {group}; {advice}")
        plan_update(plan, ref, group, {"stateful": group.stateful}, {"stateful": spec.stateful})


def plan_group_contents(plan: Draft, ref: str, spec: GroupSpec) -> None:
    """Separate from `plan_group`, since a rule may name a group that is declared after its own."""
    name = plan.labels[ref]
    defaults = [
        replace(r, remote_group_id=ref) if r.remote_group_id == _ITSELF else r
        for r in plan.catalog.facts[DEFAULT_RULES]
    ]
    group = plan.find(SecurityGroup, ref) or SecurityGroup(id="", name=name, rules=tuple(defaults))
    with plan.editing(group) as draft:
        _plan_contents(draft, ref, spec, group, defaults)


def _plan_contents(plan: Draft, ref: str, spec: GroupSpec, group: SecurityGroup, defaults: Sequence[Rule]) -> None:
    if "rules" in spec.ignore_changes and _has_had_its_rules(plan, group, defaults):
        spec = replace(spec, rules=None, default_rules=None)
    missing, surplus = rule_changes(group, spec, defaults, plan.id_of)
    if group.id and not group.mark and group.id not in plan.disowned:
        _refuse_adoption(plan, group, missing, surplus)
    group = plan_taking_over(plan, ref, spec, group)
    _plan_statefulness(plan, ref, spec, group)
    plan.foresee(group, rules=tuple(rule for rule in group.rules if rule not in surplus))
    # A new group is checked even so: the cloud may have default rules that it does not show.
    if missing or surplus or (not group.id and spec.rules is not None):
        plan.needs["security_group_rules"] += len(missing)
        wanted = [*(rule for rule in group.rules if rule not in surplus), *missing]
        labels = plan.group_labels(r.remote_group_id for r in (*group.rules, *missing) if r.remote_group_id)
        for key in filter(None, (rule.remote_address_group_id for rule in wanted)):
            labels[key] = f"address group {plan.label(key)}"
        before, after = (
            {
                "rules": sorted(
                    describe_rule(r, labels.get(r.remote_group_id or r.remote_address_group_id or "")) for r in rules
                )
            }
            for rules in (group.rules, wanted)
        )
        changes = [Change.update(group, before, after)] if missing or surplus else []
        plan.add(f"security group {plan.labels[ref]}", SetRules(ref, spec, defaults), *changes)
    if not plan.mark.instance:
        plan_identity(
            plan, ref, replace(spec, tags=None) if group.id and "tags" in spec.ignore_changes else spec, group
        )


def _refuse_adoption(plan: Draft, group: SecurityGroup, missing: Sequence[Rule], surplus: Sequence[Rule]) -> None:
    if group.name == "default":
        plan.complain("adopt", f"{group} is the cloud's own; name it in security_groups, and do not declare it")
    if differing := [describe_rule(rule, rule.remote_group_id) for rule in (*missing, *surplus)]:
        advice = "declare it as it is, and change it in a later run"
        plan.complain("adopt", f"adoption changes no rule, and {group} differs in: {some(differing)}; {advice}")


def _has_had_its_rules(plan: Draft, group: SecurityGroup, defaults: Sequence[Rule]) -> bool:
    """A run that was killed may have left a group as Neutron made it, and unused."""
    pristine = {meaning(r) for r in group.rules} == {meaning(r) for r in with_group_ids(defaults, plan.id_of)}
    is_new = not group.id or group.id in plan.own_ids
    return not is_new and (not pristine or group.id in plan.state.derived(_used_ids) or bool(group.name_tags))


def plan_managed_groups(plan: Draft, request: Request) -> dict[str, str | None]:
    declared = {group.name: group for group in request.managed_groups or ()}
    retired: dict[str, str | None] = {}

    def find(spec: GroupSpec) -> None:
        twins = find_group(plan, managed_ref(SecurityGroup, spec.name), spec, declared.values())
        retired.update({twin.id: managed_ref(SecurityGroup, spec.name) for twin in twins})

    for spec in declared.values():
        find(spec)
    taken = {*retired, *(group.id for group in plan.existing.values())}
    undeclared = [group for group in plan.marked(SecurityGroup) if group.id not in taken]
    if request.prunes_shared and request.managed_groups is not None:
        retired |= dict.fromkeys((group.id for group in undeclared), None)
    else:
        for name, cloud_name in {declared_name(plan.mark, group, ()): group.name for group in undeclared}.items():
            if name not in declared:
                find(GroupSpec(name, cloud_name=cloud_name))
    plan.surplus += [group for group in plan.marked(SecurityGroup) if group.id in retired]
    for name, group in declared.items():
        plan_group(plan, managed_ref(SecurityGroup, name), group)
    for name, group in declared.items():
        plan_group_contents(plan, managed_ref(SecurityGroup, name), group)
    return retired


def _used_ids(state: CloudState) -> set[str]:
    return {group_id for port in state.all(Port) if port.mark for group_id in port.security_groups}
