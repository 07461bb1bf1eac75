"""What the options of several kinds have in common: tags, ignored changes, and being shared by a deployment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._model.marks import PREFIX, TAG_LENGTH, Mark
from .._model.naming import SharedSpec
from .option import Option, Options, declare, unknown_option
from .sections import Section, SectionList, repeated
from .values import Value, boolean, choice, list_of, resource_id, text, text_up_to

MAX_TAGS = 49
MAX_SHARED = 1000


def _usable_tag(name: str) -> str:
    if re.search("[/,]", name) or not name.strip(".") or name.lower().startswith(PREFIX):
        raise ValueError(f"{name!r} must not hold a slash or comma, be only dots, or begin with {PREFIX}")
    return name


def _plain(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise ValueError("must be letters, digits and _.- only")
    return name


tag = text_up_to(TAG_LENGTH).then(_usable_tag)
TAGS = Option("tags", list_of(tag, MAX_TAGS), "Its tags. Those that others added stay.")
SHARED_PROTECT = Option("protect", boolean, "As O(protect), which is its default.", refuses_blank=True, since="2.0.0")
# Of what Nova can mark only in its name. Room is left for the deployment and the project in 255 characters.
PLAIN_NAME = Option("name", text_up_to(128).then(_plain), "Letters, digits and C(_.-).", required=True)
# The fields of a SharedSpec.
IDENTITY = declare(
    Option("name", text_up_to(200), "The name by which the declaration refers to it.", required=True),
    Option("cloud_name", text, "The name in the cloud. By default C(DEPLOYMENT-NAME).", since="1.1.0"),
    Option(
        "id",
        resource_id,
        "The ID of the one for O(adopt=all) to take. Without C(cloud_name), it keeps its name.",
        since="1.1.0",
    ),
    TAGS,
    SHARED_PROTECT,
)


def ignore_changes(description: str, *allowed: str) -> Option[frozenset[str]]:
    """The option that names some of the `allowed` ones, to be set only at creation."""

    def parse(value: Any) -> str:
        if (name := text(value)) not in allowed:
            raise ValueError(f"{name}: {unknown_option(name, allowed)}")
        return name

    names: Value[frozenset[str]] = list_of(choice(*allowed).parsed_by(parse)).then(frozenset)
    return Option("ignore_changes", names, description, refuses_blank=True, since="1.1.0")


def shared_list(entry: Section[Any]) -> SectionList:
    """An entry with a name is built whatever else is wrong, since tasks that prune are compared by their names."""
    return SectionList(replace(entry, needs=("name",)), limit=MAX_SHARED, named=True)


class SharedOption(Option[Any], kw_only=True):
    """A task's list of what the deployment shares, of one kind."""

    # What one entry is called in messages.
    noun: str
    # For a kind that results list under the option's name: their keys beside the name, ID and deployment.
    returns: tuple[str, ...] = ()

    @property
    def takes_protect(self) -> bool:
        return isinstance(self.type, SectionList) and "protect" in self.type.entry.options

    def read_specs(self, options: Options, mark: Mark) -> Any:
        """A tuple of the kind's specs, or None if the option is left out."""
        specs = options.read(self)
        for cause in self.conflicts(specs or (), mark):
            options.complain(self.name, cause)
        return specs

    def conflicts(self, specs: Sequence[Any], mark: Mark) -> Iterator[str]:
        """What is wrong with the entries taken together."""
        return namesakes(self.noun, specs, mark)


def namesakes(noun: str, specs: Sequence[Any], mark: Mark) -> Iterator[str]:
    """An error for each name that two of the specs have, in the declaration or in the cloud."""
    for name in repeated(spec.name for spec in specs):
        yield f"two {noun}s are called {name!r}"
    distinct = {spec.name: spec for spec in specs if isinstance(spec, SharedSpec)}.values()
    for name in repeated(spec.id or spec.cloud_name or mark.group_name(spec.name) for spec in distinct):
        yield f"two {noun}s would both be {name!r} in the cloud"
