"""Keystone's projects."""

from __future__ import annotations

from dataclasses import dataclass

from .resource import Named

ENABLED, DISABLED, DELETED, UNKNOWN = "enabled", "disabled", "deleted", "unknown"


@dataclass(frozen=True, slots=True, kw_only=True)
class Project(Named):
    state: str = ENABLED

    @property
    def is_gone(self) -> bool:
        return self.state == DELETED

    def __str__(self) -> str:
        return f"project {self.name or self.id}"


EVERY_PROJECT = Project(id="", name="")
