"""The declaration of an option. Its parser, documentation, role variable and JSON Schema all come from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from .reading import Options

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class OptionType(ABC, Generic[T]):
    """How a value is parsed, and what documentation and editors are told of it."""

    # As Ansible's documentation calls it.
    name: str = "str"
    # Single values that are taken although they are not of this type, such as false for "none".
    also: tuple[object, ...] = ()
    # The most characters of a text, or entries of a list.
    limit: int | None = None

    @abstractmethod
    def read(self, value: Any, parent: Options, key: str) -> T:
        """Parse what `parent` has under `key`. Raise ValueError with the cause if it is wrong as a whole."""


@dataclass(frozen=True, eq=False)
class Option(Generic[T]):
    name: str
    type: OptionType[T]
    # In Ansible's markup, with an empty line between paragraphs.
    description: str
    _: KW_ONLY
    # As a user would write it.
    default: object = None
    required: bool = False
    # Empty text counts as left out. Where that would widen a deletion, it is an error or stands for another value.
    refuses_blank: bool = False
    blank_means: object = None
    aliases: tuple[str, ...] = ()
    # What other tools call it. These are errors that name this option.
    synonyms: tuple[str, ...] = ()
    since: str | None = None


Declarations = Mapping[str, Option[Any]]


def declare(*options: Option[Any]) -> dict[str, Option[Any]]:
    """The options by name, in the order in which they are read and documented."""
    return {option.name: option for option in options}
