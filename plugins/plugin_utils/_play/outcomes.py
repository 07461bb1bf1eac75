"""What a call's result means for each of its hosts, and for the cleanup that follows."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .calls import TEARDOWN, Call
from .host import Json
from .journal import Journal

# Twice as long as instance_with_ports allows another run between making its ports and requesting their server.
_RIVAL_AGE = "1m"


def enter(journal: Journal, call: Call, hosts: Sequence[str], result: Json) -> None:
    instances = {instance["name"]: instance for instance in result.get("instances", ())}
    names = {entry["name"] for entry in call.entries.values()}
    for host in hosts:
        outcome = journal.outcomes.setdefault(host, {"changed": False})
        if instance := instances.get(call.entries[host]["name"]):
            outcome["changed"] |= instance["changed"]
            outcome["instance"] = instance | {"changed": outcome["changed"]}
            outcome |= {"msg": instance["error"]} if "error" in instance else {}
    if result.get("failed") and _fails_all(call, result):
        journal.fail(list(hosts), result.get("msg") or "the module failed")
    actions = [] if result.get("refused") else result.get("actions", [])
    # What is shared or pruned has no host, and must not pass for no change.
    journal.outcomes[hosts[0]]["changed"] |= any(action["instance"] not in names for action in actions)
    journal.actions += actions
    shared = journal.shared.setdefault(min(call.entries), {"deployment": call.deployment, "security_groups": []})
    others = [group for group in shared["security_groups"] if group["instance"] not in {None, *instances}]
    shared["security_groups"] = [*others, *result.get("security_groups", ())]
    shared["managed_ports"] = result.get("managed_ports", [])


def _fails_all(call: Call, result: Json) -> bool:
    if result.get("refused") or str(call.options.get("on_failure")).strip().lower() == "rollback_all":
        return True
    if not any("error" in instance for instance in result.get("instances", ())):
        return True
    # The message has an error of the deployment's as a line that names no instance.
    return any(not re.match(r"instances? |and \d+ more", line) for line in re.findall(r"(?m)^- (.*)", result["msg"]))


def sweep_after(call: Call, hosts: Sequence[str], result: Json, *, pruned: bool = False) -> Json:
    """The cleanup's options, as the list form's roles set them, with the hosts that it is for."""
    failed = bool(result.get("failed"))
    options: Json = {
        "deployment": call.deployment,
        "min_age": _RIVAL_AGE,
        "wait_for_age": failed,
        # Its own, since `timeout` may be what has just run out.
        "timeout": call.options.get("rollback_timeout", "5m"),
    }
    if call.options.get("expired"):
        options["instances"] = [instance["name"] for instance in result.get("instances", ())]
    elif not pruned or call.options.get("prune_except"):
        options["instances"] = call.names(hosts)
    if "approved_plan" in call.options:
        options["approved"] = result.get("may_delete", [])
    if failed and call.role != TEARDOWN:
        # A failed provision releases no address that was there before.
        options["exclude"] = result.get("spared", [{"kind": "floating_ip"}])
    elif failed and "instances" in result and not call.options.get("expired"):
        # What a removal left half done need not age.
        options["min_age"] = 0
    return {"hosts": list(hosts), "options": options}
