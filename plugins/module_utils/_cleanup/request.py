"""What the user asked of a cleanup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._model.resource import Resource
from .selectors import SWEPT_KINDS, Selector

OWN_MIN_AGE = 600.0
# Other tools hold a port without a server for as long as they like.
OTHERS_MIN_AGE = 86400.0
DEFAULT_MAX_DELETIONS = 100


@dataclass(frozen=True, kw_only=True)
class CleanupRequest:
    """None means no limit. An empty collection lets nothing through."""

    deployment: str | None = None
    instances: frozenset[str] | None = None
    select: tuple[Selector, ...] | None = None
    exclude: tuple[Selector, ...] = ()
    kinds: frozenset[str] = frozenset(SWEPT_KINDS)
    own_min_age: float = OWN_MIN_AGE
    others_min_age: float = OTHERS_MIN_AGE
    wait_for_age: bool = False
    max_deletions: int = DEFAULT_MAX_DELETIONS
    approved: frozenset[str] | None = None
    # Where the review was made, by the keys of the option.
    approved_for: Mapping[str, str] = field(default_factory=dict)
    quotas: bool = False
    projects: tuple[str, ...] = ()
    all_projects: bool = False

    def min_age_of(self, resource: Resource) -> float:
        return self.own_min_age if resource.mark else self.others_min_age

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
