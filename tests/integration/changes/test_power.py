from tests.integration.changes.helpers import flavor_of, the_server


def test_each_state_is_reached_from_the_others(cloud, shop):
    def status(**options):
        shop.converge(**{"on_drift": "warn", **options})
        return the_server(cloud)["status"]

    assert status(power_state="stopped", wait=False) == "SHUTOFF"
    assert not shop.present().ok().writes
    assert not shop.present(power_state="running", ignore_changes=["power_state"]).ok().writes
    assert status(flavor="medium", on_drift="resize") == "SHUTOFF"
    assert status(power_state="shelved", tags=["a"]).startswith("SHELVED")
    cloud.wait_for("server", the_server(cloud), "SHELVED_OFFLOADED")
    shop.refused("power_state: running would bring it back first", on_drift="resize")
    assert status(power_state="stopped", tags=["b"]) == "SHUTOFF" and "b" in the_server(cloud)["tags"]
    assert status(power_state="running") == "ACTIVE"
    cloud.act(the_server(cloud), "suspend")
    cloud.wait_for("server", the_server(cloud), "SUSPENDED")
    assert status(power_state="running", on_drift="resize") == "ACTIVE" and flavor_of(the_server(cloud)) == "small"
    cloud.act(the_server(cloud), "lock")
    locked = shop.present(power_state="stopped")
    assert locked.failed and "is locked" in locked.msg and not locked.writes


def test_a_shelved_servers_reserved_volume_delays_neither_waking_nor_teardown(cloud, shop):
    def shelve():
        shop.converge(power_state="shelved", **data)
        cloud.wait_for("server", the_server(cloud), "SHELVED_OFFLOADED")

    data = {"volumes": [{"name": "data", "size": 1}]}
    shelve()
    woken = shop.present(power_state="running", **data).ok()
    before_waking = woken.requests[: woken.requests.index(woken.writes[0])]
    assert sum(request.matches("GET /volumes/detail") for request in before_waking) == 1
    assert [volume["status"] for volume in cloud.volumes()] == ["in-use"]
    shelve()
    shop.absent().ok()
    assert not cloud.servers() and not cloud.volumes() and not cloud.ports()
