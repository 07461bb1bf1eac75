"""Which cloud a task works on, and how."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Connection:
    sdk_options: dict[str, Any] = field(repr=False)
    timeout: float
    concurrency: int


class Place(NamedTuple):
    """A project in a region, to which a saved plan is bound."""

    project_id: str
    project: str
    region: str
