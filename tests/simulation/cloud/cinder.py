"""Cinder: volumes and their snapshots."""

import json

from tests.lab.api import Record

from .http import Answer, Call, Refusal, only, page, route
from .store import Store, shown

OWNER = "os-vol-tenant-attr:tenant_id"
SNAPSHOT_OWNER = "os-extended-snapshot-attributes:project_id"
DELETABLE = {"available", "error", "error_restoring", "error_extending", "error_managing"}


def find(store: Store, call: Call, volume_id: str) -> Record:
    volume = store.get("volume", volume_id)
    if not volume or not (call.caller.is_admin or volume[OWNER] == call.project_id):
        raise Refusal(404, f"Volume {volume_id} could not be found.")
    return volume


def set_state(store: Store, volume: Record, status: str, server_id: str = "") -> None:
    attachment = {"id": volume["id"], "volume_id": volume["id"], "server_id": server_id}
    attachments = [attachment | {"device": volume.get("_device")}] if server_id else []
    volume.update(status=status, attachments=attachments, updated_at=store.time[:-1])


def _knob(volume: Record, name: str) -> float:
    return float(volume["metadata"].get(f"lab:{name}") or volume["_specs"].get(f"lab:{name}") or 0)


def _make(store: Store, volume: Record, image_id: str | None) -> None:
    store.work(0.7)
    store.scheduler.suspend(_knob(volume, "create_seconds"))
    if image_id:
        volume.update(
            bootable="true",
            volume_image_metadata={"image_id": image_id, "image_name": store.tables["image"][image_id]["name"]},
        )
    set_state(store, volume, "error" if _knob(volume, "create_fail") else "available")


def _destroy(store: Store, volume: Record) -> None:
    store.work(0.4)
    store.scheduler.suspend(_knob(volume, "delete_seconds"))
    volume["_deletions"] += 1
    if volume["_deletions"] <= _knob(volume, "delete_fail"):
        set_state(store, volume, "error_deleting")
    else:
        store.remove("volume", volume)


def start_deleting(store: Store, volume: Record) -> bool:
    if volume["status"] not in DELETABLE or store.where("volume_snapshot", volume_id=volume["id"]):
        return False
    set_state(store, volume, "deleting")
    store.later(_destroy, volume)
    return True


def _usage(store: Store, project_id: str) -> dict[str, int]:
    volumes = store.where("volume", **{OWNER: project_id})
    return {"volumes": len(volumes), "gigabytes": sum(volume["size"] for volume in volumes)}


@route("cinder", "POST /volumes")
def create(store: Store, call: Call) -> Answer:
    fields = call.body["volume"]
    only(fields, {"name", "description", "size", "metadata", "volume_type", "imageRef", "availability_zone"})
    wanted = fields.get("volume_type") or "hdd"
    kind = next((kind for kind in store.tables["volume_type"].values() if wanted in {kind["id"], kind["name"]}), None)
    if not kind:
        raise Refusal(404, f"Volume type with name {wanted} could not be found.")
    if fields.get("availability_zone", "nova") != "nova":
        raise Refusal(400, f"Availability zone '{fields['availability_zone']}' is invalid.")
    for (name, used), more in zip(_usage(store, call.project_id).items(), (1, fields["size"]), strict=True):
        if 0 <= store.limit(call.project_id, name) < used + more:
            raise Refusal(413, f"Requested volume exceeds allowed quota for '{name}'.")
    volume = {
        **{name: fields.get(name) for name in ("name", "description", "size", "snapshot_id", "source_volid")},
        OWNER: call.project_id,
        "metadata": fields.get("metadata", {}),
        "volume_type": kind["name"],
        "availability_zone": "nova",
        "bootable": "false",
        "multiattach": False,
        "created_at": store.time[:-1],
        "_specs": kind["_specs"],
        "_deletions": 0,
    }
    set_state(store, store.add("volume", volume), "creating")
    store.later(_make, volume, fields.get("imageRef"))
    return 202, {"volume": shown(volume)}


@route("cinder", "GET /volumes/detail")
def listing(store: Store, call: Call) -> Answer:
    only(call.query, {"metadata", "limit", "marker"})
    wanted = json.loads(call.query.get("metadata", ["{}"])[0]).items()
    volumes = [v for v in store.where("volume", **call.owning(OWNER)) if wanted <= v["metadata"].items()]
    return page(call, "volumes", volumes[::-1], shown, lost_marker=404)


@route("cinder", "GET /volumes/*")
def show(store: Store, call: Call, volume_id: str) -> Answer:
    return 200, {"volume": shown(find(store, call, volume_id))}


@route("cinder", "PUT /volumes/*")
def update(store: Store, call: Call, volume_id: str) -> Answer:
    only(call.body["volume"], {"name", "description"})
    find(store, call, volume_id).update(call.body["volume"], updated_at=store.time[:-1])
    return show(store, call, volume_id)


@route("cinder", "GET /volumes/*/metadata")
def show_metadata(store: Store, call: Call, volume_id: str) -> Answer:
    return 200, {"metadata": find(store, call, volume_id)["metadata"]}


@route("cinder", "POST /volumes/*/metadata")
def add_metadata(store: Store, call: Call, volume_id: str) -> Answer:
    volume = find(store, call, volume_id)
    volume["metadata"] = volume["metadata"] | call.body["metadata"]
    return 200, {"metadata": volume["metadata"]}


@route("cinder", "PUT /volumes/*/metadata")
def replace_metadata(store: Store, call: Call, volume_id: str) -> Answer:
    find(store, call, volume_id)["metadata"] = call.body["metadata"]
    return 200, call.body


@route("cinder", "POST /volumes/*/action")
def grow(store: Store, call: Call, volume_id: str) -> Answer:
    only(call.body, {"os-extend"})
    volume, size = find(store, call, volume_id), call.body["os-extend"]["new_size"]
    if size <= volume["size"] or volume["status"] not in {"available", "in-use"}:
        raise Refusal(400, "Invalid input received: the size must be greater, and the volume available or in-use.")
    volume["status"] = "extending"
    store.later(_extend, volume, size)
    return 202, None


def _extend(store: Store, volume: Record, size: int) -> None:
    store.work(0.5)
    volume.update(size=size, status="in-use" if volume["attachments"] else "available")
    if server := store.get("server", volume.get("_server")):
        server["_actions"].insert(0, store.action("extend_volume"))


@route("cinder", "GET /attachments")
def attachments(store: Store, call: Call) -> Answer:
    """A volume has one at most, which goes by the volume's ID."""
    volume = find(store, call, call.query["volume_id"][0])
    listed = [{"id": volume["id"], "volume_id": volume["id"], "instance": volume.get("_server")}]
    return 200, {"attachments": listed if volume.get("_server") else []}


@route("cinder", "POST /attachments/*/action")
def complete_attachment(store: Store, call: Call, volume_id: str) -> Answer:
    only(call.body, {"os-complete"})
    set_state(store, volume := find(store, call, volume_id), "in-use", volume["_server"])
    return 204, None


@route("cinder", "GET /os-quota-sets/*")
def quotas(store: Store, _call: Call, project_id: str) -> Answer:
    limit = store.limit(project_id, "per_volume_gigabytes", -1)
    return 200, {"quota_set": {"id": project_id, "per_volume_gigabytes": {"in_use": 0, "limit": limit}}}


@route("cinder", "GET /")
def version(_store: Store, _call: Call) -> Answer:
    return 200, {"versions": [{"id": "v3.0", "min_version": "3.0", "version": "3.71"}]}


@route("cinder", "DELETE /volumes/*")
def delete(store: Store, call: Call, volume_id: str) -> Answer:
    if not start_deleting(store, find(store, call, volume_id)):
        raise Refusal(400, "Invalid volume: Volume status must be available or error, and it must have no snapshots.")
    return 202, None


@route("cinder", "POST /snapshots")
def create_snapshot(store: Store, call: Call) -> Answer:
    fields = call.body["snapshot"]
    only(fields, {"name", "volume_id", "force", "metadata"})
    if find(store, call, fields["volume_id"])["status"] not in {"available", "in-use" if fields.get("force") else ""}:
        raise Refusal(400, "Invalid volume: Volume status must be available.")
    snapshot = {"name": fields.get("name"), "volume_id": fields["volume_id"], "status": "available"}
    snapshot |= {SNAPSHOT_OWNER: call.project_id, "metadata": fields.get("metadata", {}), "created_at": store.time[:-1]}
    return 202, {"snapshot": shown(store.add("volume_snapshot", snapshot))}


@route("cinder", "GET /snapshots(?:/detail)?")
def snapshots(store: Store, call: Call) -> Answer:
    return page(call, "snapshots", store.where("volume_snapshot", **call.owning(SNAPSHOT_OWNER)), shown)


def _snapshot(store: Store, snapshot_id: str) -> Record:
    if not (snapshot := store.get("volume_snapshot", snapshot_id)):
        raise Refusal(404, f"Snapshot {snapshot_id} could not be found.")
    return snapshot


@route("cinder", "GET /snapshots/*")
def show_snapshot(store: Store, _call: Call, snapshot_id: str) -> Answer:
    return 200, {"snapshot": shown(_snapshot(store, snapshot_id))}


@route("cinder", "POST /snapshots/*/metadata")
def add_snapshot_metadata(store: Store, call: Call, snapshot_id: str) -> Answer:
    snapshot = _snapshot(store, snapshot_id)
    snapshot["metadata"] = snapshot["metadata"] | call.body["metadata"]
    return 200, {"metadata": snapshot["metadata"]}


@route("cinder", "DELETE /(volumes|snapshots)/*/metadata/*")
def remove_key(store: Store, call: Call, path: str, identifier: str, key: str) -> Answer:
    record = find(store, call, identifier) if path == "volumes" else _snapshot(store, identifier)
    if key not in record["metadata"]:
        raise Refusal(404, f"It has no metadata with key {key}.")
    record["metadata"] = {other: value for other, value in record["metadata"].items() if other != key}
    return 200, None


@route("cinder", "DELETE /snapshots/*")
def delete_snapshot(store: Store, _call: Call, snapshot_id: str) -> Answer:
    store.remove("volume_snapshot", _snapshot(store, snapshot_id))
    return 202, None


@route("cinder", "GET /types")
def types(store: Store, call: Call) -> Answer:
    return page(call, "volume_types", store.where("volume_type"), shown)


@route("cinder", "GET /os-availability-zone")
def zones(_store: Store, _call: Call) -> Answer:
    return 200, {"availabilityZoneInfo": [{"zoneName": "nova", "zoneState": {"available": True}}]}


@route("cinder", "GET /limits")
def limits(store: Store, call: Call) -> Answer:
    used = _usage(store, call.project_id)
    absolute = {
        "maxTotalVolumes": store.limit(call.project_id, "volumes"),
        "maxTotalVolumeGigabytes": store.limit(call.project_id, "gigabytes"),
    }
    if call.caller.user != "lab-no-quotas":
        absolute |= {"totalVolumesUsed": used["volumes"], "totalGigabytesUsed": used["gigabytes"]}
    return 200, {"limits": {"absolute": absolute}}


@route("cinder", "PUT /os-quota-sets/*")
def set_quotas(store: Store, call: Call, project_id: str) -> Answer:
    store.quotas |= {(project_id, name): limit for name, limit in call.body["quota_set"].items()}
    return 200, call.body
