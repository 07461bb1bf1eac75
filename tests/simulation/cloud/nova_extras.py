"""Nova's key pairs and server groups."""

from tests.lab.api import Record

from .http import Answer, Call, Refusal, page, route
from .store import Store, shown


@route("nova", "POST /os-keypairs")
def create_key_pair(store: Store, call: Call) -> Answer:
    fields = call.body["keypair"]
    if store.where("keypair", name=fields["name"], _owner=call.project_id):
        raise Refusal(409, f"Key pair '{fields['name']}' already exists.")
    pair = {"public_key": "ssh-rsa AAAA Generated-by-Nova", **fields, "_owner": call.project_id}
    return 201, {"keypair": shown(store.add("keypair", pair))}


@route("nova", "GET /os-keypairs")
def key_pairs(store: Store, call: Call) -> Answer:
    pairs = store.where("keypair", _owner=call.project_id)
    return 200, {"keypairs": [{"keypair": {key: pair[key] for key in ("name", "public_key")}} for pair in pairs]}


@route("nova", "POST /os-server-groups")
def create_group(store: Store, call: Call) -> Answer:
    group = store.add("server_group", {"rules": {}, **call.body["server_group"], "_owner": call.project_id})
    return 200, {"server_group": _with_members(store, group)}


def _with_members(store: Store, group: Record) -> Record:
    members = (s["id"] for s in store.where("server", _group=group["id"]) if s["status"] != "SOFT_DELETED")
    return shown(group) | {"members": list(members)}


@route("nova", "GET /os-server-groups")
def server_groups(store: Store, call: Call) -> Answer:
    groups = store.where("server_group", _owner=call.project_id)[int(call.query.get("offset", ["0"])[0]) :]
    return page(call, "server_groups", groups, lambda group: _with_members(store, group))


@route("nova", "DELETE /os-(keypair|server-group)s/*")
def delete(store: Store, call: Call, path: str, key: str) -> Answer:
    kind = path.replace("-", "_")
    for record in store.where(kind, _owner=call.project_id, **{"name" if kind == "keypair" else "id": key}):
        store.remove(kind, record)
        return 204, None
    raise Refusal(404, f"{key} could not be found.")
