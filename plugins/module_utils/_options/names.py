"""The names of deployments and instances, and the ranges in them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .._model.marks import MAX_DEPLOYMENT_LENGTH, MAX_INSTANCE_LENGTH
from .._schema.values import Value, text, text_up_to, texts

MAX_INSTANCES = 5000
_RANGE = re.compile(r"\[(?:(\d{1,9}):(\d{1,9})|([a-z]):([a-z])|([A-Z]):([A-Z]))(?::([1-9]\d{0,8}))?\]")
# A shell's range. In `[{]` a brace stands for itself: no name holds brackets, so this spelling takes none away.
_BRACES = re.compile(r"\{(\w+\.\.\w+(?:\.\.\d+)?)\}")
_ZERO_COUNT = re.compile(r"\[0*1:0+(?::\d+)?\]")


def _fit_for_a_tag(name: str) -> str:
    if re.search(r"[\s/,]", name) or not name.isprintable():
        raise ValueError(f"{name!r} must not hold a space, slash or comma, since it becomes part of a server tag")
    return name


deployment_name = text_up_to(MAX_DEPLOYMENT_LENGTH).then(_fit_for_a_tag)
instance_name = text_up_to(MAX_INSTANCE_LENGTH)


@Value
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
    return [instance_name(name + pattern[position:]) for name in names]


def expanded(patterns: Iterable[Any]) -> tuple[str, ...]:
    """The names that a list of names and ranges stands for."""
    names: list[str] = []
    for pattern in patterns:
        names += instance_names(pattern)
        if len(names) > MAX_INSTANCES:
            raise ValueError(f"has more names than the limit of {MAX_INSTANCES}")
    return tuple(names)


def _without_patterns(names: tuple[str, ...]) -> frozenset[str]:
    if pattern := next((name for name in names if "*" in name or "?" in name), None):
        raise ValueError(f"takes exact names, and {pattern!r} is a pattern")
    return frozenset(names)


exact_names = texts.then(expanded).then(_without_patterns)
