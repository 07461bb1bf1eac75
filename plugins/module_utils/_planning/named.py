"""Finds, makes, adopts and names what a deployment shares in Neutron, each of which is told from its like by name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from .._engine.kind import quota_of
from .._engine.operations import Create, Relabel, Update
from .._kinds.security_group.record import SecurityGroup
from .._model.labels import Labels
from .._model.marks import Mark
from .._model.naming import SharedSpec
from .._model.plan import Change
from .._model.resource import Json, R, Resource, noun_of
from .adoption import find_adoptable, plan_adoption
from .doubts import doubt_about
from .draft import Draft
from .tags import plan_naming, plan_shared_tags


def declared_name(mark: Mark, resource: Resource, declared: Iterable[SharedSpec]) -> str:
    """Only the declaration knows that of one with a cloud_name."""
    tagged = (spec.name for spec in declared if mark.name_tag(mark.group_name(spec.name)) in resource.tags)
    return next(tagged, resource.name.removeprefix(mark.group_name("")))


def is_renamed(mark: Mark, port: Resource, name: str) -> bool:
    """Whether its tag says that it was declared under another name than this."""
    return bool(port.name_tags) and mark.name_tag(name) not in port.name_tags


def find_named(
    plan: Draft,
    kind: type[R],
    ref: str,
    spec: SharedSpec,
    declared: Collection[SharedSpec],
    *,
    option: str,
    in_use: Callable[[R], object],
) -> list[R]:
    """Put it in the plan, if it exists, and return its twins."""
    name = plan.mark.group_name(spec.name)
    tag, marked = plan.mark.name_tag(name), plan.marked(kind)
    named = [one for one in marked if one.name in {name, spec.cloud_name} or one.id == spec.id]
    twins = [one for one in marked if tag in one.tags or plan.mark.instance]
    twins += [one for one in named if one not in twins and not one.name_tags]
    # Those with another's tag were renamed by hand, and are no twins.
    others_names = {other.name for other in declared} - {spec.name}
    twins = twins or [one for one in named if declared_name(plan.mark, one, declared) not in others_names][:1]
    found, others = plan.settle(twins, in_use)
    unmarked = [one for one in plan.state.called(kind, spec.id or spec.cloud_name or name) if one.mark != plan.mark]
    if not found and not plan.adopts_all:
        # Release 1.0.0 gave a group no tag.
        served = {
            one.id for one in unmarked if kind is SecurityGroup and one.name == name and not one.mark and in_use(one)
        }
        if found := next((one for one in unmarked if tag in one.tags or one.id in {*served, *plan.manifest.own}), None):
            plan.disown(found, "")
    if not found:
        found = find_adoptable(plan, option, unmarked, wanted_id=spec.id, cloud_name=spec.cloud_name, default=name)
    plan.labels[ref] = spec.cloud_name or (found.name if found and spec.id else name)
    if found:
        plan.existing[ref] = found
    elif not plan.mark.instance:
        for other in (other for other in plan.state.doubts(plan.mark) if isinstance(other, kind)):
            plan.complain(option, f"{plan.labels[ref]} may be this one, renamed: {doubt_about(other)}")
    if (spec.cloud_name or spec.tags) and not plan.catalog.has_tags:
        plan.complain(
            option, "tags and cloud_name need the Neutron extension standard-attr-tag, which this cloud lacks"
        )
    return others


def plan_creation(plan: Draft, kind: type[Resource], ref: str, spec: SharedSpec, body: Json, shown: Json) -> None:
    """It gets its cloud_name only after its tag, since until then its name is the mark's only witness."""
    name = plan.labels[ref]
    plan.needs.update(quota_of([kind(id="")]))
    creation = Create(kind, ref, {**body, "name": plan.mark.group_name(spec.name), "description": str(plan.mark)})
    plan.add(f"{noun_of(kind.kind)} {name}", creation, Change.creation(kind, name, shown))


def plan_taking_over(plan: Draft, ref: str, spec: SharedSpec, resource: R) -> R:
    """Unless it is ours, or yet to be made. Return it as it will be."""
    if resource.mark or not resource.id or resource.id in plan.disowned:
        return resource
    tags = [] if plan.mark.instance else [plan.mark.name_tag(plan.mark.group_name(spec.name))]
    return plan_adoption(plan, ref, resource, tags)


def plan_identity(plan: Draft, ref: str, spec: SharedSpec, resource: Resource) -> None:
    name, default = plan.labels[ref], plan.mark.group_name(spec.name)
    plan_shared_tags(plan, ref, resource, default, spec.tags, misnamed=name != default)
    if resource.id:
        plan_naming(plan, ref, resource, name)
    elif name != default:
        plan.add(f"{noun_of(resource.kind)} {name}", Relabel(ref, Labels(name)))


def plan_update(
    plan: Draft, ref: str, resource: Resource, present: Mapping[str, Any], wanted: Mapping[str, Any]
) -> None:
    if after := {key: value for key, value in wanted.items() if present.get(key) != value}:
        before = {key: present.get(key) for key in after}
        plan.add(
            f"{noun_of(resource.kind)} {resource.name}",
            Update(ref, before, after),
            Change.update(resource, before, after),
        )
