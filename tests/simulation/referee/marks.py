"""Reads the marks of docs/development/formats.md off the cloud's records."""

import json
from itertools import count, takewhile

from tests.lab.api import Record, Records
from tests.simulation.cloud import Store

KINDS = ("server", "port", "floating_ip", "trunk", "security_group", "network", "subnet", "router", "volume")
SHARED = "portkeeper/1 shop"
# These move by themselves, or follow from other fields.
UNTOLD = {"updated", "updated_at", "revision_number", "status", "dns_name", "OS-EXT-STS:task_state"}


def mark(instance: str) -> str:
    return f"{SHARED}/{instance}"


def mark_on(record: Record) -> str:
    return str((record["metadata"].get("portkeeper:mark") if "metadata" in record else record["description"]) or "")


def is_ours(record: Record) -> bool:
    return mark_on(record).partition("shop/")[0] == "portkeeper/1 " or mark_on(record) == SHARED


def marked(store: Store, owner: str, *kinds: str) -> Records:
    """Without the copies of the mark that were made by hand."""
    found = (record for _, record in store.all(*kinds or KINDS) if mark_on(record) == owner)
    return [record for record in found if record["id"] not in store.made_by_hand]


def manifest(server: Record) -> Record:
    keys = takewhile(server["metadata"].__contains__, (f"portkeeper:manifest.{number}" for number in count()))
    text = "".join(server["metadata"][key] for key in keys)
    return dict(json.JSONDecoder().raw_decode(text)[0]) if text else {}


def is_claim(record: Record) -> bool:
    return "mac_address" in record and not record["fixed_ips"] and record["name"].endswith(("-claim", "-replacement"))


def is_kept(record: Record) -> bool:
    return "size" in record and record["metadata"].get("portkeeper:keep") != "false"


def has_run(server: Record) -> bool:
    return bool(server["OS-SRV-USG:launched_at"])


def is_alive(server: Record) -> bool:
    return has_run(server) and server["status"] not in {"SOFT_DELETED", "DELETED"}


def label(kind: str, record: Record) -> str:
    return f"{kind} {record.get('name') or record.get('floating_ip_address') or ''} ({record['id']})"


def picture(store: Store) -> dict[str, Record]:
    """What a user would call a change, by ID. A rule counts as part of its group."""
    records = {
        record["id"]: {key: value for key, value in record.items() if key not in UNTOLD and key[0] != "_"}
        for _, record in store.all(*KINDS)
    }
    for record in records.values():
        for unordered in record.keys() & {"allowed_address_pairs", "sub_ports"}:
            record[unordered] = sorted(record[unordered], key=lambda item: sorted(item.items()))
        if metadata := record.get("metadata"):
            record["metadata"] = {key: value for key, value in metadata.items() if "manifest" not in key}
    for _, rule in store.all("security_group_rule"):
        records[rule["security_group_id"]].setdefault("rules", []).append(rule["id"])
    return records
