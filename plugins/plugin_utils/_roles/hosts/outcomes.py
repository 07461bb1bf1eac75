"""Records what the result of a module call means for each of its hosts."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._ansible import Json
from .calls import ModuleCall
from .state import PlayState


def record_result(state: PlayState, call: ModuleCall, hosts: Sequence[str], result: Json) -> None:
    instances = {instance["name"]: instance for instance in result.get("instances", ())}
    names = {entry["name"] for entry in call.entries.values()}
    for host in hosts:
        outcome = state.outcomes.setdefault(host, {"changed": False})
        if instance := instances.get(call.entries[host]["name"]):
            outcome["changed"] |= instance["changed"]
            outcome["instance"] = instance | {"changed": outcome["changed"]}
            outcome |= {"msg": instance["error"]} if "error" in instance else {}
    if result.get("failed") and _fails_all(call, result):
        state.fail(list(hosts), result.get("msg") or "the module failed")
    actions = [] if result.get("refused") else result.get("actions", [])
    # What is shared or pruned has no host, and must not pass for no change.
    state.outcomes[hosts[0]]["changed"] |= any(action["instance"] not in names for action in actions)
    state.actions += actions
    shared = state.shared.setdefault(min(call.entries), {"deployment": call.deployment, "security_groups": []})
    others = [group for group in shared["security_groups"] if group["instance"] not in {None, *instances}]
    shared["security_groups"] = [*others, *result.get("security_groups", ())]
    shared["managed_ports"] = result.get("managed_ports", [])


def _fails_all(call: ModuleCall, result: Json) -> bool:
    if result.get("refused") or str(call.options.get("on_failure")).strip().lower() == "rollback_all":
        return True
    if not any("error" in instance for instance in result.get("instances", ())):
        return True
    # The message has an error of the deployment's as a line that names no instance.
    return any(not re.match(r"instances? |and \d+ more", line) for line in re.findall(r"(?m)^- (.*)", result["msg"]))
