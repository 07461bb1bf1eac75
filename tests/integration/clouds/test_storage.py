"""Cinder with several zones, back ends that round, shared volumes, and outages."""

import sqlite3
from contextlib import closing

import pytest

from tests.integration.faults.world import is_empty
from tests.integration.mistakes.helpers import DATA
from tests.support import faults

production = pytest.mark.profile("production")


@production
def test_a_fleet_shares_one_multiattach_volume(cloud, shop):
    volume = cloud.create_volume("quorum", volume_type="multiattach")
    booting, attaching = [f"web-{n}" for n in range(3)], ["old-1", "old-2"]
    shop.present(instances=attaching).ok()
    result = shop.converge(instances=booting + attaching, volumes=[{"existing": "quorum"}])
    attached = {item["server_id"] for item in cloud.get("volume", volume["id"])["attachments"]}
    assert attached == {server["id"] for server in cloud.servers(status="ACTIVE")} and len(attached) == 5
    assert not [request for request in result.writes if request.status >= 400]
    shop.absent(prune=True).ok()
    assert cloud.wait_for("volume", volume, "available")["attachments"] == []


@production
def test_volumes_follow_the_servers_zone(cloud, shop):
    """Nova attaches none from another zone."""
    by_default = cloud.create_volume(volume_type="anywhere")
    assert by_default["availability_zone"] == "far"
    cloud.remove("volume", by_default)
    anywhere = {"size": 1, "type": "anywhere"}
    shop.converge(availability_zone="nova", boot_volume=anywhere)
    shop.converge(boot_volume=anywhere, volumes=[{"name": "data", **anywhere}])
    assert [(v["availability_zone"], v["status"]) for v in cloud.volumes()] == [("nova", "in-use")] * 2


@production
def test_a_size_that_the_back_end_rounds_up_is_no_drift(cloud, shop):
    def sized(size):
        return {"volumes": [{"name": "data", "size": size, "type": "coarse"}], "on_drift": "fail"}

    shop.converge(**sized(3))
    assert [volume["size"] for volume in cloud.volumes()] == [8]
    assert not shop.present(**sized(8)).ok().changed
    # Growing it to 4 would give the same 8.
    assert not shop.present(**sized(4)).ok().changed
    shop.refused("volumes.data.size is 8, not 2", **sized(2))


def test_a_teardown_while_cinder_is_down_takes_all_that_has_no_volumes(cloud, shop, proxy):
    shop.present(instances=["plain", {"name": "db", "volumes": DATA}]).ok()
    proxy.on("cinder *", faults.refuse(503), times=None)
    result = shop.absent(prune=True)
    assert result.failed and result.changed
    assert "volumes could not be looked for" in result.msg and "instance db: it has volumes" in result.msg
    assert [record["name"] for record in (*cloud.servers(), *cloud.ports())] == ["db", "db-app"]
    proxy.clear()
    shop.absent(prune=True).ok()
    assert is_empty(cloud)


@pytest.mark.profile("plain")
def test_a_key_that_cinder_holds_twice_can_still_be_changed(cloud, shop):
    """As two adoptions at once can leave it."""
    shop.present(volumes=[{"name": "data", "size": 1, "keep": False}]).ok()
    [volume] = cloud.volumes()
    twin = "INSERT INTO volume_metadata (volume_id, key, value, deleted) VALUES (?, 'portkeeper:keep', 'false', 0)"
    with closing(sqlite3.connect(cloud.lab.data / "cinder.db", 120)) as database, database:
        database.execute(twin, [volume["id"]])
    shop.converge(volumes=[{"name": "data", "size": 1, "keep": True}])
    assert cloud.get("volume", volume["id"])["metadata"] == volume["metadata"] | {"portkeeper:keep": "true"}
