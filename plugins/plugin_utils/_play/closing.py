"""The end of a batch: the cleanup, and what each host and later jobs are told."""

from __future__ import annotations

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


def reports(journal: Journal, *, check_mode: bool) -> Json:
    """What the role's last tasks need: each host's facts, its error or else "" for a change, and how long it waits."""
    hosts, news, waits = [], {}, {}
    told: dict[str, str] = {}
    for name in (name for name in journal.enrolled if name in journal.outcomes):
        outcome, wishes = dict(journal.outcomes[name]), journal.wishes.get(name)
        instance, cause = outcome.pop("instance", None), outcome.get("msg")
        facts = {"name": name, "result": outcome | {"failed": bool(cause)}}
        hosts.append(facts)
        if cause:
            news[name] = _error(journal, cause, told.setdefault(cause, name), name)
            continue
        news |= {name: ""} if outcome["changed"] else {}
        facts |= {"instance": instance} if instance else {}
        if wishes and instance and instance["id"]:
            address = instance.get(wishes["address"] or "access_ip")
            facts |= {"address": address} if address else {}
            if wishes["wait"] and not check_mode and (address or wishes["address"] == "none"):
                waits[name] = wishes["wait"]
    return {"hosts": hosts, "news": news, "waits": waits}


def _error(journal: Journal, cause: str, first: str, host: str) -> str:
    """A cause is told once."""
    if host != first:
        return f"for the same cause as {first}"
    if "\n" not in cause:
        return cause
    # In a failed task's JSON, several lines are hard to read.
    journal.texts.append(cause)
    return "for the causes that are listed above"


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
