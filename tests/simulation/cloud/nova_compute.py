"""What Nova does after it has answered: builds, deletions and attachments, a step at a time."""

import re
from contextlib import suppress

from tests.lab.api import Record, Records

from . import cinder
from .http import Call, Refusal
from .neutron import revise
from .neutron_ports import make_ports, remove_port
from .store import Caller, Store

TASK = "OS-EXT-STS:task_state"
LAUNCHED = "OS-SRV-USG:launched_at"
VOLUMES = "os-extended-volumes:volumes_attached"


class Abort(Exception):
    """The build has failed."""


def change(store: Store, server: Record, status: str | None = None, task: str | None = None) -> None:
    server.update({"status": status or server["status"], TASK: task, "updated": store.time})


def knob(server: Record, name: str) -> str:
    sources = (server["metadata"], server["flavor"]["extra_specs"], server.get("_image", {}))
    return next((str(source[f"lab:{name}"]) for source in sources if source.get(f"lab:{name}")), "")


def fail(store: Store, server: Record, message: str) -> None:
    change(store, server, "ERROR", "deleting" if server["_building"] and server[TASK] == "deleting" else None)
    server["fault"] = {"code": 500, "message": message}


def _host_name(server: Record) -> str:
    return re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", server["name"].lower())).strip("-")


def bind(store: Store, server: Record, port: Record) -> bool:
    if store.tables["network"][port["network_id"]]["name"].startswith("unbindable"):
        return False
    if port["binding:vnic_type"] != "normal":
        return False
    hostname = _host_name(server)
    revise(store, port, device_id=server["id"], device_owner="compute:nova", status="ACTIVE", dns_name=hostname)
    return True


def _release_port(store: Store, server: Record, port: Record) -> None:
    if port["id"] in server["_given_ports"]:
        revise(store, port, device_id="", device_owner="", status="DOWN", dns_name="")
    else:
        with suppress(Refusal):
            remove_port(store, port)


def _release_ports(store: Store, server: Record, requested: Records) -> None:
    """A port that the request named is unbound even if another server has it by now."""
    ids = [*(port["id"] for port in store.where("port", device_id=server["id"])), *(n.get("port") for n in requested)]
    for port in filter(None, (store.get("port", key) for key in dict.fromkeys(ids))):
        _release_port(store, server, port)


def _release_volumes(store: Store, server: Record) -> None:
    for volume in store.where("volume", _server=server["id"]):
        volume["_server"] = None
        cinder.set_state(store, volume, "available")


def _plug(store: Store, server: Record, network: Record) -> None:
    if "port" in network:
        port = store.get("port", network["port"])
    else:
        [port] = make_ports(store, Call(Caller(server["tenant_id"]), {}), [{"network_id": network["uuid"]}])
    if port and not port["device_id"] and port["dns_name"] not in {"", _host_name(server)}:
        raise Abort("Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures")
    if not port or port["device_id"] or not bind(store, server, port):
        raise Abort(f"Build of instance {server['id']} aborted: Failed to allocate the network(s), not rescheduling.")


def _spawn(store: Store, server: Record, networks: Records) -> None:
    for network in networks:
        store.work(0.3)
        _plug(store, server, network)
    for volume in store.where("volume", _server=server["id"]):
        store.work(0.3)
        cinder.set_state(store, volume, "in-use", server["id"])
    store.work(1)
    store.scheduler.suspend(float(knob(server, "spawn_seconds") or 0))
    if knob(server, "spawn_fail") == "abort":
        raise Abort(f"Build of instance {server['id']} aborted: lab:spawn_fail")
    if knob(server, "spawn_fail"):
        raise Abort("Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures")


def build(store: Store, server: Record, networks: Records) -> None:
    store.work(0.6)
    if any(name.startswith("trait:") for name in server["flavor"]["extra_specs"]):
        fail(store, server, "No valid host was found. ")
    elif server[TASK] != "deleting":
        server.update({"OS-EXT-AZ:availability_zone": "nova", "hostId": "host"})
        change(store, server, task="spawning")
        try:
            _spawn(store, server, networks)
        except Abort as abort:
            _release_ports(store, server, networks)
            _release_volumes(store, server)
            store.work(0.2)
            fail(store, server, str(abort))
        else:
            if server[TASK] != "deleting":
                server[LAUNCHED] = store.time[:-1]
                change(store, server, "ACTIVE")
    server["_building"] = False


def destroy(store: Store, server: Record) -> None:
    store.work(0.5)
    while server["_building"]:
        store.work(0.2)
    store.scheduler.suspend(float(knob(server, "destroy_seconds") or 0))
    _release_ports(store, server, [])
    server["_deletions"] += 1
    if server["_deletions"] <= int(knob(server, "destroy_fail") or 0):
        fail(store, server, "NovaException")
        return
    store.work(0.3)
    _release_volumes(store, server)
    for attached in server[VOLUMES]:
        if attached["delete_on_termination"] and (volume := store.get("volume", attached["id"])):
            cinder.start_deleting(store, volume)
    store.work(0.2)
    change(store, server, "DELETED")
    store.work(0.05)
    store.remove("server", server)


def transit(store: Store, server: Record, status: str) -> None:
    task = server[TASK]
    store.work(0.5)
    if server[TASK] == task:
        change(store, server, status)


def detach_port(store: Store, server: Record, port: Record) -> None:
    store.work(0.5)
    if store.get("port", port["id"]) and port["device_id"] == server["id"]:
        _release_port(store, server, port)


def attach_volume(store: Store, server: Record, volume: Record) -> None:
    store.work(0.6)
    if volume["_server"] == server["id"]:
        cinder.set_state(store, volume, "in-use", server["id"])


def detach_volume(store: Store, server: Record, volume: Record) -> None:
    store.work(0.6)
    if volume["_server"] == server["id"]:
        volume["_server"] = None
        cinder.set_state(store, volume, "available")
    server[VOLUMES] = [attached for attached in server[VOLUMES] if attached["id"] != volume["id"]]
