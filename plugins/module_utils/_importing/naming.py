"""Says what things are called, so that reading the declaration leads back to the same things."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Generic, NamedTuple

from .._model.marks import PREFIX, TAG_LENGTH, VALUE_LENGTH, Mark
from .._model.resource import Json, Named, R, Resource, is_uuid

MAX_NAME = 200


class Shared(NamedTuple):
    """An entry of what the deployment shares."""

    option: str
    resource: Resource
    entry: Json


def is_sayable(text: str, limit: int = VALUE_LENGTH) -> bool:
    """Whether an option would be read as exactly this."""
    return bool(text) and text == text.strip() and len(text) <= limit and text.lower() != "false"


def said(text: str) -> str | None:
    return text if is_sayable(text) else None


def said_verbatim(text: str) -> str | None:
    """For an option that keeps spaces."""
    return text if is_sayable(text.strip()) and not text.endswith("\n") else None


def given(options: Json) -> Json:
    return {key: value for key, value in options.items() if value is not None}


def short(options: Json, key: str) -> Json | str:
    """The shorthand for a mapping that has only this key, unless that could be read as something else."""
    is_plain = options.keys() == {key} and re.fullmatch(r"[A-Za-z][\w.-]*", options[key])
    return options[key] if is_plain and options[key].lower() not in {"true", "false"} else options


def users_tags(resource: Resource) -> list[str] | None:
    """Any other stays on the resource undeclared, as someone else's."""
    tags = (tag for tag in resource.tags if is_sayable(tag, TAG_LENGTH) and not tag.lower().startswith(PREFIX))
    return [tag for tag in tags if tag.strip(".") and not re.search("[/,]", tag)][:49] or None


class References:
    """A name where it is unique, and else the ID."""

    def __init__(self, things: Iterable[Named | Resource]) -> None:
        usable = [thing for thing in things if getattr(thing, "usable", True)]
        uses = Counter(thing.name for thing in usable)
        self._names = {t.id: t.name for t in usable if uses[t.name] == 1 and is_sayable(t.name) and not is_uuid(t.name)}

    def __getitem__(self, resource_id: str) -> str:
        return self._names.get(resource_id, resource_id)

    def has_name(self, resource_id: str) -> bool:
        return resource_id in self._names

    def identify(self, resource: Resource, default_name: str) -> Json:
        """The options by which `adopt: all` finds it."""
        if resource.id not in self._names:
            return {"id": resource.id}
        return {} if resource.name == default_name else {"cloud_name": resource.name}


def free_name(wanted: str, taken: set[str], limit: int, fallback: str) -> str:
    """A name that every option takes and nothing else has. It is added to `taken`."""
    wanted = re.sub(r"[,\[\]]|\{(?=\w+\.\.)", "-", wanted)
    stem = "".join(c if c.isprintable() else "-" for c in wanted)[:limit].strip() or fallback
    others = (f"{stem[: limit - 6]}-{number}" for number in count(2))
    name = stem if stem not in taken else next(other for other in others if other not in taken)
    taken.add(name)
    return name


class Names(Generic[R]):
    """Of one kind that a deployment can share: what the declaration calls those that become ours, and the others."""

    def __init__(self, mark: Mark, everything: Sequence[R], ours: Iterable[R], noun: str) -> None:
        self._mark, self._references = mark, References(everything)
        self.ours = sorted(ours, key=lambda resource: (resource.name, resource.id))
        prefix, own_ids = mark.group_name(""), {resource.id for resource in self.ours}
        # A managed one's name would hide any other that is called so.
        others = (resource for resource in everything if resource.id not in own_ids)
        taken = {name for resource in others for name in (resource.name, resource.name.removeprefix(prefix))}
        self._names = {r.id: free_name(r.name.removeprefix(prefix), taken, MAX_NAME, noun) for r in self.ours}
        self._hidden = {*self._names.values(), *(r.name.removeprefix(prefix) for r in everything if r.mark == mark)}

    def __getitem__(self, resource_id: str) -> str:
        reference = self._references[resource_id]
        return self._names.get(resource_id) or (resource_id if reference in self._hidden else reference)

    def identity(self, resource: R) -> Json:
        name = self._names[resource.id]
        return given(
            {
                "name": name,
                **self._references.identify(resource, self._mark.group_name(name)),
                "tags": users_tags(resource),
            }
        )
