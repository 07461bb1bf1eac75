"""Whether the cloud holds what a successful provision was given, and what it reported."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from tests.lab.api import Record
from tests.simulation.cloud import Store

from .marks import KINDS, SHARED, label, mark, mark_on, marked
from .task import Task, entries, ports_of


def untrue(store: Store, reported: Record) -> Iterator[str]:
    """What is wrong with one entry of the result's `instances`."""
    server = store.get("server", reported["id"])
    if not server or server["status"] != reported["status"] or server["OS-EXT-STS:task_state"] == "deleting":
        yield f"its server is not {reported['status']}"
        return
    for port in reported["ports"]:
        if (store.get("port", port["id"]) or {}).get("device_id") != server["id"]:
            yield f"it lacks the port {port['name']}"
        addresses = [address["floating_ip_address"] for address in store.where("floating_ip", port_id=port["id"])]
        if port["floating_ip"] and port["floating_ip"] not in addresses:
            yield f"it lacks the floating IP of {port['name']}"
    attached = {volume["id"] for volume in server["os-extended-volumes:volumes_attached"]}
    for volume in reported["volumes"]:
        if volume["status"] == "in-use" and volume["id"] not in attached:
            yield f"it lacks the volume {volume['name']}"


def _differs(what: str, actual: object, declared: object) -> Iterator[str]:
    if actual != declared:
        yield f"{what}: {actual}, declared {declared}"


def _group(store: Store, owner: str, name: str, rules: list[Record] | None) -> Iterator[str]:
    groups = [g for g in marked(store, owner, "security_group") if owner != SHARED or g["name"] == name]
    if not groups:
        yield f"the group {name} is missing"
    elif rules is not None:
        opened = [store.where("security_group_rule", security_group_id=g["id"], direction="ingress") for g in groups]
        actual = sorted({rule["port_range_min"] for some in opened for rule in some})
        yield from _differs(f"the rules of {name}", actual, sorted(rule["port"] for rule in rules))


def _port(store: Store, port: Record, declared: Record, groups: list[str] | None) -> Iterator[str]:
    name = port["name"]
    addresses = store.where("floating_ip", port_id=port["id"])
    if "floating_ip" in declared:
        yield from _differs(f"the floating IPs of {name}", len(addresses), int(bool(declared["floating_ip"])))
    if "existing" in declared:
        return
    if port["network_id"] not in store.edited_by_hand:
        network = store.tables["network"][port["network_id"]]["name"].removeprefix("shop-")
        yield from _differs(f"the network of {name}", network, declared["network"].removeprefix("shop-"))
    if (groups := declared.get("security_groups", groups)) is not None:
        used = (store.tables["security_group"][key] for key in port["security_groups"])
        actual = sorted(g["name"].removeprefix("shop-") for g in used if not mark_on(g).startswith(mark("")))
        yield from _differs(f"the groups of {name}", actual, sorted(groups))
    if "allowed_address_pairs" in declared:
        pairs = sorted(pair["ip_address"] for pair in port["allowed_address_pairs"])
        yield from _differs(f"the address pairs of {name}", pairs, sorted(declared["allowed_address_pairs"]))
    if lacking := set(declared.get("tags", ())) - set(port["tags"]):
        yield f"{name} lacks the tags {sorted(lacking)}"
    if "trunk" in declared:
        vlans = [sorted(s["segmentation_id"] for s in t["sub_ports"]) for t in store.where("trunk", port_id=port["id"])]
        wanted = sorted(subport["segmentation_id"] for subport in declared["trunk"]["subports"])
        yield from _differs(f"the trunk of {name}", vlans, [wanted])


def _volume_names(declared: Record) -> list[str]:
    return [*(["boot"] if "boot_volume" in declared else []), *(v["name"] for v in declared.get("volumes", ()))]


def not_as_declared(store: Store, declared: Record, reported: Record) -> Iterator[str]:
    server, owner = store.tables["server"][reported["id"]], mark(declared["name"])
    ports = ports_of(declared)
    if declared.get("on_drift") in {"resize", "rebuild", "replace"}:
        yield from _differs("the flavor", server["flavor"]["original_name"], declared["flavor"])
        yield from _differs("the config drive", bool(server["config_drive"]), declared.get("config_drive", False))
    yield from _differs("the number of ports", len(reported["ports"]), len(ports))
    for wanted, shown in zip(ports, reported["ports"], strict=False):
        port = store.tables["port"][shown["id"]]
        yield from _port(store, port, wanted, declared.get("security_groups"))
        if "security_group_rules" in declared and "existing" not in wanted:
            own = [key for key in port["security_groups"] if mark_on(store.tables["security_group"][key]) == owner]
            yield from _differs(f"the instance's own groups on {port['name']}", len(own), 1)
    if "security_group_rules" in declared:
        yield from _group(store, owner, "its own group", declared["security_group_rules"])
    attached = [v for v in marked(store, owner, "volume") if server["id"] in {a["server_id"] for a in v["attachments"]}]
    if lacking := set(_volume_names(declared)) - {volume["metadata"]["portkeeper:volume"] for volume in attached}:
        yield f"the volumes {sorted(lacking)} are not attached"
    for volume in attached:
        [wanted] = [v for v in declared.get("volumes", ()) if v["name"] == volume["metadata"]["portkeeper:volume"]] or [
            {}
        ]
        yield from _differs(f"the ID of {volume['name']}", volume["id"], wanted.get("id", volume["id"]))
        if declared.get("on_drift") != "warn" and volume["size"] < wanted.get("size", 0):
            yield f"{volume['name']} is smaller than declared"
    wanted_metadata = declared.get("metadata", {}) | ({"portkeeper:protect": "true"} if declared.get("protect") else {})
    yield from _differs("metadata", {key: server["metadata"].get(key) for key in wanted_metadata}, wanted_metadata)
    if lacking := {"portkeeper:shop", *declared.get("tags", ())} - set(server["tags"]):
        yield f"the server lacks the tags {sorted(lacking)}"
    yield from _differs(
        "description", server["description"] or "", declared.get("description", server["description"] or "")
    )


def shared_not_as_declared(store: Store, arguments: Mapping[str, Any]) -> Iterator[str]:
    for group in entries(arguments.get("managed_security_groups"), "name"):
        yield from _group(store, SHARED, f"shop-{group['name']}", group.get("rules"))
    for kind in ("network", "router"):
        names = {record["name"] for record in marked(store, SHARED, kind)}
        for declared in arguments.get(f"managed_{kind}s", ()):
            if declared.get("cloud_name", f"shop-{declared['name']}") not in names:
                yield f"the managed {kind} {declared['name']} is missing"
    for declared in arguments.get("managed_ports", ()):
        ports = [port for port in marked(store, SHARED, "port") if port["name"] == declared["name"]]
        # Of twins, one will do.
        findings = [list(_port(store, port, declared, None)) for port in ports]
        yield from min(findings, key=len, default=[f"the managed port {declared['name']} is missing"])


def surplus(store: Store, task: Task, name: str) -> Iterator[str]:
    """What the instance has twice, or has and does not declare. Volumes that are no longer declared stay."""
    declared = task.instances[name]
    ports = ports_of(declared)
    trunks = [port["trunk"] for port in ports if "trunk" in port]
    allowed = {
        "server": 1,
        "port": sum("existing" not in port for port in ports) + sum(len(trunk["subports"]) for trunk in trunks),
        "floating_ip": sum(bool(port.get("floating_ip")) and "address" not in port["floating_ip"] for port in ports),
        "trunk": len(trunks),
        "security_group": "security_group_rules" in declared,
    }
    for kind in KINDS[:-1]:
        found = [record for record in marked(store, mark(name), kind) if record.get("status") != "SOFT_DELETED"]
        if len(found) > allowed.get(kind, 0):
            yield f"it has more than it declares: {', '.join(label(kind, record) for record in found)}"
    volumes = Counter(volume["metadata"]["portkeeper:volume"] for volume in marked(store, mark(name), "volume"))
    yield from (f"it has the volume {volume} twice" for volume, number in volumes.items() if number > 1)
