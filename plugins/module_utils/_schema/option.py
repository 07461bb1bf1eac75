"""How an option is declared, and read as people give it: typed YAML, or the text of a survey or of `-e key=value`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import Any, Generic, TypeVar

from .._base.errors import InputError
from .._base.frozen import Frozen
from .._base.words import nearest
from .structures import check_size

T = TypeVar("T")


class OptionType(Frozen, ABC, Generic[T], kw_only=True, eq=False):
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


class Option(Frozen, Generic[T], eq=False):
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


def unknown_option(key: object, known: Collection[str] | Declarations) -> str:
    """The error for a key that is not known, with the option that was probably meant."""
    declared = known.values() if isinstance(known, Mapping) else ()
    close = next((option.name for option in declared if key in option.synonyms), None) or nearest(str(key), known)
    return "unknown option; " + (f"did you mean {close}?" if close else "choose from " + ", ".join(sorted(known)))


def refuse_unwieldy(params: Mapping[str, Any]) -> None:
    for key, value in params.items():
        try:
            check_size(value)
        except ValueError as cause:
            raise InputError([f"{key}: {cause}"]) from None


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


class Options:
    """One mapping of options as it was given. Mistakes are collected, so that all are reported at once."""

    def __init__(self, values: Mapping[str, Any], where: str = "", parent: Options | None = None) -> None:
        self.values = values
        self.where = where
        self.problems: list[str] = parent.problems if parent else []
        # The paths of what was asked for, and is empty text: most often an unset variable.
        self.blanks: list[str] = parent.blanks if parent else []
        self._earlier_blanks = len(self.blanks)
        self._asked: set[str] = set()

    @property
    def own_blanks(self) -> tuple[str, ...]:
        """The blanks that were found since this mapping was opened, by their paths within it."""
        return tuple(path.removeprefix(self.where) for path in self.blanks[self._earlier_blanks :])

    def given(self, key: str) -> bool:
        """Whether the key is there, and is neither null nor empty text."""
        value = self.values.get(key)
        if key not in self._asked and value is not None and is_blank(value):
            self.blanks.append(self.where + key)
        self._asked.add(key)
        return not is_blank(value)

    def read(self, option: Option[T]) -> T | None:
        """The option's parsed value. If it is left out or wrong, its default."""
        key = option.name
        if option.required:
            self.require(key)
        elif option.refuses_blank:
            self.refuse_blank(key)
        if self.given(key):
            with self.blaming(key):
                return option.type.read(self.values[key], self, key)
        elif option.blank_means is not None and self.values.get(key) is not None:
            return option.type.read(option.blank_means, self, key)
        return None if option.default is None else option.type.read(option.default, self, key)

    def read_all(self, declared: Declarations) -> dict[str, Any]:
        """By name, those that have a value or a default."""
        return {name: value for name, option in declared.items() if (value := self.read(option)) is not None}

    def get(self, key: str, parse: Callable[[Any], T]) -> T | None:
        """Read a key with a parser of the caller's, as when only a part of an option matters."""
        if self.given(key):
            with self.blaming(key):
                return parse(self.values[key])
        return None

    def complain(self, key: str, cause: object) -> None:
        self.problems.append(f"{self.where}{key}: {cause}")

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as cause:
            self.complain(key, cause)

    def require(self, key: str) -> None:
        if not self.given(key):
            self.complain(key, "is required, and must not be empty")

    def refuse_blank(self, key: str) -> None:
        if self.values.get(key) is not None and not self.given(key):
            self.complain(key, "must not be empty")

    def refuse_unknown(self, known: Collection[str] | Declarations) -> None:
        for key in self.values:
            if key not in known:
                self.complain(key, unknown_option(key, known))

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.problems)
