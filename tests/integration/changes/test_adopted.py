"""An adopted server is replaced like any other, although Nova would delete its ports and volumes with it."""

from itertools import count

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.integration.importing.helpers import disk
from tests.support import faults, quirks

from .helpers import surroundings, the_server

DECLARED = {
    "adopt": "all",
    "floating_ip": "public",
    "user_data": "#cloud-config\n",
    "volumes": [{"name": "data", "size": 1, "cloud_name": "data", "keep": False}],
}
REPLACED = DECLARED | {"replace": "web-1"}


def adopt_one_of_novas_making(cloud, shop):
    image = {"uuid": cloud.id("image", "lab-image"), "source_type": "image", "destination_type": "local"}
    devices = [image | {"boot_index": 0}, disk(cloud.create_volume("data"), delete_on_termination=True)]
    server = cloud.boot("web-1", block_device_mapping_v2=devices)
    [port] = cloud.ports()
    cloud.create_floating_ip(cloud.update("port", port["id"], name="eth0"))
    assert not shop.present(**DECLARED, cloud=cloud).ok().warnings
    return server


def test_it_is_replaced_on_the_same_port_and_volume(cloud, shop):
    old = adopt_one_of_novas_making(cloud, shop)
    before = surroundings(cloud)
    plan = shop.present(**REPLACED, check_mode=True).ok()["plan"]
    shop.present(**REPLACED, approved_plan=plan).ok()
    assert the_server(cloud)["id"] != old["id"] and surroundings(cloud) == before
    assert not shop.present(**DECLARED).ok().writes
    shop.tear_down()
    assert not (cloud.ports() or cloud.volumes()) and len(cloud.floating_ips()) == 1


def test_where_the_cloud_only_soft_deletes_too(soft_delete_cloud, shop):
    soft_delete_cloud.boot("web-1")
    declared = {"cloud": soft_delete_cloud, "adopt": True, "user_data": "#cloud-config\n"}
    first = shop.present(**declared).ok()["instance"]
    assert shop.present(**declared, replace="web-1").ok()["instance"]["ports"] == first["ports"]
    assert the_server(soft_delete_cloud)["status"] == "ACTIVE"


def test_keep_is_made_true_on_a_volume_that_nova_would_delete(cloud, shop):
    server = adopt_one_of_novas_making(cloud, shop)
    assert not shop.converge(**DECLARED | {"volumes": [DECLARED["volumes"][0] | {"keep": True}]}).warnings
    cloud.remove("server", server)
    assert cloud.wait_for("volume", cloud.find("volume", "data"), "available")


@pytest.mark.parametrize("fault", [faults.refuse(403), faults.kill()], ids=["refused", "killed"])
def test_a_server_that_stays_after_all_gets_its_port_back(cloud, shop, proxy, fault):
    server = adopt_one_of_novas_making(cloud, shop)
    proxy.on("DELETE /servers/*", fault)
    result = shop.present(**REPLACED)
    if result.killed:
        waiting = shop.present(**DECLARED, timeout="8s")
        assert "timed out" in waiting.msg and not waiting.writes
        proxy.always(quirks.skew_date(3600))
        assert not shop.present(**DECLARED).ok().sent("POST /servers/*/os-interface")
    assert [port["device_id"] for port in cloud.ports()] == [server["id"]] == [the_server(cloud)["id"]]
    assert not shop.present(**DECLARED).ok().writes


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_is_lost_at_any_write_before_the_old_server_is_gone(cloud, shop, proxy, run_module, fault):
    for position in count(1):
        old = adopt_one_of_novas_making(cloud, shop)
        before = surroundings(cloud)
        rule = proxy.on_write(position, FAULTS[fault])
        shop.present(**REPLACED)
        proxy.clear()
        run_module("orphan_port_cleanup", {"min_age": 0}).ok()
        proxy.always(quirks.skew_date(120))
        is_left = any(server["id"] == old["id"] for server in cloud.servers())
        shop.present(**REPLACED if is_left else DECLARED).ok()
        proxy.clear()
        assert the_server(cloud)["id"] != old["id"] and surroundings(cloud) == before
        shop.absent(floating_ip={"network": "public", "keep": False}).ok()
        assert not any(surroundings(cloud).values())
        if rule.hits[0].method == "DELETE":
            assert position > 4
            return


@pytest.mark.thorough
def test_two_runs_at_once_lose_nothing(cloud, shop):
    old = adopt_one_of_novas_making(cloud, shop)
    before = surroundings(cloud)
    for run in [shop.start(**DECLARED, config_drive=True, on_drift="replace") for _ in range(2)]:
        run.wait().ok()
    assert the_server(cloud)["id"] != old["id"] and surroundings(cloud) == before
