"""Takes our mark off one resource, and gives back the description that it replaced."""

from __future__ import annotations

from .._engine.operations import Relabel
from .._model.labels import Labels, former_description, metadata_of
from .._model.marks import PREFIX, Mark
from .._model.plan import Change, Step
from .._model.resource import Resource


def release_steps(resource: Resource, *, lasting: bool = False) -> list[Step]:
    mark, subject = resource.mark, str(resource)
    assert mark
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
