"""Which cloud and project a task works on, and how."""

from __future__ import annotations

from dataclasses import field
from typing import Any, NamedTuple

from .._base.frozen import Frozen
from .resource import Named

ENABLED, DISABLED, DELETED, UNKNOWN = "enabled", "disabled", "deleted", "unknown"


class Connection(Frozen):
    sdk_options: dict[str, Any] = field(repr=False)
    timeout: float
    concurrency: int


class Place(NamedTuple):
    """A project in a region, to which a saved plan is bound."""

    project_id: str
    project: str
    region: str


class Project(Named, kw_only=True):
    state: str = ENABLED

    @property
    def is_gone(self) -> bool:
        return self.state == DELETED

    def __str__(self) -> str:
        return f"project {self.name or self.id}"


EVERY_PROJECT = Project(id="", name="")
