"""Nova's resize and rebuild, and its record of actions."""

from tests.lab.api import Record

from . import cinder
from .http import Answer, Call, Refusal, only, route
from .nova import ACTIONS, embedded, find, require
from .nova_compute import change, fail, knob
from .store import Store, shown


def _begin(store: Store, server: Record, action: str, status: str, task: str) -> Record:
    server["_resting"] = "SHUTOFF" if server["status"] == "SHUTOFF" else "ACTIVE"
    server["_actions"].insert(0, entry := store.action(action))
    change(store, server, status, task)
    return entry


def _spawn(store: Store, server: Record, entry: Record, status: str) -> None:
    store.work(1)
    store.scheduler.suspend(float(knob(server, "spawn_seconds") or 0))
    if server["OS-EXT-STS:task_state"] == "deleting" or server["status"] == "DELETED":
        return
    if knob(server, "spawn_fail"):
        entry["message"] = "Error"
        fail(store, server, "lab:spawn_fail")
    else:
        server.pop("fault", None)
        change(store, server, status)


def resize(store: Store, _call: Call, server: Record, fields: Record) -> Answer:
    flavor = store.tables["flavor"][fields["flavorRef"]]
    require(server, {"ACTIVE", "SHUTOFF"}, idle=True)
    if flavor["name"] == server["flavor"]["original_name"]:
        raise Refusal(400, "When resizing, instances must change flavor!")
    store.later(_migrate, server, flavor, _begin(store, server, "resize", "RESIZE", "resize_prep"))
    return 202, None


def _migrate(store: Store, server: Record, flavor: Record, entry: Record) -> None:
    store.work(0.6)
    if server["OS-EXT-STS:task_state"] != "resize_prep":
        return
    if any(name.startswith("trait:") for name in flavor["extra_specs"]):
        entry["message"] = "Error"
        change(store, server, server["_resting"])
        return
    server["_old_flavor"], server["flavor"] = server["flavor"], embedded(flavor)
    _spawn(store, server, entry, "VERIFY_RESIZE")


def _end_resize(store: Store, call: Call, server: Record, _fields: Record) -> Answer:
    if not (old := require(server, {"VERIFY_RESIZE"}, idle=True).pop("_old_flavor", None)):
        raise Refusal(400, "Instance has not been resized.")
    if reverts := "revertResize" in call.body:
        change(store, server, "REVERT_RESIZE", "resize_reverting")
    store.later(_finish, server, old if reverts else server["flavor"])
    return (202 if reverts else 204), None


def _finish(store: Store, server: Record, flavor: Record) -> None:
    store.work(0.6)
    if server["OS-EXT-STS:task_state"] != "deleting" and server["status"] != "DELETED":
        server["flavor"] = flavor
        change(store, server, server["_resting"])


def _fail_to_reimage(store: Store, server: Record, root: Record, entry: Record) -> None:
    store.work(1)
    for volume in store.where("volume", _server=server["id"]):
        cinder.set_state(store, volume, "reserved")
    entry["message"] = "Error"
    fail(store, server, f"Failed to rebuild volume backed instance on {root['id']}.")


def rebuild(store: Store, _call: Call, server: Record, fields: Record) -> Answer:
    """A volume-backed server's is that of microversion 2.93."""
    only(fields, {"imageRef", "metadata", "key_name", "user_data"})
    if not (image := store.get("image", fields["imageRef"])):
        raise Refusal(400, "Cannot find image for rebuild")
    require(server, {"ACTIVE", "SHUTOFF", "ERROR"}, idle=True)
    volumes = store.where("volume", _server=server["id"])
    if any(volume["status"] != "in-use" for volume in volumes):
        raise Refusal(400, "Invalid volume: status must be 'in-use'.")
    for root in (volume for volume in volumes if volume["id"] in server["_root"]):
        if image.get("virtual_size", 0) > root["size"] * 2**30:
            server.update({key: fields[key] for key in ("metadata", "key_name") if key in fields})
            store.later(_fail_to_reimage, server, root, _begin(store, server, "rebuild", "REBUILD", "rebuilding"))
            return 202, {"server": shown(server)}
    server.update({key: fields[key] for key in ("metadata", "key_name") if key in fields}, _image=image)
    if server["image"]:
        server["image"] = {"id": image["id"]}
    for volume_id in server["_root"]:
        store.tables["volume"][volume_id]["volume_image_metadata"] = {
            "image_id": image["id"],
            "image_name": image["name"],
        }
    entry = _begin(store, server, "rebuild", "REBUILD", "rebuilding")
    store.later(_spawn, server, entry, server["_resting"])
    return 202, {"server": shown(server) | {"adminPass": "pass" + store.random.randbytes(6).hex()}}


ACTIONS.update(resize=resize, confirmResize=_end_resize, revertResize=_end_resize, rebuild=rebuild)


@route("nova", "GET /servers/*/os-instance-actions")
def actions(store: Store, call: Call, server_id: str) -> Answer:
    return 200, {"instanceActions": find(store, call, server_id)["_actions"]}


@route("nova", "GET /servers/*/os-instance-actions/*")
def action(store: Store, call: Call, server_id: str, request_id: str) -> Answer:
    entry = next(entry for entry in find(store, call, server_id)["_actions"] if entry["request_id"] == request_id)
    return 200, {"instanceAction": entry | {"events": [{"result": entry["message"] or "Success"}]}}
