"""Nova's API."""

import re
from collections.abc import Callable, Collection

from tests.lab.api import Record
from tests.lab.inside.names import SOFT_DELETE_PREFIX

from . import cinder
from . import nova_compute as compute
from .http import Answer, Call, NotImitated, Refusal, only, page, route
from .nova_compute import LAUNCHED, TASK, VOLUMES, change
from .store import Store, shown

EDITABLE = {"ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF"}
PLUGGABLE = {"ACTIVE", "PAUSED", "SHUTOFF", "SHELVED_OFFLOADED"}
# The statuses from which each action starts, its task, and where it leads.
TRANSITIONS = {
    "os-stop": ({"ACTIVE", "ERROR"}, "powering-off", "SHUTOFF"),
    "os-start": ({"SHUTOFF"}, "powering-on", "ACTIVE"),
    "suspend": ({"ACTIVE"}, "suspending", "SUSPENDED"),
    "resume": ({"SUSPENDED"}, "resuming", "ACTIVE"),
    "shelve": (EDITABLE, "shelving", "SHELVED_OFFLOADED"),
    "unshelve": ({"SHELVED_OFFLOADED"}, "unshelving", "ACTIVE"),
    "pause": ({"ACTIVE"}, "pausing", "PAUSED"),
    "unpause": ({"PAUSED"}, "unpausing", "ACTIVE"),
    "restore": ({"SOFT_DELETED"}, "restoring", "ACTIVE"),
}
# Those that nova_actions.py adds.
ACTIONS: dict[str, Callable[[Store, Call, Record, Record], Answer]] = {}
BOOT_FIELDS = {
    *("name", "flavorRef", "imageRef", "networks", "block_device_mapping_v2", "metadata", "tags", "description"),
    *("user_data", "key_name", "config_drive", "availability_zone"),
}


def find(store: Store, call: Call, server_id: str) -> Record:
    server = store.get("server", server_id)
    if not server or not (call.caller.is_admin or server["tenant_id"] == call.project_id):
        raise Refusal(404, f"Instance {server_id} could not be found.")
    return server


def _unlocked(store: Store, call: Call, server_id: str) -> Record:
    server = find(store, call, server_id)
    if server["locked"] and not call.caller.is_admin:
        raise Refusal(409, f"Instance {server_id} is locked")
    return server


def require(server: Record, statuses: Collection[str], *, idle: bool = False) -> Record:
    if server["status"] not in statuses or not server[LAUNCHED] or (idle and server[TASK]):
        state = f"task_state {server[TASK]}" if idle and server[TASK] else f"vm_state {server['status'].lower()}"
        raise Refusal(409, f"Cannot change instance {server['id']} while it is in {state}")
    return server


def embedded(flavor: Record) -> Record:
    return {"original_name": flavor["name"], **{key: flavor[key] for key in ("vcpus", "ram", "disk", "extra_specs")}}


def _usage(store: Store, project_id: str) -> dict[str, int]:
    flavors = [s["flavor"] for s in store.where("server", tenant_id=project_id) if s["status"] != "SOFT_DELETED"]
    return {"instances": len(flavors), "cores": sum(f["vcpus"] for f in flavors), "ram": sum(f["ram"] for f in flavors)}


def _limit(store: Store, call: Call, name: str) -> int:
    return store.limit(call.project_id, name, {"ram": 102_400_000, "metadata_items": 128}.get(name, 100_000))


def _check_metadata(store: Store, call: Call, metadata: Record) -> Record:
    if any(len(value) > 255 for value in metadata.values()):
        raise Refusal(400, "Invalid input for field/attribute metadata: a value is too long")
    if 0 <= _limit(store, call, "metadata_items") < len(metadata):
        raise Refusal(403, "Maximum number of metadata items exceeds the quota")
    return metadata


def _free_port(store: Store, port_id: str, missing: int) -> Record:
    if not (port := store.get("port", port_id)):
        raise Refusal(missing, f"Port id {port_id} could not be found.")
    if port["device_id"]:
        raise Refusal(409, f"Port {port_id} is still in use.")
    if not port["fixed_ips"]:
        raise Refusal(400, f"Port {port_id} requires a FixedIP in order to be used.")
    return port


def _free_volume(store: Store, volume_id: str, missing: int) -> Record:
    if not (volume := store.get("volume", volume_id)):
        raise Refusal(missing, f"Volume {volume_id} could not be found.")
    if volume["status"] != "available":
        raise Refusal(400, f"Invalid volume: volume {volume_id} status must be available, not {volume['status']}")
    return volume


def _reserve(store: Store, server: Record, volume: Record, fields: Record) -> None:
    volume["_server"] = server["id"]
    volume["_device"] = "/dev/sd" + chr(ord("a") + (0 if volume["id"] in server["_root"] else 1 + len(server[VOLUMES])))
    cinder.set_state(store, volume, "reserved")
    attached = {"id": volume["id"], "delete_on_termination": fields.get("delete_on_termination", False)}
    server[VOLUMES] = [*server[VOLUMES], attached]


def _check_boot(store: Store, call: Call, fields: Record) -> Record:
    """Return the flavor."""
    only(fields, BOOT_FIELDS)
    if not (flavor := store.get("flavor", fields["flavorRef"])):
        raise Refusal(400, f"Flavor {fields['flavorRef']} could not be found.")
    if fields["imageRef"] and not store.get("image", fields["imageRef"]):
        raise Refusal(400, f"Image {fields['imageRef']} could not be found.")
    devices = fields.get("block_device_mapping_v2", ())
    if (devices or not fields["imageRef"]) and not any(device.get("boot_index") == 0 for device in devices):
        raise Refusal(400, "Block Device Mapping is Invalid: Boot sequence is not valid.")
    if fields["imageRef"] and not flavor["disk"] and not call.caller.is_admin:
        raise Refusal(403, "Only volume-backed servers are allowed for flavors with zero disk.")
    group = call.body.get("os:scheduler_hints", {}).get("group")
    if group and 0 <= _limit(store, call, "server_group_members") <= len(store.where("server", _group=group)):
        raise Refusal(403, "Quota exceeded, too many servers in group")
    for network in fields["networks"]:
        if "port" in network:
            _free_port(store, network["port"], 400)
    needs = {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]}
    for name, used in _usage(store, call.project_id).items():
        if 0 <= _limit(store, call, name) < used + needs[name]:
            raise Refusal(403, f"Quota exceeded for {name}: Requested {needs[name]}, but already used {used}")
    return flavor


@route("nova", "POST /servers")
def create(store: Store, call: Call) -> Answer:
    fields = call.body["server"]
    flavor = _check_boot(store, call, fields)
    devices = [d for d in fields.get("block_device_mapping_v2", ()) if d["destination_type"] == "volume"]
    only((device["source_type"] for device in devices), {"volume"})
    volumes = [_free_volume(store, device["uuid"], 400) for device in devices]
    server = {
        **{name: fields.get(name) for name in ("name", "description", "key_name")},
        "tenant_id": call.project_id,
        "metadata": _check_metadata(store, call, fields.get("metadata", {})),
        "tags": sorted(fields.get("tags", ())),
        "image": {"id": fields["imageRef"]} if fields["imageRef"] else "",
        "flavor": embedded(flavor),
        "hostId": "",
        "config_drive": "True" if fields.get("config_drive") else "",
        "created": store.time,
        "locked": False,
        "links": [],
        "OS-EXT-AZ:availability_zone": "",
        # The lab shows these two from microversions 2.96 and 2.100.
        "pinned_availability_zone": fields.get("availability_zone"),
        "scheduler_hints": {
            key: value if isinstance(value, list) else [value]
            for key, value in call.body.get("os:scheduler_hints", {}).items()
        },
        LAUNCHED: None,
        VOLUMES: [],
        "_given_ports": [network["port"] for network in fields["networks"] if "port" in network],
        "_root": [device["uuid"] for device in devices if device.get("boot_index") == 0],
        "_building": True,
        "_deletions": 0,
        "_actions": [store.action("create")],
        "_group": call.body.get("os:scheduler_hints", {}).get("group"),
        "_image": store.get("image", fields["imageRef"]) or {},
    }
    change(store, store.add("server", server), "BUILD", "scheduling")
    for volume, device in zip(volumes, devices, strict=True):
        _reserve(store, server, volume, device)
    store.later(compute.build, server, fields["networks"])
    return 202, {"server": {"id": server["id"], "adminPass": "pass" + store.random.randbytes(6).hex()}}


@route("nova", "GET /servers(/detail|)")
def listing(store: Store, call: Call, detail: str) -> Answer:
    only(call.query, {"tags", "not-tags", "status", "deleted", "limit", "marker"})
    statuses, tags = call.query.get("status"), call.query.get("tags", [])
    unwanted = call.query.get("not-tags", [])
    try:
        re.compile("".join(tags + unwanted))
    except re.error:
        raise Refusal(400, "Invalid input for query parameters tags: it is not a 'regex'") from None
    servers = [
        server
        for server in reversed(store.where("server", **call.owning("tenant_id")))
        if (server["status"] == "SOFT_DELETED") == (call.caller.is_admin and "deleted" in call.query)
        if (not statuses or server["status"] in statuses) and all(tag in server["tags"] for tag in tags)
        if not (unwanted and all(tag in server["tags"] for tag in unwanted))
    ]
    return page(call, "servers", servers, shown if detail else lambda s: {k: s[k] for k in ("id", "name", "links")})


@route("nova", "GET /servers/*")
def show(store: Store, call: Call, server_id: str) -> Answer:
    return 200, {"server": shown(find(store, call, server_id))}


@route("nova", "PUT /servers/*")
def update(store: Store, call: Call, server_id: str) -> Answer:
    only(call.body["server"], {"name", "description"})
    find(store, call, server_id).update(call.body["server"], updated=store.time)
    return show(store, call, server_id)


def _destroy(store: Store, server: Record) -> None:
    if server[TASK] != "deleting" and server["status"] != "DELETED":
        change(store, server, task="deleting")
        store.later(compute.destroy, server)


@route("nova", "DELETE /servers/*")
def delete(store: Store, call: Call, server_id: str) -> Answer:
    server = _unlocked(store, call, server_id)
    is_soft = store.tables["project"].get(server["tenant_id"], {}).get("name", "").startswith(SOFT_DELETE_PREFIX)
    if not (is_soft and server[LAUNCHED]):
        _destroy(store, server)
    elif server[TASK] not in {"deleting", "soft-deleting"} and server["status"] != "DELETED":
        change(store, server, task="soft-deleting")
        store.later(compute.transit, server, "SOFT_DELETED")
    return 204, None


@route("nova", "POST /servers/*/action")
def act(store: Store, call: Call, server_id: str) -> Answer:
    [action] = call.body
    if action in {"lock", "unlock"}:
        find(store, call, server_id)["locked"] = action == "lock"
    elif action == "forceDelete":
        _destroy(store, _unlocked(store, call, server_id))
    elif action == "os-resetState":
        change(store, find(store, call, server_id), call.body[action]["state"].upper())
    elif action in ACTIONS:
        return ACTIONS[action](store, call, _unlocked(store, call, server_id), call.body[action])
    elif action in TRANSITIONS:
        statuses, task, status = TRANSITIONS[action]
        change(store, server := require(_unlocked(store, call, server_id), statuses, idle=True), task=task)
        server["_actions"].insert(0, store.action(action.removeprefix("os-")))
        store.later(compute.transit, server, status)
    else:
        raise NotImitated(f"the server action {action}")
    return 202, None


@route("nova", "GET /servers/*/(metadata|tags)")
def labels(store: Store, call: Call, server_id: str, field: str) -> Answer:
    return 200, {field: find(store, call, server_id)[field]}


@route("nova", "PUT /servers/*/metadata")
def replace_metadata(store: Store, call: Call, server_id: str) -> Answer:
    server = require(_unlocked(store, call, server_id), EDITABLE)
    server.update(metadata=_check_metadata(store, call, call.body["metadata"]), updated=store.time)
    return labels(store, call, server_id, "metadata")


@route("nova", "POST /servers/*/metadata")
def add_metadata(store: Store, call: Call, server_id: str) -> Answer:
    call.body["metadata"] = find(store, call, server_id)["metadata"] | call.body["metadata"]
    return replace_metadata(store, call, server_id)


@route("nova", "PUT /servers/*/tags")
def replace_tags(store: Store, call: Call, server_id: str) -> Answer:
    require(find(store, call, server_id), EDITABLE)["tags"] = sorted(call.body["tags"])
    return labels(store, call, server_id, "tags")


@route("nova", "POST /servers/*/os-interface")
def attach_port(store: Store, call: Call, server_id: str) -> Answer:
    server = require(_unlocked(store, call, server_id), PLUGGABLE, idle=True)
    port = _free_port(store, call.body["interfaceAttachment"]["port_id"], 404)
    if compute.knob(server, "attach_fail") or not compute.bind(store, server, port):
        raise Refusal(500, f"Failed to attach network adapter device to {server_id}")
    server["_given_ports"].append(port["id"])
    return 200, {"interfaceAttachment": {"port_id": port["id"]}}


@route("nova", "DELETE /servers/*/os-interface/*")
def detach_port(store: Store, call: Call, server_id: str, port_id: str) -> Answer:
    server = require(_unlocked(store, call, server_id), PLUGGABLE, idle=True)
    if port := store.get("port", port_id):
        store.later(compute.detach_port, server, port)
    return 202, None


@route("nova", "POST /servers/*/os-volume_attachments")
def attach_volume(store: Store, call: Call, server_id: str) -> Answer:
    server, fields = require(_unlocked(store, call, server_id), PLUGGABLE, idle=True), call.body["volumeAttachment"]
    _reserve(store, server, volume := _free_volume(store, fields["volumeId"], 404), fields)
    store.later(compute.attach_volume, server, volume)
    return 200, {"volumeAttachment": {"volumeId": volume["id"], "serverId": server_id}}


def _attachment(server: Record, volume_id: str) -> Record:
    attached: Record | None = next((item for item in server[VOLUMES] if item["id"] == volume_id), None)
    if not attached:
        raise Refusal(404, f"Instance {server['id']} is not attached to volume {volume_id}")
    return attached


@route("nova", "PUT /servers/*/os-volume_attachments/*")
def update_attachment(store: Store, call: Call, server_id: str, volume_id: str) -> Answer:
    server, flag = find(store, call, server_id), call.body["volumeAttachment"]["delete_on_termination"]
    attached = _attachment(server, volume_id)
    server[VOLUMES] = [item | {"delete_on_termination": flag} if item is attached else item for item in server[VOLUMES]]
    return 202, None


@route("nova", "DELETE /servers/*/os-volume_attachments/*")
def detach_volume(store: Store, call: Call, server_id: str, volume_id: str) -> Answer:
    _attachment(find(store, call, server_id), volume_id)
    if volume_id in find(store, call, server_id)["_root"]:
        raise Refusal(400, "Cannot detach a root device volume")
    server = require(_unlocked(store, call, server_id), PLUGGABLE, idle=True)
    volume = cinder.find(store, call, volume_id)
    if volume["status"] != "in-use":
        raise Refusal(400, "Invalid volume: Unable to detach volume. Volume status must be 'in-use'.")
    cinder.set_state(store, volume, "detaching", server_id)
    store.later(compute.detach_volume, server, volume)
    return 202, None


@route("nova", "GET /")
def version(_store: Store, _call: Call) -> Answer:
    return 200, {"version": {"id": "v2.1", "min_version": "2.1", "version": "2.100"}}


@route("nova", "GET /flavors/detail")
def flavors(store: Store, call: Call) -> Answer:
    return page(call, "flavors", store.where("flavor"), shown)


@route("nova", "GET /os-availability-zone")
def zones(_store: Store, _call: Call) -> Answer:
    return 200, {"availabilityZoneInfo": [{"zoneName": "nova", "zoneState": {"available": True}, "hosts": None}]}


@route("nova", "GET /limits")
def limits(store: Store, call: Call) -> Answer:
    if call.caller.user == "lab-no-quotas":
        raise Refusal(403, "Policy doesn't allow os_compute_api:limits to be performed.")
    used = _usage(store, call.project_id)
    names = {
        "instances": "TotalInstances",
        "cores": "TotalCores",
        "ram": "TotalRAMSize",
        "metadata_items": "ServerMeta",
        "key_pairs": "TotalKeypairs",
        "server_groups": "ServerGroups",
        "server_group_members": "ServerGroupMembers",
    }
    absolute = {f"max{title}": _limit(store, call, name) for name, title in names.items()}
    absolute |= {"totalInstancesUsed": used["instances"], "totalCoresUsed": used["cores"], "totalRAMUsed": used["ram"]}
    absolute["totalServerGroupsUsed"] = len(store.where("server_group", _owner=call.project_id))
    return 200, {"limits": {"absolute": absolute}}


@route("nova", "GET /os-quota-sets/*/defaults")
def default_quotas(_store: Store, _call: Call, _project_id: str) -> Answer:
    return 200, {"quota_set": {"instances": 100_000, "cores": 100_000, "ram": 102_400_000, "metadata_items": 128}}


@route("nova", "POST /flavors")
def create_flavor(store: Store, call: Call) -> Answer:
    return 200, {"flavor": store.add("flavor", call.body["flavor"] | {"extra_specs": {}})}


@route("nova", "POST /flavors/*/(action|os-extra_specs)")
def edit_flavor(store: Store, call: Call, flavor_id: str, _part: str) -> Answer:
    """Every project may use every flavor."""
    only(call.body, {"addTenantAccess", "extra_specs"})
    store.tables["flavor"][flavor_id]["extra_specs"] |= call.body.get("extra_specs", {})
    return 200, call.body


@route("nova", "DELETE /flavors/*")
def delete_flavor(store: Store, _call: Call, flavor_id: str) -> Answer:
    store.remove("flavor", store.tables["flavor"][flavor_id])
    return 202, None


route("nova", "PUT /os-quota-sets/*")(cinder.set_quotas)
