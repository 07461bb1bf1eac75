"""Designate: zones, and their record sets."""

from dataclasses import replace
from fnmatch import fnmatchcase

from tests.lab.api import Record

from .http import Answer, Call, Refusal, only, page, route
from .store import Store, shown

LIMITS = {"zones": 10, "zone_recordsets": 500, "zone_records": 500, "recordset_records": 20}
DESCRIPTION_LENGTH = 160


def _new(store: Store, call: Call, **fields: object) -> Record:
    times = {"created_at": store.time, "updated_at": None, "status": "PENDING", "action": "CREATE"}
    return {"project_id": call.project_id, "description": None, "ttl": None, **times, **fields}


def _find(store: Store, call: Call, kind: str, identifier: str) -> Record:
    record = store.get(kind, identifier)
    if not record or not call.owning("project_id").items() <= record.items():
        raise Refusal(404, f"Could not find {kind}", f"{kind.replace('_', '')}_not_found")
    return record


def _publish(store: Store, zone: Record) -> None:
    def done(store: Store) -> None:
        store.work(1)
        for record in (zone, *store.where("record_set", zone_id=zone["id"])):
            record.update(status="ACTIVE", action="NONE")

    zone["status"] = "PENDING"
    store.later(done)


def _listing(store: Store, call: Call, kind: str, **fields: object) -> Answer:
    only(call.query, {"description", "name", "type", "limit", "marker"})
    pattern = call.query.get("description", [None])[0]
    exact = {name: call.query[name][0] for name in ("name", "type") if name in call.query}
    records = store.where(kind, **call.owning("project_id"), **exact, **fields)
    records = [r for r in records if pattern is None or (r["description"] and fnmatchcase(r["description"], pattern))]
    key, [limit] = f"{kind.replace('_', '')}s", call.query.get("limit", ["20"])
    _, body = page(replace(call, query=call.query | {"limit": [limit.replace("max", "1000")]}), key, records, shown)
    assert body
    return 200, {key: body[key], "links": {link["rel"]: link["href"] for link in body.get(f"{key}_links", ())}}


@route("designate", "POST /zones")
def create_zone(store: Store, call: Call) -> Answer:
    only(call.body, {"name", "email", "description"})
    zone = store.add("zone", _new(store, call, type="PRIMARY", **call.body))
    for kind in ("SOA", "NS"):
        place = {"zone_id": zone["id"], "zone_name": zone["name"], "name": zone["name"]}
        store.add("record_set", _new(store, call, **place, type=kind, records=["ns.lab.test."]))
    _publish(store, zone)
    return 202, zone


@route("designate", "GET /zones")
def zones(store: Store, call: Call) -> Answer:
    return _listing(store, call, "zone")


@route("designate", "GET /zones/*")
def show_zone(store: Store, call: Call, zone_id: str) -> Answer:
    return 200, _find(store, call, "zone", zone_id)


@route("designate", "GET /recordsets")
def record_sets(store: Store, call: Call) -> Answer:
    return _listing(store, call, "record_set")


@route("designate", "GET /zones/*/recordsets")
def record_sets_of_zone(store: Store, call: Call, zone_id: str) -> Answer:
    return _listing(store, call, "record_set", zone_id=_find(store, call, "zone", zone_id)["id"])


def _check(fields: Record) -> None:
    only(fields, {"name", "type", "records", "ttl", "description"})
    if len(fields.get("description") or "") > DESCRIPTION_LENGTH:
        raise Refusal(400, "Provided object is not valid. The description is too long.", "invalid_object")


@route("designate", "POST /zones/*/recordsets")
def create(store: Store, call: Call, zone_id: str) -> Answer:
    zone, fields = _find(store, call, "zone", zone_id), call.body
    _check(fields)
    present = store.where("record_set", zone_id=zone_id)
    types = {record["type"] for record in present if record["name"] == fields["name"]}
    if len(present) >= store.limit(call.project_id, "zone_recordsets", LIMITS["zone_recordsets"]):
        raise Refusal(413, "Quota exceeded for zone_recordsets.", "over_quota")
    if not f".{fields['name']}".endswith(f".{zone['name']}") or (
        "CNAME" in {*types, fields["type"]} and types - {fields["type"]}
    ):
        raise Refusal(400, "It is outside its zone, or beside a CNAME", "invalid_recordset_location")
    if fields["type"] in types:
        raise Refusal(409, "Duplicate RecordSet", "duplicate_recordset")
    _publish(store, zone)
    return 202, store.add("record_set", _new(store, call, zone_id=zone_id, zone_name=zone["name"], **fields))


@route("designate", "GET /zones/[^/]+/recordsets/*")
def show(store: Store, call: Call, record_id: str) -> Answer:
    return 200, _find(store, call, "record_set", record_id)


@route("designate", "PUT /zones/*/recordsets/*")
def update(store: Store, call: Call, zone_id: str, record_id: str) -> Answer:
    _check(call.body)
    record = _find(store, call, "record_set", record_id)
    record.update(call.body, status="PENDING", action="UPDATE", updated_at=store.time)
    _publish(store, store.tables["zone"][zone_id])
    return 202, record


@route("designate", "DELETE /zones/*/recordsets/*")
def delete(store: Store, call: Call, zone_id: str, record_id: str) -> Answer:
    store.remove("record_set", record := _find(store, call, "record_set", record_id))
    _publish(store, store.tables["zone"][zone_id])
    return 202, record


@route("designate", "GET /quotas/*")
def quotas(store: Store, _call: Call, project_id: str) -> Answer:
    return 200, {name: store.limit(project_id, name, default) for name, default in LIMITS.items()}


@route("designate", "PATCH /quotas/*")
def set_quotas(store: Store, call: Call, project_id: str) -> Answer:
    store.quotas |= {(project_id, name): limit for name, limit in call.body.items()}
    return quotas(store, call, project_id)
