"""The end of a batch: the cleanup, and what each host and later jobs are told."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._options.connection import CONNECTION_OPTIONS
from ...module_utils._report.plan_text import cleanup_text
from .host import Json
from .journal import Journal
from .modules import Modules
from .roster import Roster


def clean_up(journal: Journal, roster: Roster, modules: Modules) -> None:
    for sweep in journal.sweeps:
        host = roster[sweep["hosts"][0]]
        connection = {k: v for k, v in host.settings(CONNECTION_OPTIONS).items() if k in CONNECTION_OPTIONS}
        result = modules.cleanup(connection | sweep["options"], host.environment())
        journal.texts.append(cleanup_text(result, predicted=False))
        journal.orphans += result.get("deleted", ())
        if result.get("failed"):
            cause = f"The cleanup failed: {result.get('msg')}"
            # The first failure is the one that a host, or its rescue: section, gets.
            if any("msg" in journal.outcomes.get(name, {"msg": ""}) for name in sweep["hosts"]):
                journal.texts.append(cause)
            else:
                journal.fail([name for name in sweep["hosts"] if name in roster.batch] or roster.batch, cause)


def reports(journal: Journal, hosts: Sequence[str], *, check_mode: bool) -> dict[str, Json]:
    """By host, what the role's last tasks need. A cause that hosts share is told once."""
    told: dict[str, str] = {}
    found: dict[str, Json] = {}
    for host in (host for host in hosts if host in journal.outcomes):
        outcome, wishes = dict(journal.outcomes[host]), journal.wishes.get(host)
        instance, cause = outcome.pop("instance", None), outcome.get("msg")
        report = found.setdefault(host, {"result": outcome | {"failed": bool(cause)}})
        # A role's `when: portkeeper is undefined` must not come to skip the task that fails the host.
        if instance and not cause:
            report["instance"] = instance
        if cause in told:
            report["error"] = f"for the same cause as {told[cause]}"
        elif cause:
            told[cause], report["error"] = host, cause
            # In a failed task's JSON, several lines are hard to read.
            if "\n" in cause:
                journal.texts.append(cause)
                report["error"] = "for the causes that are listed above"
        elif wishes and instance and instance["id"]:
            choice = wishes["address"] or "access_ip"
            if address := instance.get(choice):
                report["address"] = address
            if wishes["wait"] and not check_mode and (address or choice == "none"):
                report["wait"] = wishes["wait"]
    return found


def stats(journal: Journal) -> Json:
    """Of all batches so far, under the names that the list form's roles use."""
    instances = {host: outcome["instance"] for host, outcome in journal.outcomes.items() if "instance" in outcome}
    shared, has_failed = journal.shared.values(), any("msg" in outcome for outcome in journal.outcomes.values())
    values = {
        "deployment": ",".join(dict.fromkeys(part["deployment"] for part in shared)),
        "instances": list(instances.values()),
        "addresses": {host: instance["access_ip"] for host, instance in instances.items() if instance["id"]},
        "managed_ports": [port for part in shared for port in part["managed_ports"]],
        "security_groups": [group for part in shared for group in part["security_groups"]],
        "actions": journal.actions,
        "orphans": journal.orphans,
        "plan": {} if has_failed else journal.plan,
    }
    return {f"portkeeper_result_{name}": value for name, value in values.items()}
