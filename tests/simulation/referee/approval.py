"""Promise 8: a run that was given a plan does nothing that the plan does not hold."""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from tests.lab.api import Record, Records
from tests.simulation.cloud import Store
from tests.support.messages import Request
from tests.support.modules import ModuleResult

from .marks import KINDS, is_claim, label, mark_on
from .outcomes import NOTICE


def _is_a_claim(write: Request, before: Record) -> bool:
    """The manifest and the notice of rollback are how runs claim a server."""
    if not write.path.startswith("/servers/") or not write.body:
        return False
    if metadata := write.body.get("metadata"):
        return all("manifest" in key or before["metadata"].get(key) == value for key, value in metadata.items())
    description = write.body.get("server", {}).get("description", "other") or ""
    return description.removeprefix(NOTICE) == (before["description"] or "").removeprefix(NOTICE)


def _copies_a_safeguard(write: Request, before: Record, instances: set[str]) -> bool:
    """Of an instance that the plan changes: its server's protection or lease, on something else that it has."""
    if write.path.startswith("/servers/") or mark_on(before).partition("shop/")[2] not in instances:
        return False
    keys = (write.body or {}).get("metadata") or [write.path.rpartition("/")[2]]
    if write.path.endswith("/tags"):
        keys = set(write.body["tags"]) ^ set(before["tags"])
    return {unquote(key) for key in keys} <= {"portkeeper:protect", "portkeeper:expires"}


def _subject(write: Request) -> str:
    """The ID of what an edit is about. An attachment is about what it attaches."""
    parts, body = write.path.split("/"), write.body or {}
    if rules := body.get("security_group_rules"):
        return str(rules[0]["security_group_id"])
    if write.path.endswith("_router_interface"):
        return str(body.get("port_id"))
    attachment = body.get("interfaceAttachment", {}).get("port_id") or body.get("volumeAttachment", {}).get("volumeId")
    return str(attachment or parts[4 if len(parts) > 4 else 2 if len(parts) > 2 else 0])


def unapproved(store: Store, before: dict[str, Record], result: ModuleResult, approved: Records) -> Iterator[str]:
    """What the run has made and taken back again is its own business."""
    writes = [write for write in result.writes if (write.cloud_status or 500) < 300]
    entries = [entry for entry in store.ledger if entry.cause in writes]
    creations = Counter(
        (item["instance"] or "", item["kind"].replace("router_interface", "port"))
        for item in approved
        if item["action"] == "create"
    )
    deletions = {item["id"] for item in approved if item["action"] == "delete"}
    named = {item["id"] for item in approved}
    instances = {item["instance"] for item in approved if item["instance"]}
    asked_for = " ".join(write.path for write in writes)
    old_rules = {rule for key in before.keys() - named for rule in before[key].get("rules", ())}
    for action, kind, record, _ in entries:
        if action == "create" and kind in KINDS and store.get(kind, record["id"]):
            creations[key := (mark_on(record).partition("shop/")[2], kind)] -= 1
            if creations[key] < 0 and not is_claim(record):
                yield f"promise 8: made {label(kind, record)}, which the plan does not hold"
        elif (
            action == "delete"
            and not is_claim(record)
            and record["id"] in asked_for
            and record["id"] in old_rules | before.keys() - deletions
        ):
            yield f"promise 8: deleted {label(kind, record)}, which the plan does not hold"
    for write in writes:
        subject = _subject(write)
        is_edit = write.method != "DELETE" or write.path.count("/") > 2
        # Serving a volume to a server that the plan makes is part of making that server.
        is_implied = b"portkeeper:served" in write.content
        if not is_edit or is_implied or subject not in before.keys() - named:
            continue
        if not (_is_a_claim(write, before[subject]) or _copies_a_safeguard(write, before[subject], instances)):
            yield f"promise 8: {write.method} {write.path} on {label('resource', before[subject])} is not in the plan"
