"""What holds for every kind in Neutron: who sees it, filters, revisions, tags and quotas."""

from collections.abc import Callable
from typing import Any

from tests.lab.api import KINDS, Record

from .http import Answer, Call, NotImitated, Refusal, only, page, route
from .store import Store, shown

EXTENSIONS = (
    *("allowed-address-pairs", "binding", "dns-integration", "external-net", "fip-port-details", "port-security"),
    *("port-security-groups-filtering", "qos", "quota_details", "quotas", "rbac-policies", "rbac-security-groups"),
    *("revision-if-match", "router", "security-group", "security-groups-default-rules", "standard-attr-description"),
    *("standard-attr-revisions", "standard-attr-tag", "standard-attr-timestamp", "trunk"),
    *("tag-ports-during-bulk-creation", "dns-domain-ports", "extra_dhcp_opt", "stateful-security-group"),
    *("extraroute", "net-mtu-writable", "address-group", "security-groups-remote-address-group"),
)
KIND_AT = {kind.path[1:]: name for name, kind in KINDS.items() if kind.service == "neutron"}
ANY_KIND = f"/({'|'.join(KIND_AT)})"
QUOTAS = {name.replace("floating_ip", "floatingip"): name for name in ("port", "floating_ip", "trunk")} | {
    name: name for name in ("security_group", "security_group_rule", "network", "subnet", "router")
}
# For the kinds that show more than their own record.
VIEWS: dict[str, Callable[[Store, Record], Record]] = {}


def view(store: Store, kind: str, record: Record) -> Record:
    return VIEWS[kind](store, record) if kind in VIEWS else shown(record)


def reply(store: Store, kind: str, record: Record, status: int = 200) -> Answer:
    return status, {str(KINDS[kind].one): view(store, kind, record)}


def new(store: Store, project_id: str, **fields: object) -> Record:
    times = {"created_at": store.time, "updated_at": store.time, "revision_number": 1}
    return {"project_id": project_id, "tenant_id": project_id, "description": "", "tags": [], **times, **fields}


def revise(store: Store, record: Record, **fields: object) -> None:
    record.update(fields, updated_at=store.time, revision_number=record["revision_number"] + 1)


def is_visible(store: Store, call: Call, kind: str, record: Record) -> bool:
    if call.caller.is_admin or record.get("project_id", call.project_id) == call.project_id:
        return True
    if kind == "port":
        return bool(store.tables["network"][record["network_id"]]["project_id"] == call.project_id)
    if kind == "subnet":
        record = store.tables["network"][record["network_id"]]
    return bool(record.get("shared") or record.get("router:external"))


def find(store: Store, call: Call, kind: str, identifier: str) -> Record:
    record = store.get(kind, identifier)
    if not record or not is_visible(store, call, kind, record):
        noun = kind.title().replace("_", "").replace("Ip", "IP")
        raise Refusal(404, f"{noun} {identifier} could not be found.", f"{noun}NotFound")
    return record


def target(store: Store, call: Call, kind: str, identifier: str) -> Record:
    """What a PUT or DELETE is for."""
    record = find(store, call, kind, identifier)
    if call.if_match and call.if_match != f"revision_number={record['revision_number']}":
        message = f"Constrained to {call.if_match}, but current revision is {record['revision_number']}"
        raise Refusal(412, message, "RevisionNumberConstraintFailed")
    return record


def forbid(rule: str) -> Refusal:
    return Refusal(403, f"rule:{rule} is disallowed by policy", "PolicyNotAuthorized")


def _quota(store: Store, project_id: str, name: str) -> Record:
    limit = store.limit(project_id, name, -1 if name == "trunk" else 100_000)
    return {"limit": limit, "used": len(store.where(QUOTAS[name], project_id=project_id)), "reserved": 0}


def reserve(store: Store, call: Call, name: str, wanted: int = 1) -> None:
    quota = _quota(store, call.project_id, name)
    if 0 <= quota["limit"] < quota["used"] + wanted:
        raise Refusal(409, f"Quota exceeded for resources: ['{name}'].", "OverQuota")


def _matches(name: str, actual: Any, wanted: list[str]) -> bool:
    if name == "fixed_ips":
        return any(f"{key}={value}" in wanted for fixed in actual for key, value in fixed.items())
    if name == "security_groups":
        return any(group in wanted for group in actual)
    if isinstance(actual, (list, dict)):
        raise NotImitated(f"the filter {name}")
    return str(actual).lower() in map(str.lower, wanted) if isinstance(actual, bool) else actual in wanted


@route("neutron", f"GET {ANY_KIND}")
def listing(store: Store, call: Call, path: str) -> Answer:
    kind, fields = KIND_AT[path], call.query.get("fields")
    records = list(store.tables[kind].values())
    for name, wanted in call.query.items():
        if records and name not in {"fields", "limit", "marker"}:
            only([name], records[0])
            records = [record for record in records if _matches(name, record[name], wanted)]

    def narrowed(record: Record) -> Record:
        whole = view(store, kind, record)
        return {name: whole[name] for name in fields if name in whole} if fields else whole

    visible = sorted((r for r in records if is_visible(store, call, kind, r)), key=lambda record: record["id"])
    return page(call, KINDS[kind].many, visible, narrowed, lost_marker=404)


@route("neutron", f"GET {ANY_KIND}/*")
def show(store: Store, call: Call, path: str, identifier: str) -> Answer:
    return reply(store, KIND_AT[path], find(store, call, KIND_AT[path], identifier))


@route("neutron", f"GET {ANY_KIND}/*/tags")
def tags(store: Store, call: Call, path: str, identifier: str) -> Answer:
    return 200, {"tags": find(store, call, KIND_AT[path], identifier)["tags"]}


@route("neutron", f"PUT {ANY_KIND}/*/tags")
def replace_tags(store: Store, call: Call, path: str, identifier: str) -> Answer:
    revise(store, find(store, call, KIND_AT[path], identifier), tags=sorted(call.body["tags"]))
    return tags(store, call, path, identifier)


@route("neutron", f"PUT {ANY_KIND}/*/tags/*")
def add_tag(store: Store, call: Call, path: str, identifier: str, tag: str) -> Answer:
    record = find(store, call, KIND_AT[path], identifier)
    revise(store, record, tags=sorted({*record["tags"], tag}))
    return 201, None


@route("neutron", f"DELETE {ANY_KIND}/*/tags/*")
def remove_tag(store: Store, call: Call, path: str, identifier: str, tag: str) -> Answer:
    record = find(store, call, KIND_AT[path], identifier)
    if tag not in record["tags"]:
        raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
    revise(store, record, tags=[other for other in record["tags"] if other != tag])
    return 204, None


@route("neutron", "PUT /(trunks|security-groups)/*")
def relabel(store: Store, call: Call, path: str, identifier: str) -> Answer:
    kind = KIND_AT[path]
    only(call.body[kind], {"name", "description", "stateful"})
    if "stateful" in call.body[kind] and any(identifier in port["security_groups"] for _, port in store.all("port")):
        raise Refusal(409, f"Security Group {identifier} in use.", "SecurityGroupInUse")
    revise(store, record := target(store, call, kind, identifier), **call.body[kind])
    return reply(store, kind, record)


@route("neutron", "GET /extensions")
def extensions(_store: Store, _call: Call) -> Answer:
    return 200, {"extensions": [{"alias": alias} for alias in EXTENSIONS]}


@route("neutron", "GET /quotas/*/details")
def quotas(store: Store, call: Call, project_id: str) -> Answer:
    if call.caller.user == "lab-no-quotas":
        raise forbid("get_quota")
    return 200, {"quota": {name: _quota(store, project_id, name) for name in QUOTAS}}


@route("neutron", "PUT /quotas/*")
def set_quotas(store: Store, call: Call, project_id: str) -> Answer:
    store.quotas |= {(project_id, name): limit for name, limit in call.body["quota"].items()}
    return 200, call.body
