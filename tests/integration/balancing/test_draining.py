"""A member is out of service before its server is, and back before the next goes."""

import pytest

from tests.support import faults, quirks

from .helpers import BALANCED, edit_member, front, serving

THREE = BALANCED | {"instances": "web-[1:3]"}
ALL = ["web-1-web", "web-2-web", "web-3-web"]


def test_a_rolling_rebuild_keeps_two_serving_and_none_whose_server_is_down(cloud, shop, proxy, watcher):
    slow = THREE | {"metadata": {"lab:spawn_seconds": "3"}}
    shop.present(**slow).ok()
    edit_member(cloud, "web-2-web", weight=5)
    sightings = []

    def look(_request):
        # In this order, a server that is seen down was down while its member was seen.
        before, members, after = (cloud.servers(), cloud.members(), cloud.servers())
        down = {a["name"] for a, b in zip(before, after, strict=True) if "ACTIVE" not in {a["status"], b["status"]}}
        healthy = [one for one in members if one["weight"] and one["operating_status"] == "ONLINE"]
        sightings.append((len(healthy), down, {one["name"].removesuffix("-web") for one in members if one["weight"]}))

    cloud.wait_until(lambda: {member["operating_status"] for member in cloud.members()} == {"ONLINE"})
    proxy.on(lambda request: request.is_write or request.matches("GET /servers"), faults.after(look), times=None)
    result = shop.present(**slow | {"drain_time": 2}, rebuild="web-[1:3]").ok()

    assert min(healthy for healthy, _, _ in sightings) == 2
    assert not any(down & up for _, down, up in sightings) and any(down for _, down, _ in sightings)
    assert [(one["weight"], len(one["tags"])) for one in cloud.members()] == [(1, 2), (5, 2), (1, 2)]
    drain, rebuild = result.writes[:2]
    assert drain.service == "octavia" and rebuild.started - drain.started > 2


@pytest.mark.parametrize(
    "change",
    [{"flavor": "medium", "on_drift": "resize"}, {"replace": "web-1"}, {"power_state": "shelved"}],
    ids=["resize", "replace", "shelve"],
)
def test_each_disruption_is_drained(cloud, shop, watcher, change):
    shop.present(**BALANCED).ok()
    [member] = cloud.members()
    assert "drained: no -> yes" in shop.present(**BALANCED | change, check_mode=True).ok()["plan_text"]
    shop.present(**BALANCED | change).ok()
    if "power_state" in change:
        assert not serving(cloud) and not shop.present(**BALANCED).ok().writes
        shop.converge(**BALANCED, power_state="running")
    assert [(one["id"], one["weight"], sorted(one["tags"])) for one in cloud.members()] == [
        (member["id"], 1, sorted(member["tags"]))
    ]


def test_one_that_stays_unhealthy_stops_the_rest_in_the_next_run_too(cloud, shop, watcher):
    down = front(tags=["lab:down=10.10.1.246"]) | {"health_timeout": 6}
    fleet = {"instances": [{"name": "web-1", "ports": [{"network": "app", "ip_address": "10.10.1.246"}]}, "web-2"]}
    shop.present(**down | fleet).ok()
    for rebuilt in ("web-[1:2]", "web-2"):
        result = shop.present(**down | fleet, rebuild=rebuilt)
        assert "is still ERROR after 6s" in result.msg and "not started, since web-1 failed" in result.msg
    assert not result.sent("POST /servers/*/action") and serving(cloud) == ALL[:2]
    shop.present(**down | fleet | {"health_timeout": 0}, rebuild="web-2").ok()
    assert not shop.present(**down | fleet).ok().writes


def test_a_refused_step_leaves_it_serving_and_a_killed_run_is_finished(cloud, shop, proxy):
    shop.present(**BALANCED).ok()
    proxy.on("POST /servers/*/action", faults.refuse(403))
    assert shop.present(**BALANCED, rebuild="web-1").failed and serving(cloud) == ALL[:1]

    proxy.on("POST /servers/*/action", faults.kill())
    assert shop.present(**BALANCED, rebuild="web-1").killed and not serving(cloud)
    # The run that drained it may yet be alive.
    waiting = shop.present(**BALANCED, timeout=5)
    assert "timed out" in waiting.msg and not waiting.writes
    proxy.always(quirks.skew_date(120))
    assert "finishes the work of an earlier run" in shop.converge(**BALANCED)["plan_text"]
    assert serving(cloud) == ALL[:1]


def test_one_that_someone_else_took_out_stays_out_and_a_stopped_server_joins_drained(cloud, shop):
    shop.present(**BALANCED).ok()
    edit_member(cloud, "web-1-web", weight=0)
    assert not shop.present(**BALANCED, rebuild="web-1").ok().sent("octavia PUT *")
    shop.converge(**BALANCED, name="web-2", power_state="stopped")
    assert len(cloud.members()) == 2 and not serving(cloud)
    cloud.act(cloud.servers()[1], "os-start")
    cloud.wait_for("server", cloud.servers()[1], "ACTIVE")
    shop.converge(**BALANCED, name="web-2")
    assert serving(cloud) == ["web-2-web"]
