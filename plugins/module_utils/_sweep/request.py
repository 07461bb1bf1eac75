"""What the user asked of a cleanup."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.records import Resource
from .selectors import SWEPT_KINDS, Selector

DEFAULT_MIN_AGE = 600.0
DEFAULT_MAX_DELETIONS = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    """None means no limit. An empty collection lets nothing through."""

    deployment: str | None = None
    instances: frozenset[str] | None = None
    select: tuple[Selector, ...] | None = None
    exclude: tuple[Selector, ...] = ()
    kinds: frozenset[str] = frozenset(SWEPT_KINDS)
    min_age: float = DEFAULT_MIN_AGE
    wait_for_age: bool = False
    max_deletions: int = DEFAULT_MAX_DELETIONS
    approved: frozenset[str] | None = None
    quotas: bool = False
    projects: tuple[str, ...] = ()
    all_projects: bool = False

    @property
    def is_across_projects(self) -> bool:
        return self.all_projects or bool(self.projects)

    @property
    def asked_about(self) -> list[Resource]:
        """What `blocking` names, once resolved."""
        return list({s.blocked.id: s.blocked for s in self.select or () if s.blocked}.values())

    @property
    def covers_the_project(self) -> bool:
        return self.deployment is None and self.instances is None

    @property
    def selectors(self) -> tuple[Selector, ...]:
        return (*(self.select or ()), *self.exclude)
