from tests.integration.changes.helpers import REPLACING, WHOLE, surroundings, the_server
from tests.support import faults, quirks

EVERYTHING = {"select": [{"kind": kind} for kind in ("port", "floating_ip", "trunk", "security_group")], "min_age": 0}


def test_the_new_server_has_all_that_the_old_one_had(cloud, shop):
    first = shop.present(**WHOLE).ok()["instance"]
    before = surroundings(cloud)

    plan = shop.present(**WHOLE, **REPLACING, check_mode=True).ok()
    result = shop.present(**WHOLE, **REPLACING, approved_plan=plan["plan"]).ok()

    assert "config drive: no -> yes (is REPLACED on the same ports, and LOSES ITS ROOT DISK)" in plan["plan_text"]
    server = the_server(cloud)
    assert server["id"] != first["id"] and server["config_drive"] and surroundings(cloud) == before
    assert result["instance"]["ports"] == first["ports"] and result["instance"]["access_ip"] == first["access_ip"]
    [boot] = result.sent("POST /servers")
    assert [nic["port"] for nic in boot.body["server"]["networks"]] == [port["id"] for port in first["ports"]]
    assert cloud.get("port", first["ports"][1]["id"])["dns_name"] == "www"
    assert not shop.present(**WHOLE, **REPLACING).ok().writes


def test_after_a_failed_boot_everything_stays_reserved_until_the_next_run(cloud, shop, run_module):
    lent = cloud.create_port(name="lent")
    declared = WHOLE | {"ports": [*WHOLE["ports"], {"existing": "lent"}], "managed_security_groups": ["unused"]}
    first = shop.present(**declared).ok()["instance"]
    before = surroundings(cloud)

    failed = shop.present(**declared, **REPLACING, flavor="spawn-fails")

    assert failed.failed and "reserved" in failed.msg and cloud.servers() == []
    for sweep in ({"min_age": 0}, {"min_age": 0, "deployment": "shop", "instances": ["web-1"]}, EVERYTHING):
        assert not run_module("orphan_port_cleanup", sweep).ok().writes
    assert run_module("deployment_info", {}).ok()["leftovers"][1:] == []
    assert "finish that first" in shop.present(state="released").msg
    again = shop.converge(**declared)["instance"]
    assert again["ports"] == first["ports"] and surroundings(cloud) == before
    assert cloud.get("port", lent["id"])["tags"] == []


def test_a_teardown_takes_what_is_reserved(cloud, shop):
    shop.present(**WHOLE).ok()
    assert shop.present(**WHOLE, **REPLACING, flavor="unschedulable").failed
    shop.tear_down()
    assert not any(surroundings(cloud).values())


def test_a_kept_boot_volume_boots_the_new_server(cloud, shop):
    kept = {"boot_volume": {"size": 1, "keep": True}, "power_state": "stopped"}
    first = shop.present(**kept).ok()["instance"]
    result = shop.converge(**kept | {"power_state": None}, user_data="#!/bin/true", on_drift="replace")
    assert "keeps its boot volume" in result["plan_text"]
    assert result["instance"]["volumes"] == first["volumes"] and result["instance"]["id"] != first["id"]
    assert the_server(cloud)["status"] == "SHUTOFF"


def test_an_old_cloud_gives_a_boot_volume_a_new_image_by_replacing_both(cloud, shop, proxy):
    image = cloud.create_image("next")
    shop.present(boot_volume=1).ok()
    [old] = cloud.volumes()
    proxy.always(quirks.max_microversion("nova", "2.79"))
    shop.refused("microversion 2.93", boot_volume=1, image="next", on_drift="rebuild")
    shop.converge(boot_volume=1, image="next", on_drift="replace")
    [new] = cloud.volumes()
    assert new["id"] != old["id"] and new["volume_image_metadata"]["image_id"] == image["id"]


def test_the_old_server_stays_if_anything_is_known_to_be_wrong(cloud, shop, proxy):
    server = shop.present().ok()["instance"]["id"]
    shop.refused("there is no server group", **REPLACING, server_group="nobodys")
    shop.refused("disks of 1 instance", **REPLACING, max_deletions=0)
    proxy.on("DELETE /servers/*", faults.refuse(403))
    assert shop.present(**REPLACING).failed and len(cloud.ports()) == 1
    volume = cloud.create_volume("theirs")
    attachment = {"volumeId": volume["id"], "delete_on_termination": True}
    cloud.request("POST", "nova", f"/servers/{server}/os-volume_attachments", {"volumeAttachment": attachment})
    cloud.wait_for("volume", volume, "in-use")
    shop.refused("it has volume theirs", **REPLACING)
    port = cloud.create_port(name="theirs")
    cloud.request("POST", "nova", f"/servers/{server}/os-interface", {"interfaceAttachment": {"port_id": port["id"]}})
    shop.refused("it has port theirs", **REPLACING)


def test_a_soft_deleted_server_lets_go_of_its_ports(soft_delete_cloud, shop):
    first = shop.present(cloud=soft_delete_cloud).ok()["instance"]
    assert shop.converge(cloud=soft_delete_cloud, **REPLACING)["instance"]["ports"] == first["ports"]
    assert the_server(soft_delete_cloud)["status"] == "ACTIVE"
