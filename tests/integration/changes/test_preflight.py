"""What cannot be undone starts only when all that can be known says that it will finish."""

from tests.integration.changes.helpers import (
    REPLACING,
    limit_members,
    private_flavor,
    sparse_image,
    surroundings,
    the_server,
)
from tests.support import faults


def test_a_flavor_that_nova_would_refuse_costs_no_server(cloud, shop):
    old = shop.present().ok()["instance"]
    cloud.create_image("pinned", hw_cpu_policy="dedicated")
    with private_flavor(cloud, "shared", {"hw:cpu_policy": "shared"}) as flavor:
        for step in ("rebuild", "replace"):
            also = {"config_drive": step == "replace", "on_drift": step}
            shop.refused("conflict in cpu_policy: shared and dedicated", flavor=flavor, image="pinned", **also)
    with private_flavor(cloud, "diskless", disk=0) as flavor:
        for check_mode in (True, False):
            shop.refused("has no disk", "add a boot_volume", flavor=flavor, on_drift="replace", check_mode=check_mode)
        cloud.set_quota(per_volume_gigabytes=1)
        shop.refused("the quota for per_volume_gigabytes", flavor=flavor, boot_volume=2, on_drift="replace")
        new = shop.converge(flavor=flavor, boot_volume=1, on_drift="replace")["instance"]
    assert new["ports"] == old["ports"] and not the_server(cloud)["image"] and cloud.volumes(status="in-use")


def test_a_full_group_a_lowered_quota_and_a_closed_zone_cost_no_server(cloud, shop, proxy):
    cloud.create("server_group", name="pair", policy="soft-affinity")
    limit_members(cloud, 1)
    shop.refused("server_group_members of pair is too low", instances=["a", "b"], server_group="pair")
    shop.present(instances=[{"name": "a", "server_group": "pair"}, "b"]).ok()
    shop.refused("server_group_members of pair is too low", name="b", server_group="pair", on_drift="replace")
    assert shop.present(name="a", server_group="pair", **REPLACING, check_mode=True).ok().changed
    cloud.set_quota(cores=1)
    shop.refused("the quota for cores is too low: 2 of 1", name="b", **REPLACING)
    cloud.set_quota(cores=0)
    shop.refused("the quota for cores is too low: 2 of 0", name="c")
    cloud.set_quota(cores=2)

    # The lab has one host, which other tests need.
    closed = {"zoneName": "east", "zoneState": {"available": False}}
    proxy.on("nova GET /os-availability-zone", faults.rewrite(lambda body: body["availabilityZoneInfo"].append(closed)))
    shop.refused("east is not available", name="b", availability_zone="east", on_drift="replace")


def test_a_rebuild_that_cinder_would_fail_is_refused_and_one_that_failed_is_mended(cloud, shop, proxy):
    declared = {"boot_volume": 1, "volumes": [{"name": "data", "size": 1}], "on_drift": "rebuild"}
    shop.present(**declared).ok()
    before, image, root = surroundings(cloud), sparse_image(cloud, "sparse"), cloud.find("volume", "web-1-boot")
    shop.refused("image sparse needs at least 2 GiB", **declared, image="sparse")
    shop.refused("has a disk of 1 GiB, and image sparse needs 2", name="web-2", image="sparse")

    def take_a_snapshot(_request):
        made = cloud.create("volume_snapshot", name="nightly", volume_id=root["id"], force=True)
        cloud.wait_for("volume_snapshot", made, "available")

    proxy.on("GET /snapshots/detail", faults.after(take_a_snapshot))
    late = shop.present(**declared, user_data="#!/bin/true")
    assert "has the snapshot nightly" in late.msg and not late.writes
    shop.refused("has the snapshot nightly", **declared, user_data="#!/bin/true", check_mode=True)
    cloud.remove("volume_snapshot", cloud.find("volume_snapshot", "nightly"))

    # Glance does not know the virtual size of every image.
    proxy.on("GET /images", faults.rewrite(lambda body: body["images"][0].update(virtual_size=None)))
    assert "went to ERROR" in shop.present(**declared, image="sparse").msg
    assert cloud.get("volume", root["id"])["status"] == "reserved"
    shop.converge(**declared | {"boot_volume": 2}, image="sparse")
    now = cloud.get("volume", root["id"])
    assert (now["status"], now["size"], now["volume_image_metadata"]["image_id"]) == ("in-use", 2, image["id"])
    assert the_server(cloud)["status"] == "ACTIVE" and surroundings(cloud) == before


def test_a_borrowed_port_keeps_its_dns_name(cloud, shop):
    port, lent = cloud.create_port(name="theirs", dns_name="other"), {"existing": "theirs"}

    def dns_name():
        return cloud.get("port", port["id"])["dns_name"]

    shop.refused("port theirs", "has the dns_name 'other'", ports=[lent])
    cloud.update("port", port["id"], dns_name="web-1")
    assert shop.present(ports=[lent], flavor="spawn-fails").failed and dns_name() == "web-1"
    shop.converge(ports=["app", lent])
    shop.converge(ports=["app"])
    assert dns_name() == "web-1"
    shop.converge(ports=["app", lent])
    shop.tear_down()
    assert dns_name() == "web-1"


def test_a_dns_name_that_cannot_be_given_back_fails_the_teardown(cloud, shop, proxy):
    port = cloud.create_port(name="theirs", dns_name="web-1")
    shop.present(ports=[{"existing": "theirs"}]).ok()
    proxy.on(f"PUT /ports/{port['id']}", faults.refuse(403))
    result = shop.absent()
    assert result.failed and port["id"] in result.msg and "dns_name is not restored" in result.msg
    assert not cloud.servers()


def test_a_volume_that_the_guest_does_not_see_grow_fails_every_run_until_a_restart(cloud, shop, proxy):
    def sized(size, **options):
        return {"volumes": [{"name": "data", "size": size}], "on_drift": "resize", **options}

    def fail_extensions(body):
        for action in body["instanceActions"]:
            action["message"] = "Error" if action["action"] == "extend_volume" else None

    shop.present(**sized(1)).ok()
    # The lab's hypervisor never fails at this. Nova lists the action as sound until its event has ended.
    endings = iter([None, "Error"])
    late = faults.rewrite(lambda body: body["instanceAction"].update(events=[{"result": next(endings)}]))
    proxy.on("GET /servers/*/os-instance-actions/*", late, times=2)
    assert "could not tell the guest" in shop.present(**sized(2)).msg and cloud.volumes()[0]["size"] == 2
    proxy.on("GET /servers/*/os-instance-actions", faults.rewrite(fail_extensions), times=None)
    for check_mode in (True, False):
        again = shop.present(**sized(2), check_mode=check_mode)
        assert again.failed and "stop and start the server" in again.msg and not again.writes
    shop.converge(**sized(2, power_state="stopped"))
    assert "portkeeper:growing" not in cloud.volumes()[0]["metadata"]
