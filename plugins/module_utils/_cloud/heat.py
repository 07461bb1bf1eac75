"""Heat: which stacks exist, and what they own, which is not ours to adopt or delete."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from .._base.errors import CloudError, tolerating
from .._base.frozen import Frozen
from .._base.parallel import each
from .._model.connection import Project
from .._model.resource import Json
from .service import Service, segment
from .transport import Transport

# Heat lowers this to the deepest nesting that it allows.
_EVERY_LEVEL = 100


class Stack(Frozen, kw_only=True):
    """A stack with all that is nested in it."""

    name: str
    resource_names: frozenset[str] = frozenset()
    resource_ids: frozenset[str] = frozenset()


def stacks_by_resource(stacks: Iterable[Stack]) -> dict[str, str]:
    """The name of the stack that has each ID. Heat's ID of a link, such as a router's interface, has both ends'."""
    return {key: stack.name for stack in stacks for owned in stack.resource_ids for key in re.split("[:=]", owned)}


class Heat(Service):
    title = "Heat"
    catalog_type = "orchestration"

    def __init__(self, transport: Transport, other: Project | None = None) -> None:
        super().__init__(transport, other)
        # A stack at rest is read again only once its ID, status or time of update differs.
        self._at_rest: dict[tuple[str, str, str | None], Stack] = {}

    def stacks(self) -> list[Stack] | None:
        """The project's stacks that are not deleted, failed and hidden ones too. None if the cloud has no Heat."""
        return self.described(self._listed()) if self.available else None

    def stacks_if_allowed(self) -> list[Stack] | None:
        """None if policy keeps Heat from this user, as it does on some clouds."""
        with tolerating(403):
            return self.stacks() or []
        return None

    def of_every_project(self) -> dict[str, list[Json]] | None:
        """By project, what `described` takes."""
        if not self.available:
            return None
        if not self._transport.login.is_heats_admin:
            raise CloudError("Heat shows other projects' stacks only to an admin")
        by_project = defaultdict(list)
        for raw in self.listing("/stacks", "stacks", {"show_hidden": "true"}):
            by_project[raw["project"]].append(raw)
        return by_project

    def described(self, listed: Iterable[Json]) -> list[Stack]:
        return each(self._stack, listed)

    def _listed(self) -> list[Json]:
        return self.listing("/stacks", "stacks", {"show_hidden": "true", "tenant": self.project_id})

    def _stack(self, raw: Json) -> Stack:
        state = raw["id"], raw["stack_status"], raw.get("updated_time")
        if state in self._at_rest:
            return self._at_rest[state]
        path = f"/stacks/{segment(raw['stack_name'])}/{segment(raw['id'])}/resources"
        resources = self.listing(path, "resources", {"nested_depth": _EVERY_LEVEL})
        stack = Stack(
            name=raw["stack_name"],
            resource_names=frozenset(resource["resource_name"] for resource in resources),
            resource_ids=frozenset(filter(None, (resource.get("physical_resource_id") for resource in resources))),
        )
        if not raw["stack_status"].endswith("IN_PROGRESS"):
            self._at_rest[state] = stack
        return stack
