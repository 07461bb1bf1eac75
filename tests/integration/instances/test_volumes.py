import pytest

from tests.support import faults, quirks


def states(cloud):
    return {volume["name"]: volume["status"] for volume in cloud.volumes()}


def test_volumes_are_in_the_boot_request_and_go_with_the_instance_unless_kept(shop, cloud, run_module):
    cloud.create_volume("theirs")
    volumes = [
        {"name": "data", "size": 2, "type": "ssd", "keep": True},
        {"name": "scratch", "size": "1GB"},
        {"existing": "theirs"},
    ]
    options = {"boot_volume": {"size": 1}, "volumes": volumes}
    assert shop.present(flavor="spawn-fails", **options).failed
    assert states(cloud) == {"theirs": "available"}

    made = shop.converge(**options)
    first = made["instance"]
    [request] = made.sent("POST /servers")
    assert [device["boot_index"] for device in request.body["server"]["block_device_mapping_v2"]] == [0, -1, -1, -1]
    assert states(cloud) == dict.fromkeys(("theirs", "web-1-boot", "web-1-data", "web-1-scratch"), "in-use")
    assert first["image_id"] == cloud.id("image", "lab-image")
    data = cloud.find("volume", "web-1-data")
    assert (data["size"], data["volume_type"], data["metadata"]["portkeeper:mark"]) == (
        2,
        "ssd",
        "portkeeper/1 shop/web-1",
    )
    shop.refused("is attached to server", name="other", volumes=[{"existing": "theirs"}])

    shop.tear_down()
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().changed
    assert states(cloud) == {"theirs": "available", "web-1-data": "available"}
    assert [volume["id"] for volume in shop.converge(volumes=volumes[:1])["instance"]["volumes"]] == [data["id"]]


@pytest.mark.thorough
def test_a_volume_is_added_in_place_and_never_taken_away(shop, cloud, proxy):
    shop.present().ok()
    shop.converge(volumes=[{"name": "data", "size": 1, "keep": True}])
    assert states(cloud) == {"web-1-data": "in-use"}
    for volumes, option in (([], "volumes.data"), ([{"name": "data", "size": 5}], "volumes.data.size")):
        shop.refused(option, volumes=volumes)
        result = shop.present(volumes=volumes, on_drift="warn").ok()
        assert not result.changed and [item["option"] for item in result["instance"]["drift"]] == [option]
    proxy.on("POST /ports", faults.refuse(403))
    assert shop.present(volumes=[{"name": "data", "size": 1, "keep": False}], ports=["app", "db"]).failed
    assert cloud.find("volume", "web-1-data")["metadata"]["portkeeper:keep"] == "true"
    shop.converge(volumes=[{"name": "data", "size": 1, "keep": False}])
    shop.tear_down()
    assert states(cloud) == {}


def test_a_rebuilt_instance_gets_its_boot_volume_back(shop, cloud, proxy):
    first = shop.present(boot_volume=1).ok()["instance"]
    cloud.remove("server", first["id"])
    cloud.create_image("newer")
    proxy.always(quirks.skew_date(60))
    shop.refused("boots from a volume that exists", boot_volume=1, image="newer")
    second = shop.converge(boot_volume=1, image="newer", on_drift="warn")["instance"]
    assert second["volumes"] == first["volumes"] and [item["option"] for item in second["drift"]] == ["image"]


def test_a_volume_that_fails_or_whose_run_is_killed_does_not_leak(shop, cloud, proxy):
    before = cloud.snapshot()
    failed = shop.present(boot_volume={"size": 1, "type": "create-fails"}, security_group_rules=[])
    assert failed.failed and "web-1-boot" in failed.msg and failed.sent("POST /ports") == []
    assert cloud.snapshot() == before

    proxy.on("POST /volumes", faults.done_then(faults.kill()))
    assert shop.present(boot_volume={"size": 1, "type": "slow"}).killed
    assert list(states(cloud)) == ["web-1-boot"]
    shop.tear_down()
    assert cloud.snapshot() == before


def test_a_cloud_without_cinder_refuses_only_volumes(shop, proxy):
    proxy.always(quirks.drop_service("cinder"))
    shop.refused("boot_volume: the cloud has no Cinder", boot_volume=1)
    assert shop.present(check_mode=True).ok().changed
