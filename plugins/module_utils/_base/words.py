"""Matching what people type, and listing names for them."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Collection, Sequence
from fnmatch import translate
from functools import cache

MAX_NAMED = 20


def some(names: Sequence[str], most: int = MAX_NAMED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def nearest(word: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    by_lower = {name.lower(): name for name in sorted(known) if name and name != word}
    return next((by_lower[close] for close in difflib.get_close_matches(word.lower(), by_lower, 1, cutoff)), None)


def did_you_mean(word: str, known: Collection[str]) -> str:
    return f"; did you mean {close}?" if (close := nearest(word, known, 0.75)) else ""


@cache
def glob(pattern: str) -> re.Pattern[str]:
    """Only `*` and `?` are special. Brackets stay text, since they occur in names."""
    return re.compile(translate(pattern.replace("[", "[[]")))


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


def span(seconds: float) -> str:
    """A duration in its two largest units, such as `1h30m`."""
    parts: list[str] = []
    left = int(seconds)
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def emoji_in(value: object) -> str | None:
    """The first character of four bytes, which MySQL's utf8mb3 cannot store."""
    return next((character for character in json.dumps(value, ensure_ascii=False) if ord(character) > 0xFFFF), None)


def percent_encoded(text: str, unsafe: str) -> str:
    """`unsafe` is a pattern of the characters to encode."""
    return re.sub(unsafe, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


def as_host_name(text: str) -> str:
    """So that Ansible cannot read it as a pattern, a port or a template."""
    return percent_encoded(text, r"[^\w.-]")
