"""Octavia with amphorae: its trees, its lock, and the ports that it plugs. The tags `lab:...` work as on the lab."""

from collections.abc import Iterator
from ipaddress import ip_address

from tests.lab.api import Record, Records

from .http import Answer, Call, NotImitated, Refusal, only, page, route
from .neutron import find as find_in_neutron
from .neutron import revise
from .neutron_ports import make_ports, remove_port
from .store import Caller, Store, shown

SERVICE = Caller("0c" * 16, "lab-admin")
ROOT = "(?:/lbaas)?"
KIND_AT = {"loadbalancer": "load_balancer", "listener": "listener", "pool": "pool", "healthmonitor": "health_monitor"}
ANY_KIND = f"{ROOT}/({'|'.join(KIND_AT)})s"
KEYS = {kind: key for key, kind in KIND_AT.items()} | {"member": "member"}
COMMON: Record = {"name": "", "tags": [], "admin_state_up": True}
DEFAULTS: dict[str, Record] = {
    "load_balancer": {"description": "", "flavor_id": None, "availability_zone": None, "additional_vips": []},
    "listener": {
        "description": "",
        "allowed_cidrs": None,
        "connection_limit": -1,
        "default_pool_id": None,
        "default_tls_container_ref": None,
        "timeout_client_data": 50000,
        "timeout_member_data": 50000,
    },
    "pool": {"description": "", "lb_algorithm": None},
    "health_monitor": dict.fromkeys(("delay", "timeout", "max_retries", "url_path", "expected_codes"))
    | {"max_retries_down": 3},
    "member": {"weight": 1, "backup": False, "monitor_port": None, "monitor_address": None},
}
FIXED = {
    "load_balancer": ("vip_port_id", "vip_subnet_id", "vip_network_id", "vip_address", "provider"),
    "listener": ("protocol", "protocol_port"),
    "pool": ("protocol",),
    "health_monitor": ("type",),
    "member": ("address", "protocol_port", "subnet_id"),
}
SECONDS = {"create": 6, "update": 1, "delete": 2}


def parts(store: Store, balancer: Record) -> Iterator[tuple[str, Record]]:
    found = store.all("listener", "pool", "health_monitor", "member")
    return iter([(kind, part) for kind, part in found if part["_balancer"] == balancer["id"]])


def _view(store: Store, kind: str, record: Record) -> Record:
    def ids(other: str, **fields: object) -> Records:
        return [{"id": one["id"]} for one in store.where(other, **fields)]

    own, balancers = record["id"], [{"id": record["_balancer"]}]
    if kind == "load_balancer":
        return shown(record) | {"listeners": ids("listener", _balancer=own), "pools": ids("pool", _balancer=own)}
    if kind == "pool":
        monitor = next((one["id"] for one in ids("health_monitor", _pool=own)), None)
        links = {"listeners": ids("listener", default_pool_id=own), "members": ids("member", _pool=own)}
        return shown(record) | links | {"loadbalancers": balancers} | ({"healthmonitor_id": monitor} if monitor else {})
    of_kind: dict[str, Record] = {
        "listener": {"loadbalancers": balancers, "l7policies": []},
        "health_monitor": {"pools": [{"id": record.get("_pool")}]},
    }
    return shown(record) | of_kind.get(kind, {})


def _find(store: Store, call: Call, kind: str, identifier: str | None) -> Record:
    if not (record := store.get(kind, identifier)):
        raise Refusal(404, f"{kind} {identifier} not found.")
    if record["project_id"] != call.project_id and not call.caller.is_admin:
        raise Refusal(403, "Policy does not allow this request to be performed.")
    return record


def _unlocked(store: Store, record: Record) -> Record:
    balancer = store.tables["load_balancer"][record["_balancer"]]
    if balancer["provisioning_status"] != "ACTIVE":
        raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")
    return balancer


def _reserve(store: Store, call: Call, kind: str, wanted: int = 1) -> None:
    limit = store.limit(call.project_id, KEYS[kind], -1)
    if wanted and 0 <= limit < len(store.where(kind, project_id=call.project_id)) + wanted:
        raise Refusal(403, f"Quota has been met for resources: {kind}")


def _add(store: Store, project_id: str, kind: str, fields: Record, **links: object) -> Record:
    only(fields, {*COMMON, *DEFAULTS[kind], *FIXED[kind]})
    of_http = {"url_path": "/", "expected_codes": "200"} if fields.get("type") in {"HTTP", "HTTPS"} else {}
    state = {
        "provisioning_status": "PENDING_CREATE",
        "operating_status": "OFFLINE",
        "created_at": store.time,
        "updated_at": None,
    }
    blank = COMMON | DEFAULTS[kind] | dict.fromkeys(FIXED[kind]) | of_http
    return store.add(kind, blank | fields | state | links | {"project_id": project_id})


def _fails(store: Store, record: Record) -> bool:
    """Take the time that its tags ask for."""
    step = record["provisioning_status"].removeprefix("PENDING_").lower()
    knobs = dict(tag.partition("=")[::2] for tag in record["tags"])
    store.scheduler.suspend(float(knobs.get(f"lab:{step}_seconds") or 0))
    if (failures := knobs.get(f"lab:{step}_fail")) is None:
        return False
    record[f"_{step}"] = record.get(f"_{step}", 0) + 1
    return not failures or record[f"_{step}"] <= int(failures)


def _plug(store: Store, balancer: Record, name: str, subnet_id: str, **fields: object) -> None:
    place = {"network_id": store.tables["subnet"][subnet_id]["network_id"], "fixed_ips": [{"subnet_id": subnet_id}]}
    device = {
        "name": f"octavia-lb-{name}-{balancer['_amphora']}",
        "device_id": balancer["_amphora"],
        "device_owner": "compute:nova",
    }
    make_ports(store, Call(SERVICE, {}), [place | device | fields])[0]["status"] = "ACTIVE"


def _plug_members(store: Store, balancer: Record) -> None:
    subnets = (store.get("subnet", member["subnet_id"]) for member in store.where("member", _balancer=balancer["id"]))
    needed = {subnet["network_id"]: subnet["id"] for subnet in subnets if subnet}
    for port in store.where("port", device_id=balancer["_amphora"]):
        if not needed.pop(port["network_id"], None) and "-member-" in port["name"]:
            remove_port(store, port)
    for subnet_id in needed.values():
        _plug(store, balancer, "member", subnet_id)


def _heartbeat(store: Store, balancer: Record) -> None:
    store.work(1)
    for member in store.where("member", _balancer=balancer["id"]):
        is_watched = bool(store.where("health_monitor", _pool=member["_pool"]))
        is_down = is_watched and ("lab:down" in member["tags"] or f"lab:down={member['address']}" in balancer["tags"])
        health = (
            "ERROR" if is_down else "DRAINING" if not member["weight"] else "ONLINE" if is_watched else "NO_MONITOR"
        )
        member["operating_status"] = health if member["admin_state_up"] else "OFFLINE"


def _build(store: Store, balancer: Record) -> None:
    store.work(SECONDS["create"])
    port = store.get("port", balancer["vip_port_id"])
    if port:
        revise(store, port, security_groups=[store.new_id()] if port["port_security_enabled"] else [])
    if _fails(store, balancer) or not (port and port["port_security_enabled"]):
        if port and port["device_owner"] == "Octavia":
            remove_port(store, port)
        balancer["provisioning_status"] = "ERROR"
        return
    _plug(
        store,
        balancer,
        "vrrp",
        balancer["vip_subnet_id"],
        allowed_address_pairs=[{"ip_address": balancer["vip_address"]}],
    )
    for record in (balancer, *(part for _, part in parts(store, balancer))):
        record.update(provisioning_status="ACTIVE", operating_status="ONLINE")
    _plug_members(store, balancer)
    _heartbeat(store, balancer)


def _remove(store: Store, kind: str, record: Record) -> None:
    for other in ("member", "health_monitor"):
        for part in store.where(other, _pool=record["id"]):
            store.remove(other, part)
    for listener in store.where("listener", default_pool_id=record["id"]):
        listener["default_pool_id"] = None
    store.remove(kind, record)


def _change(store: Store, balancer: Record, kind: str, records: Records) -> None:
    store.work(SECONDS["update"])
    has_failed = sum(_fails(store, record) for record in records)
    for record in records:
        if record["provisioning_status"] == "PENDING_DELETE" and not has_failed:
            _remove(store, kind, record)
        record.update(provisioning_status="ERROR" if has_failed else "ACTIVE", updated_at=store.time)
    _plug_members(store, balancer)
    if kind != "load_balancer":
        balancer["provisioning_status"] = "ACTIVE"
    _heartbeat(store, balancer)


def _begin(store: Store, balancer: Record, kind: str, *records: Record) -> None:
    balancer["provisioning_status"] = "PENDING_UPDATE"
    store.later(_change, balancer, kind, records)


def _take_down(store: Store, balancer: Record) -> None:
    store.work(SECONDS["delete"])
    if _fails(store, balancer):
        balancer["provisioning_status"] = "ERROR"
        return
    for kind, part in parts(store, balancer):
        store.remove(kind, part)
    for port in store.where("port", device_id=balancer["_amphora"]):
        remove_port(store, port)
    for port in store.where("port", id=balancer["vip_port_id"]):
        remove_port(store, port) if port["device_owner"] == "Octavia" else revise(store, port, security_groups=[])
    store.remove("load_balancer", balancer)


def _vip(store: Store, call: Call, fields: Record, own_id: str) -> Record:
    if fields.get("vip_port_id"):
        port = find_in_neutron(store, call, "port", fields["vip_port_id"])
        if port["device_id"]:
            raise Refusal(400, f"Validation failure: Port {port['id']} is already used by device {port['device_id']}")
    else:
        near = (
            {"id": fields["vip_subnet_id"]} if "vip_subnet_id" in fields else {"network_id": fields["vip_network_id"]}
        )
        subnet = min(store.where("subnet", **near), key=lambda subnet: subnet["ip_version"])
        wanted = {"subnet_id": subnet["id"]} | (
            {"ip_address": fields["vip_address"]} if "vip_address" in fields else {}
        )
        device = {
            "name": f"octavia-lb-{own_id}",
            "device_id": f"lb-{own_id}",
            "device_owner": "Octavia",
            "admin_state_up": False,
        }
        [port] = make_ports(store, call, [{"network_id": subnet["network_id"], "fixed_ips": [wanted], **device}])
    fitting = [fixed for fixed in port["fixed_ips"] if fields.get("vip_subnet_id") in {None, fixed["subnet_id"]}]
    if len(fitting) != 1:
        raise Refusal(400, "Validation failure: VIP port's subnet could not be determined.")
    place = {"vip_subnet_id": fitting[0]["subnet_id"], "vip_address": fitting[0]["ip_address"]}
    return place | {"vip_port_id": port["id"], "vip_network_id": port["network_id"]}


def _refuse_a_taken_port(listeners: Records) -> None:
    if len({(one["protocol_port"], one["protocol"] == "UDP") for one in listeners}) < len(listeners):
        raise Refusal(409, "Another listener on this Load Balancer is already using that port")


@route("octavia", f"POST {ROOT}/loadbalancers")
def create_balancer(store: Store, call: Call) -> Answer:
    fields, own_id, project_id = dict(call.body["loadbalancer"]), store.new_id(), call.project_id
    listeners = fields.pop("listeners", [])
    if fields.setdefault("provider", "amphora") != "amphora":
        raise Refusal(400, f"Provider '{fields['provider']}' is not enabled.")
    _reserve(store, call, "load_balancer")
    # A refusal from here on leaves the port behind.
    fields |= _vip(store, call, fields, own_id)
    pools = [listener["default_pool"] for listener in listeners if "default_pool" in listener]
    for kind, wanted in (
        ("pool", len(pools)),
        ("listener", len(listeners)),
        ("health_monitor", sum("healthmonitor" in p for p in pools)),
    ):
        _reserve(store, call, kind, wanted)
    _refuse_a_taken_port(listeners)
    balancer = _add(store, project_id, "load_balancer", fields, id=own_id, _balancer=own_id, _amphora=store.new_id())
    for listener in map(dict, listeners):
        if pool := dict(listener.pop("default_pool", {})):
            monitor, members = pool.pop("healthmonitor", None), pool.pop("members", [])
            listener["default_pool_id"] = _add(store, project_id, "pool", pool, _balancer=own_id)["id"]
            for kind, part in (*(("member", member) for member in members), ("health_monitor", monitor)):
                if part:
                    _add(store, project_id, kind, part, _balancer=own_id, _pool=listener["default_pool_id"])
        _add(store, project_id, "listener", listener, _balancer=own_id)
    store.later(_build, balancer)
    return 201, {"loadbalancer": _view(store, "load_balancer", balancer)}


@route("octavia", f"POST {ROOT}/(listener|pool|healthmonitor)s")
def create_part(store: Store, call: Call, key: str) -> Answer:
    kind, fields = KIND_AT[key], dict(call.body[key])
    parents = {other: fields.pop(f"{KEYS[other]}_id", None) for other in ("load_balancer", "listener", "pool")}
    found = {other: _find(store, call, other, identifier) for other, identifier in parents.items() if identifier}
    balancer = _unlocked(store, next(iter(found.values())))
    if kind == "listener":
        _refuse_a_taken_port([fields, *store.where("listener", _balancer=balancer["id"])])
    elif found.get("listener", {}).get("default_pool_id") or store.where("health_monitor", _pool=parents["pool"]):
        raise Refusal(409, f"It already has a {kind}.")
    _reserve(store, call, kind)
    record = _add(store, balancer["project_id"], kind, fields, _balancer=balancer["id"], _pool=parents["pool"])
    found.get("listener", {})["default_pool_id"] = record["id"]
    _begin(store, balancer, kind, record)
    return 201, {key: _view(store, kind, record)}


@route("octavia", f"GET {ANY_KIND}")
def listing(store: Store, call: Call, key: str) -> Answer:
    only(call.query, {"project_id", "vip_network_id", "name", "limit", "marker"})
    filters = {name: values[0] for name, values in call.query.items() if name not in {"limit", "marker"}}
    records = store.where(KIND_AT[key], **filters | ({} if call.caller.is_admin else {"project_id": call.project_id}))
    return page(call, f"{key}s", records, lambda record: _view(store, KIND_AT[key], record))


@route("octavia", f"GET {ANY_KIND}/*")
@route("octavia", f"GET {ROOT}/pools/[^/]+/(member)s/*")
def show(store: Store, call: Call, key: str, identifier: str) -> Answer:
    kind = KIND_AT.get(key, key)
    return 200, {key: _view(store, kind, _find(store, call, kind, identifier))}


@route("octavia", f"PUT {ANY_KIND}/*")
@route("octavia", f"PUT {ROOT}/pools/[^/]+/(member)s/*")
def update(store: Store, call: Call, key: str, identifier: str) -> Answer:
    kind, fields = KIND_AT.get(key, key), call.body[key]
    if fields.keys() & set(FIXED[kind]):
        raise Refusal(400, "Unknown attribute for argument")
    only(fields, {*COMMON, *DEFAULTS[kind]})
    balancer = _unlocked(store, record := _find(store, call, kind, identifier))
    record.update(fields, provisioning_status="PENDING_UPDATE")
    if record.get("allowed_cidrs") == []:
        record["allowed_cidrs"] = None
    _begin(store, balancer, kind, record)
    return 200, {key: _view(store, kind, record)}


@route("octavia", f"DELETE {ANY_KIND}/*")
@route("octavia", f"DELETE {ROOT}/pools/[^/]+/(member)s/*")
def delete(store: Store, call: Call, key: str, identifier: str) -> Answer:
    kind = KIND_AT.get(key, key)
    record = _find(store, call, kind, identifier)
    if kind != "load_balancer":
        _begin(store, _unlocked(store, record), kind, record)
    elif any(parts(store, record)) and call.query.get("cascade") != ["true"]:
        raise Refusal(400, f"Validation failure: Cannot delete Load Balancer {identifier} - it has children")
    elif record["provisioning_status"].startswith("PENDING_"):
        raise Refusal(409, f"Invalid state {record['provisioning_status']} of loadbalancer resource {identifier}")
    else:
        store.later(_take_down, record)
    record["provisioning_status"] = "PENDING_DELETE"
    return 204, None


@route("octavia", f"GET {ROOT}/pools/*/members")
def members(store: Store, call: Call, pool_id: str) -> Answer:
    only(call.query, {"limit", "marker"})
    return page(call, "members", store.where("member", _pool=_find(store, call, "pool", pool_id)["id"]), shown)


def _put_members(store: Store, call: Call, pool_id: str, bodies: Records, *, may_exist: bool) -> Records:
    pool = _find(store, call, "pool", pool_id)
    balancer, records = _unlocked(store, pool), []
    present = {(member["address"], member["protocol_port"]): member for member in store.where("member", _pool=pool_id)}
    olds = [present.get((str(ip_address(fields["address"])), fields["protocol_port"])) for fields in bodies]
    if any(olds) and not may_exist:
        raise Refusal(409, "Another member on this pool is already using that ip on that protocol_port")
    _reserve(store, call, "member", olds.count(None))
    for old, fields in zip(olds, bodies, strict=True):
        if old:
            old.update(DEFAULTS["member"] | {"admin_state_up": True} | fields, provisioning_status="PENDING_UPDATE")
        records.append(
            old or _add(store, pool["project_id"], "member", fields, _balancer=balancer["id"], _pool=pool_id)
        )
    _begin(store, balancer, "member", *records)
    return records


@route("octavia", f"POST {ROOT}/pools/*/members")
def create_member(store: Store, call: Call, pool_id: str) -> Answer:
    return 201, {"member": shown(_put_members(store, call, pool_id, [call.body["member"]], may_exist=False)[0])}


@route("octavia", f"PUT {ROOT}/pools/*/members")
def update_members(store: Store, call: Call, pool_id: str) -> Answer:
    if call.query.get("additive_only") != ["true"]:
        raise NotImitated("a batch that deletes the members that it leaves out")
    _put_members(store, call, pool_id, call.body["members"], may_exist=True)
    return 202, None


@route("octavia", f"GET {ROOT}/(providers|flavors|availabilityzones)")
def offered(_store: Store, _call: Call, key: str) -> Answer:
    return 200, {key.replace("zones", "_zones"): [{"name": "amphora"}] if key == "providers" else []}


@route("octavia", f"GET {ROOT}/quotas/*(/default|)")
def quotas(store: Store, _call: Call, project_id: str, default: str) -> Answer:
    limits = {kind: None if default else store.quotas.get((project_id, key)) for kind, key in KEYS.items()}
    return 200, {"quota": limits if any(limit is not None for limit in limits.values()) else dict.fromkeys(KEYS, -1)}


@route("octavia", f"PUT {ROOT}/quotas/*")
def set_quotas(store: Store, call: Call, project_id: str) -> Answer:
    store.quotas |= {(project_id, name): limit for name, limit in call.body["quota"].items()}
    return 202, call.body
