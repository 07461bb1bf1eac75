"""Puts our mark on what exists, and takes it off again. The description that it replaces is kept meanwhile."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._base.errors import Unusable
from .._engine.operations import Relabel
from .._model.labels import Labels, description_as_tags, former_description, metadata_of
from .._model.marks import MAX_TAGS, PREFIX, Mark
from .._model.naming import one
from .._model.plan import Change, Step
from .._model.resource import R, Resource, noun_of
from .draft import Draft


def find_adoptable(
    plan: Draft, option: str, candidates: Iterable[R], *, wanted_id: str | None, cloud_name: str | None, default: str
) -> R | None:
    """What `adopt: all` takes for a declared resource that is not ours yet."""
    named = [r for r in candidates if (r.id == wanted_id if wanted_id else r.name == (cloud_name or default))]
    free = [resource for resource in named if resource.is_unclaimed]
    if not (plan.adopts_all or wanted_id or cloud_name):
        return None
    if wanted_id and not (named or plan.reservation):
        plan.complain(
            option, f"nothing that can be adopted has the ID {wanted_id}; correct id, or drop it for a new one"
        )
    with plan.problems.blaming(plan.mark.instance, option):
        if wanted_id and named and not free:
            raise Unusable(f"{named[0]} is marked as another's; release it there first")
        found = one(noun_of(free[0].kind), wanted_id or cloud_name or default, free) if free else None
        if found and not plan.adopts_all:
            raise Unusable(f"{found} exists and is not ours; adopt: all takes it over")
        return found
    return None


def plan_adoption(plan: Draft, ref: str, resource: R, tags: Sequence[str] = ()) -> R:
    """Of a Neutron resource, with the `tags` that back its mark up. Return it as it will be."""
    mark, old = str(plan.mark), resource.description
    # A later run has to know of what is shared that it was adopted.
    kept = resource.was_tags if old == mark else description_as_tags(old) if old or tags else []
    witnesses = Labels(
        add_tags=[tag for tag in (*kept, *tags) if tag not in resource.tags],
        remove_tags=[tag for tag in resource.was_tags if tag not in kept],
    )
    marking, subject = Labels(description=mark), f"{noun_of(resource.kind)} {resource.name or resource.id}"
    tagged = witnesses.applied_to(resource)
    if tagged == resource:
        pass
    elif plan.catalog.has_tags and len(tagged.tags) <= MAX_TAGS:
        plan.add(subject, Relabel(ref, witnesses))
    elif old or plan.adopts_all:
        cause = f"it may have only {MAX_TAGS}" if plan.catalog.has_tags else "this Neutron has none"
        advice = "; clear the description if it may be lost" if not plan.adopts_all else ""
        plan.complain("adopt", f"the description of {resource} has to be kept in tags, and {cause}{advice}")
    change = Change.update(resource, {"description": old}, {"description": mark}, "adopt")
    plan.add(subject, Relabel(ref, marking), change)
    return marking.applied_to(tagged)


def release_steps(resource: Resource, *, lasting: bool = False) -> list[Step]:
    mark, subject = resource.mark, str(resource)
    if not mark:
        return []
    tags = [tag for tag in resource.tags if tag.startswith(PREFIX)]
    if keys := [key for key in metadata_of(resource) if key.startswith(PREFIX)]:
        change = Change.update(resource, {"mark": str(mark)}, {"mark": None}, "release")
        return [Step(subject, Relabel(resource.id, Labels(remove_tags=tags, remove_keys=keys), lasting), [change])]
    labels = Labels(description=former_description(resource), add_tags=[mark.leaving_tag] if tags else [])
    change = Change.update(resource, {"description": resource.description}, labels.fields, "release")
    steps = [Step(subject, Relabel(resource.id, labels, lasting), [change])]
    return steps + [Step(subject, untagging(resource, mark)._replace(lasting=lasting))] * bool(tags)


def untagging(resource: Resource, mark: Mark) -> Relabel:
    tags = {mark.leaving_tag, *(tag for tag in resource.tags if tag.startswith(PREFIX))}
    return Relabel(resource.id, Labels(remove_tags=sorted(tags)), lasting=True)
