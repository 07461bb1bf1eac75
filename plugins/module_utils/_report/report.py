"""How a task ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Report:
    """With an `error` it fails, and still returns its values."""

    values: dict[str, Any] = field(default_factory=dict)
    changed: bool = False
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    diff: dict[str, Any] | None = None
