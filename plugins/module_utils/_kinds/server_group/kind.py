"""How server groups are declared, planned, listed and deleted."""

from __future__ import annotations

from collections.abc import Sequence

from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reasons
from ..._model.deletion import Blocker
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.questions import NOVA_VERSION
from ..._planning.shared_kind import EDITS_NONE, UneditableKind, find_or_create
from ..._schema.common import PLAIN_NAME, SharedOption, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section
from ..._schema.values import choice, integer
from ..server.record import Server
from .record import NOVA_GROUP_RULES, ServerGroup, ServerGroupSpec, server_group_name

_POLICY = choice("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
_OPTIONS = declare(
    PLAIN_NAME,
    Option(
        "policy",
        _POLICY.after(lambda value: str(value).replace("_", "-")),
        "Another policy under the same name is drift.",
        required=True,
    ),
    Option("max_server_per_host", integer(1, 10_000), "For V(anti-affinity), how many members a host may have."),
)


def _server_group(options: Options, parsed: Parsed) -> ServerGroupSpec:
    if "max_server_per_host" in parsed and parsed.get("policy") != "anti-affinity":
        options.complain("max_server_per_host", "needs policy: anti-affinity")
    return ServerGroupSpec(parsed.pop("name"), settings=parsed)


MANAGED_SERVER_GROUPS = SharedOption(
    "managed_server_groups",
    shared_list(Section(_OPTIONS, _server_group, shorthand="name")),
    """Server groups for O(server_group). One goes only when it is empty, by O(prune) or by the rollback of the run that
    made it.""",
    noun="server group",
    returns=("policy", "members"),
    since="1.1.0",
)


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
