"""How server groups are planned, listed and deleted."""

from __future__ import annotations

from collections.abc import Sequence

from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reasons
from ..._model.blocker import Blocker
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.questions import NOVA_VERSION
from ..._planning.uneditable import EDITS_NONE, UneditableKind, find_or_create
from ..server.record import Server
from .options import MANAGED_SERVER_GROUPS
from .record import NOVA_GROUP_RULES, ServerGroup, ServerGroupSpec, server_group_name


class ServerGroups(UneditableKind[ServerGroup]):
    record = ServerGroup
    option = MANAGED_SERVER_GROUPS

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[ServerGroup]:
        return cloud.nova.server_groups()

    def blockers(self, resources: Sequence[ServerGroup], reasons: Reasons, state: CloudState) -> Blockers:
        """Nova would delete it all the same."""
        for group in resources:
            if members := tuple(Server(id=key) for key in group.members if key not in state.leaving):
                yield group.id, Blocker("in_use", f"has the member {members[0]}", members)

    def create(self, cloud: Cloud, body: Json) -> ServerGroup:
        return cloud.nova.create_server_group(body)

    def delete(self, cloud: Cloud, resource: ServerGroup) -> None:
        cloud.nova.delete(f"/os-server-groups/{resource.id}")

    def plan_entry(self, plan: Draft, spec: ServerGroupSpec) -> None:
        if "max_server_per_host" in spec.settings and plan.catalog.facts[NOVA_VERSION] < NOVA_GROUP_RULES:
            plan.complain(
                "managed_server_groups", f"max_server_per_host needs Nova's microversion 2.{NOVA_GROUP_RULES}"
            )
        body = {"name": server_group_name(plan.mark, spec.name), **spec.settings}
        group = find_or_create(plan, ServerGroup, spec.name, body, dict(spec.settings))
        for key, value in spec.settings.items():
            if group and group.settings.get(key) != value:
                plan.report_drift(f"server group {spec.name}: {key}", value, group.settings.get(key), why=EDITS_NONE)

    def describe(self, resource: ServerGroup, state: CloudState) -> Json:
        return {"policy": resource.settings.get("policy"), "members": sorted(resource.members)}
