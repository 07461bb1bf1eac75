"""Plans what lies beneath a deployment's ports and servers, and lets the catalog answer for it."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from .._model.facts import NOVA_GROUP_RULES, NOVA_VERSION
from .._model.infrastructure import KeyPair, Network, ServerGroup, key_comment, key_pair_name, server_group_name
from .._model.operations import Create
from .._model.plan import Change
from .._model.records import Json, noun_of
from .._model.spec import KeyPairSpec, PortSpec, Request, ServerGroupSpec, managed_ref
from .draft import Draft
from .networks import plan_networks
from .routers import plan_routers

F = TypeVar("F", KeyPair, ServerGroup)

_EDITS_NONE = "Nova edits none; declare it under a new name"


def plan_infrastructure(plan: Draft, request: Request) -> None:
    if not request.infrastructure:
        return
    plan_networks(plan, request)
    plan_routers(plan, request)
    for pair in request.managed_key_pairs or ():
        _plan_key_pair(plan, pair)
    for group in request.managed_server_groups or ():
        _plan_server_group(plan, group)
    if request.prunes_shared:
        plan.surplus += plan.unclaimed(KeyPair) if request.managed_key_pairs is not None else []
        plan.surplus += plan.unclaimed(ServerGroup) if request.managed_server_groups is not None else []


def bound(plan: Draft, port: PortSpec) -> PortSpec:
    """With the IDs of those of its network and subnets that have been made since its names were resolved."""
    if not any(isinstance(resource, Network) for resource in (*plan.existing.values(), *plan.surplus)):
        return port
    fixed_ips = port.fixed_ips and tuple(replace(f, subnet=f.subnet and plan.id_of(f.subnet)) for f in port.fixed_ips)
    for going in plan.surplus:
        if going.id in {port.network, *(fixed.subnet for fixed in fixed_ips or ())}:
            plan.complain("prune", f"it would take {going}, on which a port is declared")
    subports = port.subports and tuple(bound(plan, subport) for subport in port.subports)
    return replace(port, network=port.network and plan.id_of(port.network), fixed_ips=fixed_ips, subports=subports)


def _plan_key_pair(plan: Draft, spec: KeyPairSpec) -> None:
    project_id = plan.catalog.facts.project_id
    name = key_pair_name(plan.mark, spec.name, project_id)
    body = {"name": name, "public_key": f"{spec.public_key} {key_comment(plan.mark, spec.name, project_id)}"}
    for other in plan.observation.called(KeyPair, name):
        if other.mark != plan.mark:
            plan.complain("managed_key_pairs", f"a key pair {name} that is not ours exists")
    if any(step.subject == f"key pair {name}" for step in plan.steps):
        plan.complain("managed_key_pairs", f"two would both be {name} in the cloud")
    pair = _plan_fixed(plan, KeyPair, spec.name, body, {})
    if pair and pair.public_key != spec.public_key:
        keys = (f"...{key[-12:]}" for key in (spec.public_key, pair.public_key))
        plan.report_drift(f"key pair {spec.name}: public_key", next(keys), next(keys), why=_EDITS_NONE)


def _plan_server_group(plan: Draft, spec: ServerGroupSpec) -> None:
    if "max_server_per_host" in spec.settings and plan.catalog.facts[NOVA_VERSION] < NOVA_GROUP_RULES:
        plan.complain("managed_server_groups", f"max_server_per_host needs Nova's microversion 2.{NOVA_GROUP_RULES}")
    body = {"name": server_group_name(plan.mark, spec.name), **spec.settings}
    group = _plan_fixed(plan, ServerGroup, spec.name, body, dict(spec.settings))
    for key, value in spec.settings.items():
        if group and group.settings.get(key) != value:
            plan.report_drift(f"server group {spec.name}: {key}", value, group.settings.get(key), why=_EDITS_NONE)


def _plan_fixed(plan: Draft, kind: type[F], name: str, body: Json, shown: Json) -> F | None:
    ref, cloud_name = managed_ref(kind, name), body["name"]
    plan.refuse_emoji(deployment=cloud_name)
    twins = [one for one in plan.marked(kind) if one.name == cloud_name]
    found, others = plan.settle(twins, lambda twin: getattr(twin, "members", ()))
    plan.surplus += [other for other in others if not getattr(other, "members", ())]
    if found:
        plan.existing[ref] = found
    else:
        plan.needs[f"{kind.kind}s"] += 1
        plan.add(
            f"{noun_of(kind.kind)} {cloud_name}", Create(kind, ref, body), Change.creation(kind, cloud_name, shown)
        )
    plan.catalog.provide(found or kind(id=ref, name=cloud_name), name)
    return found
