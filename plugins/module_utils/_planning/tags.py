"""Plans a resource's name and tags. Tags are set after its creation, since most kinds refuse them in it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._engine.operations import Relabel
from .._model.labels import Labels
from .._model.marks import MAX_TAGS, OWN_TAGS_TAG
from .._model.plan import Change
from .._model.resource import Resource, noun_of
from .doubts import lacks_its_tag
from .draft import Draft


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
