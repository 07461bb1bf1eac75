"""Lays out rows as aligned text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._base.words import printable


def table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], limit: int = 50) -> list[str]:
    rows = list(rows)
    if not rows:
        return []
    cells = [[column.upper() for column in columns]]
    cells += [[_cell(row.get(column)) for column in columns] for row in rows[:limit]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    return [*lines, f"and {len(rows) - limit} more"] if len(rows) > limit else lines


def _cell(value: object) -> str:
    shown = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return printable(shown) or "-"
