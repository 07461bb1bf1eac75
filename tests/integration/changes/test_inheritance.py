"""A new disk or server keeps what the declaration does not mention."""

from hashlib import sha256

import pytest

from tests.integration.changes.helpers import REPLACING, the_server
from tests.support import faults


def label(cloud, server_id, **metadata):
    cloud.request("POST", "nova", f"/servers/{server_id}/metadata", {"metadata": metadata})


def theirs(server):
    metadata = {key: value for key, value in server["metadata"].items() if not key.startswith("portkeeper:")}
    return sorted(server["tags"]), metadata, server["description"], server["key_name"], bool(server["config_drive"])


def test_a_replacement_that_is_killed_half_way_keeps_what_is_not_declared(cloud, shop, proxy):
    cloud.create_keypair("deploy")
    group = cloud.create("server_group", name="pair", policy="soft-affinity")
    once = {"key_name": "deploy", "description": "Süd 1/2", "server_group": "pair", "availability_zone": "nova"}
    first = shop.present(**once, tags=["ours"], scheduler_hints={"rack": "7"}, expires_in="1d", groups=["web"]).ok()
    old = first["instance"]
    label(cloud, old["id"], backup="nightly, at 2")
    cloud.request("PUT", "nova", f"/servers/{old['id']}/tags", {"tags": [*the_server(cloud)["tags"], "audited"]})
    proxy.on("POST /servers", faults.kill())

    assert shop.present(**REPLACING, metadata={"role": "web"}).killed and not cloud.servers()
    again = shop.converge(**REPLACING, metadata={"role": "web"})

    server, [boot] = the_server(cloud), again.sent("POST /servers")
    labels = {"backup": "nightly, at 2", "role": "web"}
    assert theirs(server) == (["audited", "ours", "portkeeper:shop"], labels, "Süd 1/2", "deploy", True)
    assert cloud.find("server_group", "pair")["members"] == [server["id"]] != [old["id"]]
    assert boot.body["server"]["availability_zone"] == "nova"
    assert boot.body["os:scheduler_hints"] == {"rack": "7", "group": group["id"]}
    assert all(again["instance"][key] == old[key] for key in ("expires_at", "groups"))
    # What was set by hand has not become ours to remove.
    shop.converge(tags=[], metadata={})
    assert theirs(the_server(cloud))[:2] == (["audited", "portkeeper:shop"], {"backup": "nightly, at 2"})


def test_a_cleanup_does_not_show_the_metadata_that_a_killed_replacement_noted(cloud, shop, proxy, run_module):
    label(cloud, shop.present().ok()["instance"]["id"], password="hunter2")
    proxy.on("POST /servers", faults.kill())
    assert shop.present(**REPLACING).killed
    [noted] = [port for port in cloud.ports() if any(tag.startswith("portkeeper:had.") for tag in port["tags"])]

    found = run_module("orphan_port_cleanup", {"min_age": 0}, check_mode=True).ok()

    [shown] = [item for item in found["deleted"] + found["kept"] if item["id"] == noted["id"]]
    assert set(shown["tags"]) == {tag for tag in noted["tags"] if not tag.startswith("portkeeper:had.")}


def test_what_cannot_be_carried_over_has_to_be_declared(cloud, shop, proxy):
    cloud.create_keypair("deploy")
    declared = {"user_data": "#!/bin/true", "key_name": "deploy"}
    server_id = shop.present(**declared).ok()["instance"]["id"]
    shop.refused("user_data:", "its replacement would lose it", **REPLACING)
    cloud.delete("keypair", "deploy")
    shop.refused("has the key pair 'deploy', which is gone", **REPLACING, user_data="#!/bin/true")
    cloud.create_keypair("deploy")
    bulky = {f"key-{n}": sha256(bytes([n])).hexdigest() for n in range(50)}
    label(cloud, server_id, **bulky)
    shop.refused("declare its metadata", **REPLACING, **declared)

    proxy.on("GET /flavors/detail", faults.before(lambda _: label(cloud, server_id, late="yes")))
    shop.present(**REPLACING, **declared, metadata=bulky).ok()
    assert the_server(cloud)["id"] != server_id and theirs(the_server(cloud))[1] == bulky | {"late": "yes"}


@pytest.mark.parametrize("step", ["rebuild", "replace"])
def test_a_server_keeps_its_image_or_the_plan_says_that_it_changes(cloud, shop, step):
    def edited(turn):
        hints = {"scheduler_hints": {"turn": str(turn)}} if step == "replace" else {}
        return {"image": "debian", "user_data": f"#!/bin/true {turn}", "on_drift": step, **hints}

    old = cloud.create_image("debian")
    label(cloud, shop.present(**edited(0)).ok()["instance"]["id"], backup="nightly")
    new = cloud.create_image("debian")
    assert "image:" not in shop.present(**edited(1)).ok()["plan_text"]
    assert the_server(cloud)["image"]["id"] == old["id"] and the_server(cloud)["metadata"]["backup"] == "nightly"

    cloud.delete("image", old["id"])
    plan = shop.present(**edited(2), check_mode=True).ok()
    assert f"-> debian ({new['id']})" in plan["plan_text"]
    cloud.delete("image", new["id"])
    newest = cloud.create_image("debian")
    shop.refused("approved_plan", newest["id"], **edited(2), approved_plan=plan["plan"])
    shop.converge(**edited(2))
    assert the_server(cloud)["image"]["id"] == newest["id"]


def test_an_approved_creation_holds_the_images_id(cloud, shop):
    old = cloud.create_image("debian")
    plan = shop.present(image="debian", check_mode=True).ok()["plan"]
    cloud.delete("image", old["id"])
    shop.refused("approved_plan", cloud.create_image("debian")["id"], image="debian", approved_plan=plan)


def test_what_is_declared_at_adoption_is_what_an_adopted_server_is_held_to(cloud, shop):
    def drift(**options):
        result = shop.present(**adopted | options, on_drift="warn").ok()
        assert not result.writes
        return [item["option"] for item in result["instance"]["drift"]]

    cloud.create("server_group", name="pair", policy="soft-affinity")
    cloud.boot("web-1", [cloud.create_port(name="nic")])
    adopted = {"adopt": True, "ports": [{"existing": "nic"}], "user_data": "#!/bin/true"}
    shop.converge(**adopted)
    assert drift() == [] and drift(user_data="#!/bin/false") == ["user_data"]
    assert drift(server_group="pair") == ["server_group"]
    assert drift(scheduler_hints={"rack": "7"}) == ["scheduler_hints"]
    shop.refused("its replacement would lose it", **adopted | {"user_data": None}, **REPLACING)
    shop.converge(**adopted, server_group="pair", on_drift="replace")
    assert cloud.find("server_group", "pair")["members"] == [the_server(cloud)["id"]]
    assert drift(server_group=cloud.id("server_group", "pair")) == []
