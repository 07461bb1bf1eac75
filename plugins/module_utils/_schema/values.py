"""The types of options that have no options of their own. Each is also a function that parses a value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, field, replace
from typing import Any, TypeVar, cast
from uuid import UUID

from ansible.module_utils.parsing import convert_bool

from .._model.marks import VALUE_LENGTH
from .._model.resource import is_uuid
from .option import Options, OptionType, is_blank
from .structures import free_form, items, within

T = TypeVar("T")
U = TypeVar("U")

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"


class Value(OptionType[T]):
    """As a decorator, it makes a type of text from a function that raises ValueError with the cause."""

    parse: Callable[[Any], T]
    _: KW_ONLY
    # Each with its meaning, which may be empty.
    choices: Mapping[Any, str] = field(default_factory=dict)
    bounds: tuple[int, int] | None = None
    element: Value[Any] | None = None

    def __call__(self, value: Any) -> T:
        return self.parse(value)

    def read(self, value: Any, parent: Options, key: str) -> T:
        return self.parse(value)

    def parsed_by(self, parse: Callable[[Any], U]) -> Value[U]:
        """A type that is documented as this one, and has another parser."""
        return replace(cast("Value[U]", self), parse=parse)

    def then(self, convert: Callable[[T], U]) -> Value[U]:
        """This type, with its result checked further or converted."""
        return self.parsed_by(lambda value: convert(self.parse(value)))

    def after(self, prepare: Callable[[Any], Any]) -> Value[T]:
        """This type, with what is given checked or rewritten first."""
        return self.parsed_by(lambda value: self.parse(prepare(value)))


def word(value: Any) -> str:
    """For comparing with a keyword, whatever its case and whether YAML read it as text."""
    return str(value).strip().lower()


def _checked_text(value: Any, limit: int) -> str:
    if isinstance(value, (bool, float)):
        raise ValueError(f"YAML read this as {value!r}, not as text; put it in quotes")
    if not isinstance(value, (str, int)):
        raise ValueError("must be a single text value")
    written = str(value)
    if len(written) > limit:
        raise ValueError(f"has {len(written)} characters, and the limit is {limit}")
    if re.search(r"[\x00\ud800-\udfff]", written):
        raise ValueError("holds a null character, or bytes that are not UTF-8")
    return written


def text_up_to(limit: int) -> Value[str]:
    """A name or a word, around which spaces mean nothing."""

    def parse(value: Any) -> str:
        if is_blank(value):
            raise ValueError("must not be empty")
        return _checked_text(value.strip() if isinstance(value, str) else value, limit)

    return Value(parse, limit=limit)


def list_of(element: Value[T], limit: int | None = None) -> Value[tuple[T, ...]]:
    """A list in which a repeated value counts once."""

    def parse(value: Any) -> tuple[T, ...]:
        entries = items(value)
        if any(isinstance(entry, Mapping) for entry in entries):
            raise ValueError("must be a list of texts such as [a, b], not keys with values; write a pair as key=value")
        return within(limit, tuple(dict.fromkeys(map(element, entries))))

    return Value(parse, name="list", element=element, limit=limit)


def or_false(kind: Value[str]) -> Value[str]:
    """Blank means left out, so `false` is how an attribute is cleared. It reads as ""."""
    return replace(kind, parse=lambda value: "" if word(value) == "false" else kind(value), also=(False,))


def _boolean(value: Any) -> bool:
    try:
        return bool(convert_bool.boolean(str(value)))
    except TypeError:
        raise ValueError(f"must be true or false, not {value!r}") from None


text = text_up_to(VALUE_LENGTH)
texts = list_of(text)
# Free text, which is stored as it is given.
verbatim = text.parsed_by(lambda value: _checked_text(value, VALUE_LENGTH))
path = replace(text_up_to(4096), name="path")
boolean = Value(_boolean, name="bool")
any_mapping = Value(free_form, name="dict")


def integer(low: int, high: int) -> Value[int]:
    def parse(value: Any) -> int:
        found = re.fullmatch(r"\s*(-?\d{1,18})(?:\.0+)?\s*", str(value))
        if not found or not low <= int(found[1]) <= high:
            raise ValueError(f"must be a whole number from {low} to {high}, not {value!r}")
        return int(found[1])

    return Value(parse, name="int", bounds=(low, high))


def choice(*plain: str, **explained: str) -> Value[str]:
    """One of these words, in any case."""
    choices = dict.fromkeys(plain, "") | explained

    def parse(value: Any) -> str:
        for candidate in choices:
            if candidate.lower() == word(value):
                return candidate
        raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")

    return Value(parse, choices=choices)


@Value
def duration(value: Any) -> float:
    """Seconds, from a number or from text such as `30s`, `10m`, `2h`, `7d` or `1h30m`."""
    written = word(value)
    if len(written) <= 40:
        if re.fullmatch(r"\d+(\.\d+)?", written):
            return float(written)
        if re.fullmatch(f"(?:{_DURATION_PART})+", written):
            return sum(float(n) * _UNIT_SECONDS[unit[0]] for n, unit in re.findall(_DURATION_PART, written))
    raise ValueError(f"{value!r} is not a duration; give seconds, or a time such as 30s, 10m, 2h or 7d")


@Value
def positive_duration(value: Any) -> float:
    if not (seconds := duration(value)):
        raise ValueError("must be more than zero")
    return seconds


def with_unit(kind: Value[float], *, below: int) -> Value[float]:
    """For a duration that is seldom so short, so that the unit of a small number was probably forgotten."""

    def check(value: Any) -> Any:
        if re.fullmatch(r"\d{1,9}(\.\d+)?", number := word(value)) and 0 < float(number) < below:
            units = f"{number}h for hours, {number}d for days, or {number}s if you mean seconds"
            raise ValueError(f"{number} has no unit; write {units}")
        return value

    return kind.after(check)


@Value
def resource_id(value: Any) -> str:
    if not is_uuid(written := text(value)):
        raise ValueError(f"{written!r} is not an ID")
    return str(UUID(written))
