"""Finds, makes, adopts, names and tags a resource of Neutron. Tags come after its creation, which refuses most."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from .._engine.kind import quota_of
from .._engine.operations import Create, Relabel, Update
from .._kinds.security_group.record import SecurityGroup
from .._model.labels import Labels
from .._model.marks import MAX_TAGS, OWN_TAGS_TAG, Mark
from .._model.naming import SharedSpec
from .._model.plan import Change
from .._model.resource import Json, R, Resource, noun_of
from .adoption import find_adoptable, plan_adoption
from .catalog import TAGS_EXTENSION
from .doubts import doubt_about, lacks_its_tag
from .draft import Draft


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
        plan.only_referred_to.update([found.id] if spec.only_referred_to else [])
    elif not plan.mark.instance:
        for other in (other for other in plan.state.doubts(plan.mark) if isinstance(other, kind)):
            plan.complain(option, f"{plan.labels[ref]} may be this one, renamed: {doubt_about(other)}")
    if spec.cloud_name or spec.tags:
        plan.require_extension(option, TAGS_EXTENSION, "each of tags and cloud_name")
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


def edits(
    present: Collection[str], declared: Collection[str] | None, ours: Collection[str]
) -> tuple[list[str], list[str]]:
    """What to add and to remove, so that whatever others added stays."""
    if declared is None:
        return [], []
    return [tag for tag in declared if tag not in present], [
        tag for tag in ours if tag in present and tag not in declared
    ]


def plan_tags(plan: Draft, ref: str, resource: Resource, declared: Sequence[str] | None, ours: Collection[str]) -> None:
    add, remove = edits(resource.tags, declared, ours)
    if add or remove:
        after = sorted({*resource.tags, *add}.difference(remove))
        change = Change.update(resource, {"tags": list(resource.tags)}, {"tags": after})
        plan.add(f"tags of {resource.name}", Relabel(ref, Labels(add_tags=add, remove_tags=remove)), change)


def plan_notes(plan: Draft, ref: str, resource: Resource, notes: Sequence[str]) -> None:
    """Tags that tell later runs what to look for. They never come off."""
    if missing := [tag for tag in notes if tag not in resource.tags]:
        plan.require_extension(resource.name, TAGS_EXTENSION)
        plan.add(f"tags of {resource.name}", Relabel(ref, Labels(add_tags=missing), lasting=True))


def plan_shared_tags(
    plan: Draft, ref: str, resource: Resource, name: str, declared: Sequence[str] | None, *, misnamed: bool = False
) -> None:
    """With the tag that says what it is called. What release 1.0.0 made has none, and is not changed for that."""
    is_new = not resource.id or resource.id in plan.own_ids
    needs_one = is_new or misnamed or resource.name_tags or lacks_its_tag(plan.state, resource)
    tags = [*(declared or ()), *([plan.mark.name_tag(name)] if needs_one and plan.catalog.has_tags else [])]
    ours = resource.name_tags
    records = [tag for tag in resource.tags if tag.startswith(OWN_TAGS_TAG)]
    if declared is not None and (records or not set(declared) <= set(resource.tags)):
        # It has no manifest, so more tags say which of its tags we set.
        ours += [*records, *(tag for tag in resource.tags if plan.mark.has_recorded(records, OWN_TAGS_TAG, tag))]
        records = plan.mark.recording(OWN_TAGS_TAG, declared)
        tags += records if len({*resource.tags, *tags, *records}) <= MAX_TAGS else []
    plan_tags(plan, ref, resource, tags, ours)


def plan_naming(plan: Draft, ref: str, resource: Resource, name: str | None, description: str | None = None) -> None:
    labels = Labels(
        None if name == resource.name else name, None if description == resource.description else description
    )
    if labels.fields:
        change = Change.update(resource, labels.inverse(resource).fields, labels.fields)
        plan.add(f"{noun_of(resource.kind)} {name or resource.name}", Relabel(ref, labels), change)
