"""The types of options that have options of their own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY
from typing import Any, TypeVar

from .option import Declarations, Options, OptionType
from .structures import is_plain_list, is_structured, items, mapping, named_items, within

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

# What `Options.read_all` returns.
Parsed = dict[str, Any]


class Section(OptionType[T | None]):
    """A mapping of declared options. It reads as None if one that `build` needs is missing or wrong."""

    options: Declarations
    # Makes the result, and complains of options that do not go together.
    build: Callable[[Options, Parsed], T]
    _: KW_ONLY
    name: str = "dict"
    # The option that a single value stands for, in place of the mapping.
    shorthand: str | None = None
    # The options that `build` needs, if they are fewer than the required ones.
    needs: tuple[str, ...] = ()

    def read(self, value: Any, parent: Options, key: str) -> T | None:
        if self.shorthand and not is_structured(value):
            value = {self.shorthand: value}
        options = Options(mapping(value), f"{parent.where}{key}.", parent)
        parsed = options.read_all(self.options)
        needed = self.needs or (name for name, option in self.options.items() if option.required)
        built = self.build(options, parsed) if all(name in parsed for name in needed) else None
        options.refuse_unknown(self.options)
        return built


class SectionList(OptionType[Any]):
    """A list of mappings. An entry that is wrong is complained of, and left out."""

    entry: Section[Any]
    _: KW_ONLY
    name: str = "list"
    # Whether people may mistake it for a mapping of the entries' names.
    named: bool = False
    # Yields what is wrong with the entries taken together.
    check: Callable[[list[Any]], Iterable[str]] | None = None
    finish: Callable[[list[Any]], Any] = tuple

    def read(self, value: Any, parent: Options, key: str) -> Any:
        entries = []
        for index, given in enumerate(within(self.limit, self.split(value, parent, key))):
            with parent.blaming(f"{key}[{index}]"):
                if (entry := self.entry.read(given, parent, f"{key}[{index}]")) is not None:
                    entries.append(entry)
        for cause in self.check(entries) if self.check else ():
            parent.complain(key, cause)
        return self.finish(entries)

    def split(self, value: Any, parent: Options, key: str) -> list[Any]:
        """The entries as they were given. In text such as `a,{{ b }}`, an unset variable leaves an empty one."""
        if is_plain_list(value) and re.search(r"^\s*,|,\s*(,|$)", value):
            parent.blanks.append(parent.where + key)
        return named_items(value) if self.named else items(value)


def take(parsed: Parsed, *keys: str) -> Parsed:
    """Remove those of the keys that are there, and return them with their values."""
    return {key: parsed.pop(key) for key in keys if key in parsed}


def repeated(values: Iterable[H | None]) -> list[H]:
    return [value for value, count in Counter(values).items() if count > 1 and value is not None]
