"""No disk is wiped twice, or after its owner has said to keep it, or because a name has moved."""

import pytest

from tests.integration.changes.helpers import REPLACING, actions_on, the_server
from tests.integration.cleanup.helpers import ids
from tests.support import faults

KEPT = {"size": 1, "keep": True}


def let_nova_give_up_a_rebuild(shop, proxy, **options):
    failure = {"instanceActions": [{"action": "rebuild", "message": "Error"}]}
    proxy.on("GET /servers/*/os-instance-actions", faults.rewrite(lambda _: failure))
    assert shop.present(user_data="#!/bin/true", on_drift="rebuild", **options).failed


def test_a_copy_of_a_snapshot_is_rebuilt_once(cloud, shop):
    cloud.create_image("next")
    shop.present(boot_volume=1).ok()
    metadata = {"portkeeper:image": cloud.id("image", "lab-image")}
    cloud.request("POST", "cinder", f"/volumes/{cloud.volumes()[0]['id']}/metadata", {"metadata": metadata})

    for _ in range(2):
        shop.present(boot_volume=1, image="next", on_drift="rebuild").ok()

    assert len(actions_on(cloud, the_server(cloud), "rebuild")) == 1


def test_keep_saves_the_disk_of_a_failed_rebuild(cloud, shop, proxy):
    shop.present(boot_volume=1).ok()
    disks = ids(*cloud.volumes())
    let_nova_give_up_a_rebuild(shop, proxy, boot_volume=1)

    shop.present(boot_volume=KEPT, on_drift="replace").ok()

    assert ids(*the_server(cloud)["os-extended-volumes:volumes_attached"]) == disks


def test_keep_saves_the_disk_of_a_killed_replacement(cloud, shop, proxy):
    cloud.create_image("next")
    shop.present(boot_volume=1).ok()
    disks = ids(*cloud.volumes())
    proxy.on("DELETE /volumes/*", faults.kill())
    assert shop.present(boot_volume=1, image="next", **REPLACING).killed

    shop.present(boot_volume=KEPT).ok()

    assert ids(*cloud.volumes()) == ids(*the_server(cloud)["os-extended-volumes:volumes_attached"]) == disks


@pytest.mark.parametrize("how", ["by hand", "accepted"])
def test_a_failed_rebuild_can_be_settled_without_another(cloud, shop, proxy, how):
    shop.present().ok()
    let_nova_give_up_a_rebuild(shop, proxy)

    # Nova's own record of the rebuild is clean, as after one by hand.
    shop.present(**{"on_drift": "rebuild"} if how == "by hand" else {"ignore_changes": ["root_disk"]}).ok()

    assert not shop.present(on_drift="rebuild").ok().writes
    assert len(actions_on(cloud, the_server(cloud), "rebuild")) == 1


def test_a_name_that_stood_for_the_same_image_may_move(cloud, shop):
    first = cloud.create_image("debian")
    shop.present(image=first["id"]).ok()
    shop.present(image="debian", on_drift="rebuild").ok()
    cloud.delete("image", first["id"])
    cloud.create_image("debian")

    assert not shop.present(image="debian", on_drift="rebuild").ok().writes


def test_a_volume_that_outlived_its_server_is_not_wiped_for_a_name_that_has_moved(cloud, shop):
    first = cloud.create_image("debian")
    shop.present(image="debian", boot_volume=1).ok()
    cloud.remove("server", the_server(cloud))
    cloud.wait_for("volume", cloud.volumes()[0], "available")
    cloud.delete("image", first["id"])
    cloud.create_image("debian")
    shop.present(image="debian", boot_volume=1).ok()

    rerun = shop.present(image="debian", boot_volume=1, on_drift="rebuild").ok()

    assert not rerun.writes and cloud.volumes()[0]["volume_image_metadata"]["image_id"] == first["id"]


def test_a_stopped_server_stays_stopped_after_a_late_kill(cloud, shop, proxy):
    shop.present(power_state="stopped").ok()
    proxy.on("POST /servers/*/action", faults.kill())
    assert shop.present(**REPLACING).killed

    shop.present(**REPLACING).ok()

    assert the_server(cloud)["status"] == "SHUTOFF"
    assert len(cloud.ports()) == 1
