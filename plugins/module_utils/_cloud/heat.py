"""Heat: which stacks exist, and what they own."""

from __future__ import annotations

from collections.abc import Collection

from .._base.errors import CloudError
from .._base.parallel import each
from .._model.records import Json, Stack
from .service import Service, segment

# Heat lowers this to the deepest nesting that it allows.
_EVERY_LEVEL = 100


class Heat(Service):
    title = "Heat"
    catalog_type = "orchestration"

    def stacks(self) -> list[Stack] | None:
        """The project's stacks that are not deleted, failed and hidden ones too. None if the cloud has no Heat."""
        return each(self._stack, self._listed()) if self.available else None

    def stacks_of(self, project_ids: Collection[str]) -> list[Stack] | None:
        if not self.available:
            return None
        if not self._transport.login.is_admin:
            raise CloudError("Heat shows other projects' stacks only to an admin")
        listed = self.listing("/stacks", "stacks", {"show_hidden": "true"})
        return each(self._stack, [raw for raw in listed if raw["project"] in project_ids])

    def stack_names(self) -> list[str]:
        return sorted(raw["stack_name"] for raw in self._listed()) if self.available else []

    def _listed(self) -> list[Json]:
        return self.listing("/stacks", "stacks", {"show_hidden": "true", "tenant": self.project_id})

    def _stack(self, raw: Json) -> Stack:
        path = f"/stacks/{segment(raw['stack_name'])}/{segment(raw['id'])}/resources"
        resources = self.listing(path, "resources", {"nested_depth": _EVERY_LEVEL})
        return Stack(
            name=raw["stack_name"],
            project_id=raw.get("project") or self.project_id,
            resource_names=frozenset(resource["resource_name"] for resource in resources),
            resource_ids=frozenset(filter(None, (resource.get("physical_resource_id") for resource in resources))),
        )
