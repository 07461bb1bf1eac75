"""Cinder and Glance."""

import json

from tests.contract.probes import NOBODY, again, pick, refusal, status_of
from tests.integration.cleanup.helpers import ids
from tests.integration.mistakes.helpers import set_metadata


def test_images(cloud):
    [image] = cloud.list("image", name="lab-image")
    assert pick(image, "status", "visibility") == ("active", "public") and image["owner"] != cloud.project_id
    assert cloud.list("image", name="lab") == [] and cloud.get("image", NOBODY) is None
    own = cloud.create_image("own")
    assert pick(again(cloud, "image", own), "status", "visibility", "owner") == ("active", "shared", cloud.project_id)
    cloud.remove("image", own)


def test_a_volume_from_an_image_and_its_metadata(cloud):
    image_id = cloud.id("image", "lab-image")
    made = cloud.create("volume", name="boot", size=1, imageRef=image_id, metadata={"whose": "ours"})
    assert made["status"] == "creating"
    volume = cloud.wait_for("volume", made, "available")
    assert pick(volume, "volume_type", "snapshot_id", "source_volid", "multiattach") == ("hdd", None, None, False)
    assert volume["volume_image_metadata"]["image_name"] == "lab-image"
    assert volume["volume_image_metadata"]["image_id"] == image_id and volume["attachments"] == []
    set_metadata(cloud, "volume", volume, {"more": "1"})
    [listed] = cloud.list("volume", metadata=json.dumps({"whose": "ours"}), limit=1)
    assert listed["metadata"] == {"whose": "ours", "more": "1"}
    set_metadata(cloud, "volume", volume, {"whose": "theirs"}, whole=True)
    assert cloud.list("volume", metadata=json.dumps({"whose": "ours"})) == []
    assert cloud.update("volume", volume["id"], name="renamed")["name"] == "renamed"


def test_a_snapshot_holds_its_volume_and_a_deletion_can_fail(cloud):
    volume = cloud.create_volume(metadata={"lab:delete_fail": "1", "lab:delete_seconds": "1"})
    snapshot = cloud.wait_for("volume_snapshot", cloud.create("volume_snapshot", volume_id=volume["id"]), "available")
    assert [item["volume_id"] for item in cloud.request("GET", "cinder", "/snapshots")["snapshots"]] == [volume["id"]]
    assert refusal(cloud.delete, "volume", volume["id"]) == (400, "badRequest")
    cloud.remove("volume_snapshot", snapshot)
    cloud.delete("volume", volume["id"])
    assert again(cloud, "volume", volume)["status"] in {"deleting", "error_deleting"}
    assert status_of(cloud.delete, "volume", volume["id"]) == 400
    cloud.wait_for("volume", volume, "error_deleting")


def test_a_volume_that_failed_can_go(cloud):
    volume = cloud.create_volume(volume_type=cloud.id("volume_type", "create-fails"))
    assert pick(volume, "status", "volume_type") == ("error", "create-fails")
    cloud.remove("volume", volume)
    assert refusal(cloud.request, "GET", "cinder", f"/volumes/{volume['id']}") == (404, "itemNotFound")


def test_what_cinder_refuses_to_make(cloud):
    assert status_of(cloud.create_volume, volume_type="nothing") == 404
    assert status_of(cloud.create_volume, availability_zone="nowhere") == 400
    used = len(ids(*cloud.volumes()))
    cloud.set_quota(volumes=used)
    limits = cloud.request("GET", "cinder", "/limits")["limits"]["absolute"]
    assert pick(limits, "totalVolumesUsed", "maxTotalVolumes", "totalGigabytesUsed") == (used, used, used)
    assert refusal(cloud.create_volume) == (413, "overLimit")
    assert (
        "totalVolumesUsed" not in cloud.as_user("no-quotas").request("GET", "cinder", "/limits")["limits"]["absolute"]
    )
    cloud.set_quota(volumes=-1)


def test_one_key_of_a_volume_or_snapshot_is_set_and_removed(cloud):
    volume = cloud.create_volume(metadata={"keep": "1"})
    made = cloud.create("volume_snapshot", volume_id=volume["id"], metadata={"keep": "1"})
    snapshot = cloud.wait_for("volume_snapshot", made, "available")
    assert snapshot["os-extended-snapshot-attributes:project_id"] == cloud.project_id
    for kind, path in (("volume", f"/volumes/{volume['id']}"), ("volume_snapshot", f"/snapshots/{snapshot['id']}")):
        cloud.request("POST", "cinder", f"{path}/metadata", {"metadata": {"a:b": "c"}})
        assert cloud.get(kind, path.rpartition("/")[2])["metadata"] == {"keep": "1", "a:b": "c"}
        assert [status_of(cloud.request, "DELETE", "cinder", f"{path}/metadata/a:b") for _ in range(2)] == [None, 404]
