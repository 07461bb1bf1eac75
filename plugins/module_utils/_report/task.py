"""The result of instance_with_ports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from .._base.errors import Problems, bulleted
from .._kinds.port.record import Port
from .._kinds.registry import shared_kinds
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import Server
from .._model.connection import Place
from .._model.marks import Mark
from .._model.naming import managed_ref
from .._model.plan import Plan
from .._model.resource import Json
from .._model.result import Report, RunResult
from .._model.state import CloudState
from .._planning.draft import Draft
from .._planning.request import Request
from .instances import Describer, Result, published_results, security_group, shared_results
from .plan_text import REVEALED, plan_text
from .saved_plan import saved_plan

_SECRET_KEY = re.compile(r"(?i)pass|secret|token|key|cred|auth|pw|cert|url|dsn")


def task_report(
    request: Request, run_result: RunResult, place: Place, names: Sequence[str], *, predicted: bool
) -> Report:
    refused = run_result.is_refused
    describer = Describer(run_result.state, run_result.names)
    plans = {name: p for name, p in run_result.predicted.items() if isinstance(p, Draft) and not refused}
    failures = Problems()
    for owner, errors in run_result.errors.items():
        failures.add(owner, *errors)
    instances = []
    for name in names:
        plan = plans.get(name)
        result = describer.planned_instance(plan) if plan else describer.instance(request.mark.of(name))
        result |= {
            "changed": bool(run_result.changes.get(name)) and not refused,
            "drift": run_result.drift.get(name, []),
        }
        if name in run_result.unknown and not result["id"]:
            result |= {"status": "UNKNOWN", "id": run_result.unknown[name]}
        cause = run_result.refusals.of(name) or failures.of(name)
        instances.append(result | ({"error": cause} if cause else {}))
    message = (run_result.refusals if refused else failures).messages()
    saved = saved_plan(request, run_result, place, names)
    addresses = {} if predicted else {item["name"]: item["access_ip"] for item in instances if item["access_ip"]}
    mood = "Refused" if refused else "Plan" if predicted else "Failed" if message else "Done"
    declared = {key: spec.name for spec in request.managed_groups or () for key in (spec.cloud_name, spec.id) if key}
    values: Json = {
        "instances": instances,
        **({"instance": instances[0]} if request.single and len(instances) == 1 else {}),
        "managed_ports": _managed_ports(request, describer, plans.get(None)),
        "security_groups": [
            group | {"name": declared.get(group["cloud_name"]) or declared.get(group["id"], group["name"])}
            for name in (None, *names)
            for group in _groups(request.mark.of(name), describer, plans.get(name))
        ],
        **shared_results(run_result.state, [request.mark], plans[None].changes if None in plans else ()),
        **published_results(run_result.state, [request.mark.of(name) for name in (None, *names)]),
        "actions": _brief(saved["actions"]),
        "deletions": run_result.deletions,
        "undeclared": list(run_result.undeclared),
        "refused": refused,
        "plan": saved,
    }
    values["shared"] = _by_name(request, values)
    addresses |= {} if predicted else {"": _shared_addresses(values["shared"])}
    values["plan_text"] = plan_text(saved, mood, addresses)
    revealed = _with_metadata(saved, request, run_result.first_state)
    has_changes = any(run_result.changes.values())
    return Report(
        values,
        changed=has_changes and not refused,
        error=bulleted(message) if message else None,
        warnings=[] if refused else run_result.warnings.messages(),
        diff={"prepared": plan_text(revealed, mood, addresses) if revealed else values["plan_text"]}
        if has_changes
        else None,
    )


def _shared_addresses(shared: Json) -> str:
    named = (item for by_name in shared.values() for item in by_name.items())
    return ", ".join(f"{name} {one['floating_ip']}" for name, one in named if one.get("floating_ip"))


def _with_metadata(saved: Json, request: Request, first: CloudState) -> Json | None:
    """The plan with the values of the metadata that it sets, if it sets any. A saved plan has only fingerprints."""
    if not any("metadata" in action.get("after", ()) for action in saved["actions"]):
        return None
    declared = {spec.name: spec.metadata or {} for spec in request.instances or ()}

    def revealed(action: Json) -> Json:
        old, new = first.get(Server, action.get("id")), declared.get(action.get("instance", ""), {})
        keys = (key for key in action.get("after", {}).get("metadata", ()) if not _SECRET_KEY.search(key))
        return {key: (old.metadata.get(key), new[key]) for key in keys if old and key in new}

    return saved | {"actions": [action | {REVEALED: revealed(action)} for action in saved["actions"]]}


def _managed_ports(request: Request, describer: Describer, plan: Draft | None) -> list[Result]:
    """The declared ones first, in their order."""
    declared = [spec for spec in request.managed_ports or () if not spec.part_of]
    by_id = {spec.id: spec.name for spec in declared}
    found = {by_id.get(port["id"], port["name"]): port for port in describer.managed_ports(request.mark)}
    if plan:
        for spec in declared:
            found[spec.name] = describer.planned_port(plan, replace(spec, ref=managed_ref(Port, spec.name)))
    return [found.pop(spec.name) for spec in declared if spec.name in found] + list(found.values())


def _by_name(request: Request, values: Json) -> Json:
    """What has addresses among the shared results, by the names in the declaration. It corrects their own `name`."""
    whole, prefix = request.whole or request, request.mark.group_name("")
    declared: dict[str, Sequence[Any] | None] = {"managed_ports": whole.managed_ports}
    declared |= {
        kind.option.name: kind.entries(whole) for kind in shared_kinds() if kind.option and kind.record.editable
    }
    shared: Json = {option: {} for option in declared}
    for option, specs in declared.items():
        names = {key: spec.name for spec in specs or () for key in (spec.id, getattr(spec, "cloud_name", None)) if key}
        for one in values[option]:
            name = names.get(one["id"]) or names.get(one.get("cloud_name"))
            if "cloud_name" in one:
                name = name or one["cloud_name"].removeprefix(prefix)
                one.update({"name": name} if "name" in one else {})
            shared[option][name or one.get("name") or one["id"]] = one
    return shared


def _groups(mark: Mark, describer: Describer, plan: Plan | None) -> list[Result]:
    new = (
        c for c in (plan.changes if plan else ()) if c.kind == SecurityGroup.kind and c.action in {"create", "adopt"}
    )
    return [*describer.security_groups([mark]), *(security_group(mark, change.name, change.id) for change in new)]


def _brief(actions: Iterable[Json]) -> list[Result]:
    """One entry for each thing done to a resource. Finishing what the task made is part of making it."""
    return [
        {"instance": None, "id": None} | {key: value for key, value in action.items() if key not in {"before", "after"}}
        for action in actions
        if "id" in action or action["action"] != "update"
    ]
