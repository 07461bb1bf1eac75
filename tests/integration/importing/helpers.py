"""Projects that others have built, and their way in and out."""

import yaml

from tests.integration.shop import MODULE
from tests.support.cloud import comparable

ODD = "a: {{ 1 + 1 }} #b"
RELEASE = {"deployment": "shop", "state": "released", "prune": True}


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", Loader.construct_scalar)


def imported(run_module, **options):
    """As the arguments of instance_with_ports."""
    result = run_module("declaration_info", {"deployment": "shop", **options}).ok()
    assert not result.writes and not result.changed
    return {key.removeprefix("portkeeper_"): value for key, value in yaml.load(result["text"], Loader).items()}


def skipped(run_module, **options):
    """By ID, why."""
    result = run_module("declaration_info", {"deployment": "shop", **options}).ok()
    return {item["id"]: item["why"] for item in result["skipped"]}


def disk(volume, index=-1, **fields):
    return {"uuid": volume["id"], "source_type": "volume", "destination_type": "volume", "boot_index": index, **fields}


def group_with(cloud, name, *rules, **fields):
    group = cloud.create("security_group", name=name, **fields)
    for rule in rules:
        cloud.create("security_group_rule", security_group_id=group["id"], direction="ingress", **rule)
    return group


def tcp(port, **fields):
    return {"protocol": "tcp", "port_range_min": port, "port_range_max": port, **fields}


def one_of_each(cloud):
    """A server with every kind that an instance can own, each with a description, on networks that others use too."""
    for network in ("app", "db"):
        cloud.create_port(network, name="someone else's")
    group = group_with(cloud, "front", tcp(443), description="Für die Öffentlichkeit, 80/443")
    fields = {"security_groups": [group["id"]]}
    port = cloud.create_port(name="nic", description="eth0 of web-1", **fields)
    subports = [{"port_id": cloud.create_port("db", **fields)["id"], "segmentation_type": "vlan", "segmentation_id": 7}]
    cloud.create("trunk", port_id=port["id"], name="lines", description="VLANs", sub_ports=subports)
    cloud.create_floating_ip(port, description="in DNS: www " + "x" * 100)
    root = cloud.create_volume("system", imageRef=cloud.id("image", "lab-image"), description="do not lose")
    devices = [disk(root, 0), disk(cloud.create_volume("web-1-data"))]
    return cloud.boot("web-1", [port], imageRef="", block_device_mapping_v2=devices, metadata={"role": "web"})


def without_marks(snapshot):
    """What has to be the same before an adoption and after it."""

    def plain(record):
        metadata = {k: v for k, v in record.get("metadata", {}).items() if not k.startswith("portkeeper:")}
        tags = [tag for tag in record.get("tags", ()) if not tag.startswith("portkeeper:")]
        return comparable(
            record | {"metadata": metadata, "tags": tags, "description": "metadata" in record and record["description"]}
        )

    return {kind: {key: plain(record) for key, record in records.items()} for kind, records in snapshot.items()}


def marks(snapshot):
    records = (record for of_kind in snapshot.values() for record in of_kind.values())
    found = (r["metadata"].get("portkeeper:mark") if "metadata" in r else r.get("description") for r in records)
    return sorted(mark.removeprefix("portkeeper/1 ") for mark in found if (mark or "").startswith("portkeeper/"))


def there_and_back(cloud, run_module, arguments):
    """Adopt, find nothing more to do, release, and find the project as it was. Return the adoption's result."""
    before = cloud.snapshot()
    predicted = run_module(MODULE, arguments, check_mode=True).ok()
    adopted = run_module(MODULE, arguments | {"approved_plan": predicted["plan"], "on_drift": "fail"}).ok()
    assert {action["action"] for action in adopted["actions"]} == {"adopt"}
    assert sorted(a["id"] for a in adopted["actions"]) == sorted(a["id"] for a in predicted["actions"])
    assert without_marks(cloud.snapshot()) == without_marks(before)
    for again in (arguments, arguments | {"adopt": False}):
        assert not run_module(MODULE, again | {"on_drift": "fail"}).ok().writes
    assert not run_module("orphan_port_cleanup", {"deployment": "shop", "min_age": 0}).ok().writes
    released = run_module(MODULE, arguments | {"state": "released"}).ok()
    assert sorted(a["id"] for a in released["actions"]) == sorted(a["id"] for a in adopted["actions"])
    assert cloud.snapshot() == before
    return adopted
