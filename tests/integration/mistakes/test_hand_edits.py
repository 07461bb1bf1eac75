"""Each single hand edit, to each kind of resource, before a provision, a teardown and a cleanup."""

from dataclasses import dataclass
from functools import partial

import pytest

from tests.integration.cleanup.helpers import MODULE, mark, trunk
from tests.integration.faults.extent import sample
from tests.integration.faults.world import mark_on, records_of
from tests.integration.mistakes.helpers import (
    DATA,
    PAST_RIVALS,
    WITH_ADDRESS,
    attach_port,
    attach_volume,
    detach_port,
    detach_volume,
    predicted_and_run,
    said,
    set_metadata,
    set_server_tags,
)
from tests.lab.api import KINDS as API_KINDS

TRUNKED = {"ports": [{"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": 5, "name": "v"}]}}]}
VIP = {"name": None, "managed_ports": [{"name": "vip", **WITH_ADDRESS[0]}]}


@dataclass(frozen=True)
class Kind:
    api: str
    declaration: dict
    # The edits that the cloud allows.
    edits: str
    name: str | None = None

    def find(self, cloud):
        [record] = [r for r in cloud.own(self.api) if mark_on(r) and self.name in {None, r.get("name")}][-1:]
        return record


KINDS = {
    "server": Kind("server", {"ports": WITH_ADDRESS}, "rename description tags metadata copy"),
    "port": Kind(
        "port",
        {"ports": [{"name": "front", **WITH_ADDRESS[0]}, {"name": "back", "network": "app"}]},
        "rename description tags move detach copy",
        "front",
    ),
    "subport": Kind("port", TRUNKED, "rename description tags move detach copy", "v"),
    "trunk": Kind("trunk", TRUNKED, "rename description tags copy"),
    "address": Kind("floating_ip", {"ports": WITH_ADDRESS}, "description tags move detach copy"),
    "volume": Kind("volume", {"volumes": DATA}, "rename description metadata move detach copy"),
    "own_group": Kind(
        "security_group", {"security_group_rules": []}, "rename description tags move detach copy", "shop-web-1"
    ),
    "managed_group": Kind(
        "security_group",
        {"managed_security_groups": ["web"], "security_groups": ["web"]},
        "rename description tags move detach copy",
        "shop-web",
    ),
    "managed_port": Kind("port", VIP, "rename description tags move copy", "vip"),
    "managed_address": Kind("floating_ip", VIP, "description tags move detach copy"),
}


def rename(cloud, api, record):
    cloud.update(api, record["id"], name="shop-renamed")


def description(cloud, api, record):
    cloud.update(api, record["id"], description="ours, do not touch")


def tags(cloud, api, record):
    if api == "server":
        set_server_tags(cloud, record, ["mine"])
    else:
        cloud.request("PUT", "neutron", f"{API_KINDS[api].path}/{record['id']}/tags", {"tags": ["mine"]})


def metadata(cloud, api, record):
    set_metadata(cloud, api, record, {"owner": "me"}, whole=True)


def detach(cloud, api, record):
    if api == "volume":
        detach_volume(cloud, record)
    elif api == "floating_ip":
        cloud.update(api, record["id"], port_id=None)
    elif api == "security_group":
        cloud.update("port", cloud.id("port", "web-1-app"), security_groups=[])
    elif record["name"] == "v":
        path = f"/trunks/{cloud.trunks()[0]['id']}/remove_subports"
        cloud.request("PUT", "neutron", path, {"sub_ports": [{"port_id": record["id"]}]})
    elif record["device_id"]:
        detach_port(cloud, record)


def move(cloud, api, record):
    detach(cloud, api, record)
    theirs = cloud.create_port(name="theirs")
    if api == "floating_ip":
        cloud.update(api, record["id"], port_id=theirs["id"])
    elif api == "security_group":
        cloud.update("port", theirs["id"], security_groups=[record["id"]])
    elif record["name"] == "v":
        trunk(cloud, theirs, record)
    else:
        (attach_volume if api == "volume" else attach_port)(cloud, cloud.boot("theirs", [theirs]), record)


def copy(cloud, api, record):
    if api == "server":
        cloud.boot("theirs", metadata=record["metadata"], tags=record["tags"])
    elif api == "volume":
        cloud.create_volume("theirs", metadata=record["metadata"])
    elif api == "floating_ip":
        cloud.create_floating_ip(description=record["description"])
    elif api == "port":
        cloud.create_port(name="theirs", description=record["description"])
    else:
        parent = {"port_id": cloud.create_port(name="theirs")["id"]} if api == "trunk" else {}
        cloud.create(api, name="theirs", description=record["description"], **parent)


CASES = [
    pytest.param(kind, edit, id=f"{name}-{edit.__name__}")
    for name, kind in KINDS.items()
    for edit in (rename, description, tags, metadata, move, detach, copy)
    if edit.__name__ in kind.edits.split()
]


def addresses(record):
    return record.get("fixed_ips"), record.get("mac_address")


def plugged_into(record):
    return record.get("device_id") or record.get("port_id") or record.get("attachments") or record.get("sub_ports")


@pytest.mark.parametrize(("kind", "edit"), sample(CASES, 4))
def test_hand_edit(cloud, shop, proxy, run_module, kind, edit):
    proxy.always(PAST_RIVALS)
    made = shop.present(**kind.declaration).ok()
    ours, target = records_of(cloud.snapshot()), kind.find(cloud)
    assert mark_on(target) in {mark("shop"), mark("shop/web-1")}
    edit(cloud, kind.api, target)
    edited = records_of(cloud.snapshot())
    theirs = {key: record for key, record in edited.items() if key not in ours}
    is_given_up = edit is move or mark_on(edited[target["id"]]) != mark_on(target)

    rerun = predicted_and_run(shop.present, prune=True, **kind.declaration)
    now = records_of(cloud.snapshot())
    assert now.keys() == edited.keys(), "something was deleted or made twice"
    for key, record in edited.items():
        assert addresses(now[key]) == addresses(record)
        assert plugged_into(now[key]) == plugged_into(record) or not plugged_into(record)
    if not rerun.failed:
        assert [i["primary_ip"] for i in rerun["instances"]] == [i["primary_ip"] for i in made["instances"]]
    if edit is copy or (is_given_up and edit is not move):
        assert any(key in said(rerun) for key in (target["id"], *theirs)), "the run does not say what it saw"
    elif not is_given_up:
        assert not shop.present(prune=True, **kind.declaration).ok().writes and not rerun.failed

    teardown = predicted_and_run(shop.absent, prune=True)
    predicted_and_run(partial(run_module, MODULE, {"min_age": 0})).ok()
    left = records_of(cloud.snapshot())
    assert {key: left.get(key) for key in theirs} == theirs
    if is_given_up:
        assert target["id"] in left
    if teardown.failed:
        assert is_given_up or edit is copy, teardown.msg
    else:
        assert [
            key for key in left.keys() & ours.keys() if mark_on(left[key]) in {mark("shop"), mark("shop/web-1")}
        ] == []
