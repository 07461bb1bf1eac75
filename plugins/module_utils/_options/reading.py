"""Reads options as people give them: typed YAML, or the text of a survey or of `-e key=value`.

A parser takes one value, and raises ValueError with the cause. Options collects those, to report all at once.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, overload
from uuid import UUID

from ansible.module_utils.parsing import convert_bool

from .._base.errors import InputError
from .._base.words import nearest
from .._model.marks import MAX_DEPLOYMENT_LENGTH, MAX_INSTANCE_LENGTH, VALUE_LENGTH
from .._model.resource import is_uuid
from .structures import check_size, is_plain_list, items, looks_like_yaml, mapping, named_items

T = TypeVar("T")

MAX_INSTANCES = 5000
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"
_RANGE = re.compile(r"\[(?:(\d{1,9}):(\d{1,9})|([a-z]):([a-z])|([A-Z]):([A-Z]))(?::([1-9]\d{0,8}))?\]")


# What other tools call our options.
_SYNONYMS = {
    **dict.fromkeys(("nics", "network", "networks"), "ports"),
    "meta": "metadata",
    "key_pair": "key_name",
    "keypair": "key_name",
    "volume_size": "boot_volume",
}
# A shell's range. In `[{]` a brace stands for itself: no name holds brackets, so this spelling takes none away.
_BRACES = re.compile(r"\{(\w+\.\.\w+(?:\.\.\d+)?)\}")
_ZERO_COUNT = re.compile(r"\[0*1:0+(?::\d+)?\]")


def unknown_option(key: object, known: Collection[str]) -> str:
    synonym = _SYNONYMS.get(str(key))
    close = synonym if synonym in known else nearest(str(key), known)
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
    """One mapping of options. A key that is missing, null or blank reads as not given."""

    def __init__(self, values: Mapping[str, Any], where: str = "", parent: Options | None = None) -> None:
        self.values = values
        self.where = where
        self.problems: list[str] = parent.problems if parent else []
        self.known: set[str] = set()
        # The paths of what was asked for, and is empty text: most often an unset variable.
        self.blanks: list[str] = parent.blanks if parent else []

    def given(self, key: str) -> bool:
        value = self.values.get(key)
        if key not in self.known and value is not None and is_blank(value):
            self.blanks.append(self.where + key)
        self.known.add(key)
        return not is_blank(value)

    def complain(self, key: str, cause: object) -> None:
        self.problems.append(f"{self.where}{key}: {cause}")

    def refuse_bare_seconds(self, key: str, below: int) -> None:
        """For a duration that is seldom so short, so that its unit was probably forgotten."""
        written = str(self.values.get(key)).strip()
        if re.fullmatch(r"\d{1,9}(\.\d+)?", written) and 0 < float(written) < below:
            units = f"{written}h for hours, {written}d for days, or {written}s if you mean seconds"
            self.complain(key, f"{written} has no unit; write {units}")

    def require(self, key: str) -> None:
        if not self.given(key):
            self.complain(key, "is required, and must not be empty")

    def refuse_blank(self, key: str) -> None:
        """For an option that narrows a deletion, where reading "" as not given would widen it."""
        if self.values.get(key) is not None and not self.given(key):
            self.complain(key, "must not be empty")

    @overload
    def get(self, key: str, parse: Callable[[Any], T]) -> T | None: ...
    @overload
    def get(self, key: str, parse: Callable[[Any], T], default: T) -> T: ...
    def get(self, key: str, parse: Callable[[Any], T], default: T | None = None) -> T | None:
        if self.given(key):
            with self._blaming(key):
                return parse(self.values[key])
        return default

    def section(self, key: str, parse: Callable[[Options], T], shorthand: str | None = None) -> T | None:
        """Read a nested mapping. With `shorthand`, a bare value stands for `{shorthand: value}`."""
        return self.get(key, lambda value: self._nested(key, value, parse, shorthand))

    def entries(self, key: str, *, named: bool) -> list[Any] | None:
        """A list. In text such as `a,{{ b }}`, an unset variable leaves an empty entry."""
        value = self.values.get(key)
        if is_plain_list(value) and re.search(r"^\s*,|,\s*(,|$)", str(value)):
            self.blanks.append(self.where + key)
        return self.get(key, named_items if named else items)

    def sections(
        self,
        key: str,
        parse: Callable[[Options], T],
        shorthand: str | None = None,
        limit: int | None = None,
        *,
        named: bool = False,
    ) -> list[T] | None:
        entries = self.entries(key, named=named)
        if entries is None:
            return None
        if limit is not None and len(entries) > limit:
            self.complain(key, f"has {len(entries)} entries, and the limit is {limit}")
            return None
        parsed = []
        for index, entry in enumerate(entries):
            with self._blaming(f"{key}[{index}]"):
                parsed.append(self._nested(f"{key}[{index}]", entry, parse, shorthand))
        return parsed

    def refuse_unknown(self) -> None:
        for key in self.values:
            if key not in self.known:
                self.complain(key, unknown_option(key, self.known))

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.problems)

    def _nested(self, key: str, value: Any, parse: Callable[[Options], T], shorthand: str | None) -> T:
        if shorthand and not isinstance(value, Mapping) and not looks_like_yaml(value):
            value = {shorthand: value}
        nested = Options(mapping(value), f"{self.where}{key}.", self)
        parsed = parse(nested)
        nested.refuse_unknown()
        return parsed

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as cause:
            self.complain(key, cause)


def text(value: Any, limit: int = VALUE_LENGTH) -> str:
    """A name or a word, around which spaces mean nothing."""
    if is_blank(value):
        raise ValueError("must not be empty")
    return verbatim(value.strip() if isinstance(value, str) else value, limit)


def verbatim(value: Any, limit: int = VALUE_LENGTH) -> str:
    """Free text, which is stored as it is given."""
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


def list_of(parse: Callable[[Any], T]) -> Callable[[Any], list[T]]:
    """A parser of lists in which a repeated value counts once."""

    def parse_list(value: Any) -> list[T]:
        entries = items(value)
        if any(isinstance(entry, Mapping) for entry in entries):
            raise ValueError("must be a list of texts such as [a, b], not keys with values; write a pair as key=value")
        return list(dict.fromkeys(map(parse, entries)))

    return parse_list


texts = list_of(text)


def boolean(value: Any) -> bool:
    try:
        return bool(convert_bool.boolean(str(value)))
    except TypeError:
        raise ValueError(f"must be true or false, not {value!r}") from None


def integer(low: int, high: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        found = re.fullmatch(r"\s*(-?\d{1,18})(?:\.0+)?\s*", str(value))
        if not found or not low <= int(found[1]) <= high:
            raise ValueError(f"must be a whole number from {low} to {high}, not {value!r}")
        return int(found[1])

    return parse


def choice(*allowed: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        for candidate in allowed:
            if candidate.lower() == str(value).strip().lower():
                return candidate
        raise ValueError(f"must be one of {', '.join(allowed)}, not {value!r}")

    return parse


def duration(value: Any) -> float:
    """Seconds, from a number or from text such as `30s`, `10m`, `2h`, `7d` or `1h30m`."""
    written = str(value).strip().lower()
    if len(written) <= 40:
        if re.fullmatch(r"\d+(\.\d+)?", written):
            return float(written)
        if re.fullmatch(f"(?:{_DURATION_PART})+", written):
            return sum(float(n) * _UNIT_SECONDS[unit[0]] for n, unit in re.findall(_DURATION_PART, written))
    raise ValueError(f"{value!r} is not a duration; give seconds, or a time such as 30s, 10m, 2h or 7d")


def positive_duration(value: Any) -> float:
    if not (seconds := duration(value)):
        raise ValueError("must be more than zero")
    return seconds


def deployment_name(value: Any) -> str:
    name = text(value, MAX_DEPLOYMENT_LENGTH)
    if re.search(r"[\s/,]", name) or not name.isprintable():
        raise ValueError(f"{name!r} must not hold a space, slash or comma, since it becomes part of a server tag")
    return name


def declared_names(value: Any) -> list[str]:
    """As `instance_names`, where instances are made or removed by these names."""
    written = text(value)
    if braces := _BRACES.search(written):
        raise ValueError(
            f"{written!r} is no range; a range is written [{braces[1].replace('..', ':')}]. "
            f"For one instance with braces in its name, write {as_declared(written)!r}"
        )
    return instance_names(written)


def as_declared(name: str) -> str:
    """The spelling that `declared_names` reads as this one name."""
    return _BRACES.sub(r"[{]\1}", name)


def instance_names(value: Any) -> list[str]:
    """The names that one name stands for: itself, or those of ranges such as `[01:20]`, `[a:f]` or `[0:10:2]`."""
    pattern = text(value).replace("[{]", "{")
    if "," in pattern or not pattern.isprintable():
        raise ValueError(f"{pattern!r} looks like several names; give each an entry of its own in instances")
    names, position = [""], 0
    for found in _RANGE.finditer(pattern):
        first, last = (bound for bound in found.groups()[:6] if bound)
        numeric = first.isdigit()
        low, high = (int(first), int(last)) if numeric else (ord(first), ord(last))
        steps = range(low, high + 1, int(found[7] or 1))
        if not steps and not _ZERO_COUNT.fullmatch(found[0]):
            raise ValueError(f"the range {found[0]} runs backwards")
        if max(len(names), 1) * len(steps) > MAX_INSTANCES:
            raise ValueError(f"{pattern!r} stands for more names than the limit of {MAX_INSTANCES} instances")
        parts = [str(step).zfill(len(first)) if numeric else chr(step) for step in steps]
        names = [name + pattern[position : found.start()] + part for name in names for part in parts]
        position = found.end()
    if re.search(r"[\[\]]", _RANGE.sub("", pattern)):
        raise ValueError(f"{pattern!r} holds a malformed range; write one as [01:20] or [a:f]")
    return [text(name + pattern[position:], MAX_INSTANCE_LENGTH) for name in names]


def resource_id(value: Any) -> str:
    if not is_uuid(written := text(value)):
        raise ValueError(f"{written!r} is not an ID")
    return str(UUID(written))
