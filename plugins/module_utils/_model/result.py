"""What a task found and did, or would do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import Problems
from .plan import Change, Plan
from .resource import Json, Quota, Resource
from .state import CloudState


@dataclass
class RunResult:
    """Each mapping is by instance, with None for what the deployment shares."""

    state: CloudState
    changes: dict[str | None, list[Change]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: Problems = field(default_factory=Problems)
    drift: dict[str | None, list[Json]] = field(default_factory=dict)
    kept: dict[str | None, list[Resource]] = field(default_factory=dict)
    # The plans whose outcome is to be shown in place of what was observed.
    predicted: dict[str | None, Plan] = field(default_factory=dict)
    # The instances that may have a server although none was seen, with its ID if that is known.
    unknown: dict[str | None, str | None] = field(default_factory=dict)
    # Names by ID.
    names: Mapping[str, str] = field(default_factory=dict)
    unresolved: Sequence[str] = ()
    # The instances that exist, that the task does not mention, and that it leaves.
    undeclared: Sequence[str] = ()
    # Each quota that the run draws on, with how much it needs.
    quotas: Mapping[str, tuple[Quota, int]] = field(default_factory=dict)
    # What max_deletions counts.
    deletions: int = 0
    # Why nothing may be written. The changes are then the plan that was refused.
    refusals: Problems = field(default_factory=Problems)

    def __post_init__(self) -> None:
        self.first_state = self.state

    @property
    def is_refused(self) -> bool:
        return bool(self.refusals.messages())

    def predict(self, plan: Plan) -> None:
        if plan.error:
            self.errors[plan.mark.instance].append(plan.error)
        elif changes := plan.changes:
            self.changes[plan.mark.instance] += changes
            self.predicted[plan.mark.instance] = plan


@dataclass
class Report:
    """With an `error` it fails, and still returns its values."""

    values: dict[str, Any] = field(default_factory=dict)
    changed: bool = False
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    diff: dict[str, Any] | None = None
