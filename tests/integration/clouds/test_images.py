"""Images as production has them: snapshots of volume-backed servers, shared, hidden, and oddly named."""

import pytest

from tests.integration.mistakes.helpers import DATA, warned


@pytest.fixture
def snapshot_image(cloud):
    """`golden`, made by Nova from a server with a root volume of 2 GB and a data volume, which both outlive it."""
    root = cloud.create_volume("root", 2, imageRef=cloud.id("image", "lab-image"))
    devices = [
        {"uuid": volume["id"], "source_type": "volume", "destination_type": "volume", "boot_index": index}
        for index, volume in ((0, root), (-1, cloud.create_volume("extra")))
    ]
    server = cloud.boot(imageRef="", block_device_mapping_v2=devices)
    cloud.act(server, "createImage", {"name": "golden"})
    for snapshot in cloud.own("volume_snapshot"):
        cloud.wait_for("volume_snapshot", snapshot, "available")
    cloud.remove("server", server)
    return cloud.find("image", "golden")


def new_volumes(cloud):
    return [volume for volume in cloud.volumes() if volume["name"] not in {"root", "extra"}]


def test_a_boot_volume_is_made_from_the_images_snapshot_and_is_ours(cloud, shop, snapshot_image):
    shop.refused("boot_volume.size", "2 GB", image="golden", boot_volume=1)
    result = shop.converge(image="golden", boot_volume=3)
    [volume], [snapshot] = new_volumes(cloud), cloud.own("volume_snapshot", volume_id=cloud.id("volume", "root"))
    assert (volume["snapshot_id"], volume["size"], volume["status"]) == (snapshot["id"], 3, "in-use")
    assert result["instance"]["image_id"] == snapshot_image["id"] and result["instance"]["volumes"][0]["owned"]
    assert warned(result, "2 disks", "only the root")
    assert not shop.present(image=snapshot_image["id"], boot_volume=3, on_drift="fail").ok().changed
    shop.tear_down()
    assert not new_volumes(cloud)


def test_the_volumes_that_an_image_brings_go_with_the_server(cloud, shop, snapshot_image):
    cloud.set_quota(volumes=4)
    shop.refused("the quota for volumes is too low", image="golden", volumes=DATA)
    cloud.set_quota(volumes=5)
    assert warned(shop.converge(image="golden", volumes=DATA), "brings volumes")
    assert sorted(volume["size"] for volume in new_volumes(cloud)) == [1, 1, 2]
    [root] = cloud.volumes(size=2, name="")
    cloud.wait_for("volume_snapshot", cloud.create("volume_snapshot", volume_id=root["id"], force=True), "available")
    result = shop.tear_down()
    assert [item["kind"] for item in result["actions"]].count("volume") == 2 and warned(result, root["id"], "outlasts")
    cloud.wait_until(lambda: [v["id"] for v in new_volumes(cloud)] == [root["id"]], "Nova to delete the other volume")


def test_a_name_means_only_an_image_that_the_project_can_use(cloud, other_cloud, shop):
    theirs = other_cloud.create_image("base")
    members = f"/images/{theirs['id']}/members"

    def image_for(user):
        result = shop.present(image="base", check_mode=True, cloud=user)
        return "there is no image 'base'" not in result.msg and result.ok().changed

    assert not image_for(cloud.admin)
    other_cloud.request("POST", "glance", members, {"member": cloud.project_id})
    assert not image_for(cloud.admin) and not image_for(cloud)
    cloud.request("PUT", "glance", f"{members}/{cloud.project_id}", {"status": "accepted"})
    assert image_for(cloud.admin) and image_for(cloud)


def test_a_hidden_image_answers_to_its_name_unless_a_shown_one_does(cloud, shop):
    hidden = cloud.create_image("nightly", os_hidden=True)
    assert shop.present(image="nightly").ok()["instance"]["image_id"] == hidden["id"]
    shown = cloud.create_image("nightly")
    assert shop.present(name="web-2", image="nightly").ok()["instance"]["image_id"] == shown["id"]


def test_an_images_name_is_no_filter(cloud, shop):
    names = ['a:"b"', "a:b\\c", "in:x,y", "2024-05-01T10:00:00", "eq:z"]
    images = {name: cloud.create_image(name)["id"] for name in names}
    instances = [{"name": f"web-{number}", "image": name} for number, name in enumerate(names)]
    result = shop.present(instances=instances).ok()
    assert [instance["image_id"] for instance in result["instances"]] == list(images.values())
