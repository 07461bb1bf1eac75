"""Made-up results of a cleanup, as the reports get them."""

import uuid
from collections import Counter
from datetime import UTC, datetime

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports.document import document

HOSTILE = "</script><img src=x><!-- {{ 6 * 7 }} $data \"q\" \\n\nline 'ü'"
NOW = datetime(2026, 1, 2, 3, 17, tzinfo=UTC)


def item(project, name, reason="server_gone", kind="port", **fields):
    return {
        "kind": kind,
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{project}/{name}")),
        "name": name,
        "project": project,
        "project_id": uuid.uuid5(uuid.NAMESPACE_OID, project).hex,
        "description": "",
        "tags": [],
        "reason": reason,
        "detail": "It names a server which no longer exists.",
        "age": 9 * 86400,
        "made_by": None,
        **fields,
    }


def review(deleted=(), kept=(), idle=(), *, noticed=(), unreadable=(), states=None, options=None, check_mode=True):
    """Projects are ranked in the order in which they appear."""
    lists = {"deleted": [*deleted], "noticed": [*noticed], "kept": [*kept], "idle": [*idle], "errors": []}
    projects = {}
    entries = [(key, one) for key in lists for one in lists[key]] + [("", item(name, "")) for name in unreadable]
    for key, one in entries:
        if (name := one["project"]) not in projects:
            projects[name] = dict.fromkeys((*lists, "public_addresses", "idle_gigabytes"), 0) | {
                "id": one["project_id"],
                "name": name,
                "state": (states or {}).get(name, "enabled"),
                "error": None if key else "listing ports failed: 403",
                "quota": Counter(),
            }
        project = projects[name]
        if key:
            project[key] += 1
            project["idle_gigabytes"] += one.get("size", 0)
        if key == "deleted":
            project["quota"][f"{one['kind']}s"] += 1
            project["public_addresses"] += one["kind"] == "floating_ip"
    summary = {key: len(listed) for key, listed in lists.items()} | {
        "refused": False,
        "deleted_by_kind": Counter(one["kind"] for one in lists["deleted"]),
        "kept_by_reason": Counter(one["reason"] for one in lists["kept"]),
    }
    cloud = {"name": "prod", "region": "RegionOne", "keystone": "keystone.example.org"}
    result = {**lists, "summary": summary, "projects": [*projects.values()], "cloud": cloud}
    return document(result, options or {"all_projects": True}, [], NOW, check_mode=check_mode)
