"""What the module calls mean for each host, and the end of a batch: its cleanups, and what later jobs are told."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ....module_utils._options.connection import CONNECTION_OPTIONS
from ....module_utils._report.plan_text import cleanup_text
from ..._ansible import Json
from ..driver import RoleDriver, stats
from .calls import ModuleCall
from .play_hosts import PlayHosts
from .state import PlayState


def close_batch(driver: RoleDriver) -> Json:
    """Clean up, and return the outcome for the role's last tasks and for later jobs."""
    state = PlayState.of(driver.task)
    _clean_up(driver, state)
    outcome = _by_host(state, check_mode=driver.task.check_mode)
    if driver.task.play.ends_the_run:
        outcome["hosts"] = [host for host in outcome["hosts"] if host["name"] in outcome["waits"]]
    # The causes of failures come before the hosts' lines, and otherwise the plan comes last.
    speakers = state.entered[:1] if any(outcome["errors"].values()) else state.entered[-1:]
    outcome |= {"texts": state.texts, "speakers": speakers}
    if state.entered:
        state.entered, state.texts, state.cleanups, state.others = [], [], [], []
        state.save()
    if speakers and not (outcome["waits"] or any(outcome["errors"].values())):
        # The last host passes them on. Until then they would swell the process that Ansible forks for each host.
        return outcome | {"state_file": state.path}
    return outcome | _stats(state)


def stats_from(state_file: str) -> Json:
    return _stats(PlayState.read(Path(state_file)))


def _clean_up(driver: RoleDriver, state: PlayState) -> None:
    play_hosts = PlayHosts(driver.task)
    for cleanup in state.cleanups:
        host = play_hosts[cleanup["hosts"][0]]
        connection = {k: v for k, v in host.settings(CONNECTION_OPTIONS).items() if k in CONNECTION_OPTIONS}
        result = driver.clean_up(connection | cleanup["options"], host.cloud_environment(), cleanup.get("done"))
        state.texts.append(cleanup_text(result, predicted=False))
        state.orphans += result.get("deleted", ())
        if result.get("failed"):
            cause = f"The cleanup failed: {result.get('msg')}"
            # The first failure is the one that a host, or its rescue: section, gets.
            if any("msg" in state.outcomes.get(name, {"msg": ""}) for name in cleanup["hosts"]):
                state.texts.append(cause)
            else:
                state.fail([name for name in cleanup["hosts"] if name in play_hosts.batch] or play_hosts.batch, cause)


def _by_host(state: PlayState, *, check_mode: bool) -> Json:
    """Return each host's facts, its error or else "" for a change, and how long it is waited for."""
    errors, waits = {}, {}
    # A host that declares no instance gets what is shared too, if the play has only one deployment.
    only = {"shared": next(iter(state.shared.values()))["by_name"]} if len(state.shared) == 1 else {}
    hosts = [*state.others, *({"name": name, **only} for name in state.entered if only and name not in state.outcomes)]
    blamed = (name for name in reversed(state.blamed) if name in state.entered and name in state.outcomes)
    first_hosts = {state.outcomes[name].get("msg", ""): name for name in blamed}
    for name in (name for name in state.entered if name in state.outcomes):
        outcome, access = dict(state.outcomes[name]), state.access.get(name)
        instance, cause = outcome.pop("instance", None), outcome.get("msg")
        shared = {"shared": state.shared[key]["by_name"]} if (key := outcome.pop("call", None)) else only
        facts = {"name": name, "result": outcome | {"failed": bool(cause)}, **shared}
        hosts.append(facts)
        if cause:
            errors[name] = _error(state, cause, first_hosts.setdefault(cause, name), name)
            continue
        errors |= {name: ""} if outcome["changed"] else {}
        facts |= {"instance": instance} if instance else {}
        if access and instance and instance["id"]:
            address = instance.get(access["address"] or "access_ip")
            facts |= {"address": address} if address else {}
            if access["wait"] and not check_mode and (address or access["address"] == "none"):
                waits[name] = access["wait"]
    return {"hosts": hosts, "errors": errors, "waits": waits}


def _error(state: PlayState, cause: str, first: str, host: str) -> str:
    """Word a host's error so that a cause is printed only for the first host that has it."""
    if host != first:
        return f"for the same cause as {first}"
    if "\n" not in cause:
        return cause
    # In a failed task's JSON, several lines are hard to read.
    state.texts.append(cause)
    return "for the causes that are listed above"


def _stats(state: PlayState) -> Json:
    """Return what later jobs are told, of all batches so far, under the names that the list form uses."""
    instances = {host: outcome["instance"] for host, outcome in state.outcomes.items() if "instance" in outcome}
    shared, has_failed = state.shared.values(), any("msg" in outcome for outcome in state.outcomes.values())
    values = {
        "deployment": ",".join(dict.fromkeys(part["deployment"] for part in shared)),
        "instances": list(instances.values()),
        "addresses": {host: instance["access_ip"] for host, instance in instances.items() if instance["id"]},
        "managed_ports": [port for part in shared for port in part["managed_ports"]],
        "security_groups": [group for part in shared for group in part["security_groups"]],
        "actions": state.actions,
        "orphans": state.orphans,
        "plan": {} if has_failed else state.plan,
    }
    return stats(**values)


def record_result(state: PlayState, call: ModuleCall, hosts: Sequence[str], result: Json) -> None:
    instances = {instance["name"]: instance for instance in result.get("instances", ())}
    names = {entry["name"] for entry in call.entries.values()}
    for host in hosts:
        outcome = state.outcomes.setdefault(host, {"changed": False})
        outcome["call"] = min(call.entries)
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
    shared["managed_ports"], shared["by_name"] = result.get("managed_ports", []), result.get("shared", {})


def _fails_all(call: ModuleCall, result: Json) -> bool:
    if result.get("refused") or str(call.options.get("on_failure")).strip().lower() == "rollback_all":
        return True
    if not any("error" in instance for instance in result.get("instances", ())):
        return True
    # The message has an error of the deployment's as a line that names no instance.
    return any(not re.match(r"instances? |and \d+ more", line) for line in re.findall(r"(?m)^- (.*)", result["msg"]))
