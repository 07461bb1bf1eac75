"""Reads options as people give them: typed YAML, or the text of a survey or of `-e key=value`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, overload

from .._base.errors import InputError
from .._base.words import nearest
from .option import Declarations, Option
from .structures import check_size

T = TypeVar("T")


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

    @overload
    def get(self, key: str, parse: Callable[[Any], T]) -> T | None: ...
    @overload
    def get(self, key: str, parse: Callable[[Any], T], default: T) -> T: ...
    def get(self, key: str, parse: Callable[[Any], T], default: T | None = None) -> T | None:
        """Read a key with a parser of the caller's, as when only a part of an option matters."""
        if self.given(key):
            with self.blaming(key):
                return parse(self.values[key])
        return default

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
