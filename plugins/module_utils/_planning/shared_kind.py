"""What a kind adds to `Kind` if a deployment shares it, under an option of its own."""

from __future__ import annotations

from typing import Any

from .._engine.kind import Kind
from .._model.naming import managed_ref
from .._model.resource import Json, R
from .._model.state import CloudState
from .._schema.common import SharedOption
from .draft import Draft
from .request import Request


class SharedKind(Kind[R]):
    """It is listed only for a task that needs it, and goes only by prune or by its own run's rollback."""

    optional = True
    # Results list them under its name too. None for a kind that is declared within another's entries.
    option: SharedOption | None = None

    def entries(self, request: Request) -> tuple[Any, ...] | None:
        """The specs that its option has parsed, or None if that is left out."""
        return request.shared.get(self.option.name) if self.option else None

    def is_needed(self, request: Request) -> bool:
        return self.entries(request) is not None

    def plan(self, plan: Draft, request: Request) -> None:
        """Add the steps for its entries, and put what prune takes in the plan's surplus."""

    def declared_protection(self, request: Request) -> dict[str, bool | None]:
        """By symbol, what each entry says of `protect`."""
        return {managed_ref(self.record, spec.name): spec.protect for spec in self.entries(request) or ()}

    def describe(self, resource: R, state: CloudState) -> Json:
        """What results say of one, beside its name and ID."""
        return {}
