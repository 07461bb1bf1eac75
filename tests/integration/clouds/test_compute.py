"""Nova with regions, unified limits, small pages, server groups and builds that abort."""

from collections import Counter

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.world import is_empty
from tests.integration.importing.helpers import imported
from tests.integration.shop import MODULE
from tests.lab import projects
from tests.lab.inside.names import UNIFIED_LIMITS_PREFIX
from tests.lab.production import NOVA_PAGE, SECOND_REGION
from tests.support import faults
from tests.support.messages import Reply
from tests.support.pool import lease

production = pytest.mark.profile("production")


@production
def test_a_second_region(cloud, shop, run_module):
    projects.show_region(cloud.admin, SECOND_REGION, cloud.project_id)
    try:
        unset = {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}
        unnamed = run_module(plant.MODULE, {"auth": cloud.auth}, env=unset)
        assert unnamed.failed and "RegionOne, RegionTwo" in unnamed.msg
        there = shop.args(auth=cloud.auth, region_name=SECOND_REGION)
        plan = run_module(MODULE, there, env=unset, check_mode=True).ok()["plan"]
        shop.refused("region", approved_plan=plan)
        assert not run_module(MODULE, there | {"approved_plan": plan}, env=unset).ok().warnings
    finally:
        projects.show_region(cloud.admin, SECOND_REGION, cloud.project_id, shown=False)


def test_a_limit_that_nobody_registered_is_left_to_nova(lab, shop):
    with lease(lab, UNIFIED_LIMITS_PREFIX) as project:
        cloud = project.fresh()
        assert cloud.request("GET", "nova", "/limits")["limits"]["absolute"]["maxTotalCores"] == 0
        shop.converge(cloud=cloud)
        assert cloud.servers(status="ACTIVE")
        shop.refused("the quota for cores is too low", cloud=cloud, config_drive=True, on_drift="replace")


@production
def test_more_servers_and_groups_than_fit_a_page(cloud, shop):
    cloud.set_quota(server_groups=-1, instances=-1, cores=-1)
    for number in range(NOVA_PAGE + 1):
        cloud.create("server_group", name=f"group-{number}", policy="soft-affinity")
    fleet = [{"name": f"web-{number}", "server_group": f"group-{number}"} for number in range(NOVA_PAGE + 1)]
    assert len(shop.converge(instances=fleet)["instances"]) == len(cloud.servers(status="ACTIVE")) == NOVA_PAGE + 1
    shop.absent(prune=True).ok()
    assert is_empty(cloud)


def test_each_member_of_a_server_group_is_placed_before_the_next_is_requested(cloud, shop, proxy):
    cloud.create("server_group", name="apart", policy="soft-anti-affinity")
    seen = []
    proxy.on("POST /servers", faults.before(lambda _: seen.append([s["hostId"] for s in cloud.servers()])), times=None)
    shop.present(instances=["a", "b", "c"], server_group="apart", metadata={"lab:spawn_seconds": "8"}).ok()
    assert list(map(len, seen)) == [0, 1, 2] and all(all(hosts) for hosts in seen)


def test_where_placement_is_slow_no_member_makes_its_ports_ahead(cloud, shop, proxy):
    """Ports that wait long for their server would pass for leftovers."""
    cloud.create("server_group", name="apart", policy="soft-anti-affinity")
    looks, shown_placed, placed_before_ports = Counter(), set(), []

    def placed_late(body):
        if server := body.get("server"):
            looks[server["id"]] += 1
            if looks[server["id"]] <= 20:  # a quarter of a second apart
                server |= {"status": "BUILD", "hostId": ""}
            else:
                shown_placed.add(server["id"])
        return body

    hidden = proxy.on(
        lambda request: request.matches("GET /servers/*") and len(shown_placed) < 2,
        faults.rewrite(placed_late),
        times=None,
    )
    proxy.on("POST /ports", faults.before(lambda _: placed_before_ports.append(len(shown_placed))), times=None)
    shop.present(instances=["a", "b", "c"], server_group="apart").ok()
    assert hidden.hits and placed_before_ports == [0, 1, 2] and len(cloud.servers(status="ACTIVE")) == 3


@pytest.mark.parametrize("hidden_looks", [4, float("inf")], ids=["soon", "never"])
def test_a_rollback_puts_up_its_notice_once_the_server_has_a_host_or_stops_waiting(cloud, shop, proxy, hidden_looks):
    """Nova loses a description that it is given before that."""
    hidden, before_notice = [], []

    def placed_late(body):
        if "server" in body and refused.hits and len(hidden) < hidden_looks:
            body["server"] |= {"status": "BUILD", "hostId": ""}
            hidden.append(body)
        return body

    refused = proxy.on("POST /floatingips", faults.refuse(403), times=None)
    proxy.on("GET /servers/*", faults.rewrite(placed_late), times=None)
    proxy.on("PUT /servers/*", faults.before(lambda _: before_notice.append(len(hidden))), times=None)
    assert shop.present(floating_ip="public").failed and is_empty(cloud)
    assert 4 <= before_notice[0] <= 42  # 20 s of looks, half a second apart


def test_a_build_that_aborts_while_its_deletion_is_queued(cloud, shop, proxy):
    failing = {"lab:spawn_seconds": "8", "lab:spawn_fail": "abort"}
    shop.present(metadata=failing, wait=False).ok()
    cloud.wait_until(lambda: cloud.servers()[0]["OS-EXT-STS:task_state"] == "spawning")

    def slowly(_request):
        cloud.wait_for("server", cloud.servers()[0], "ERROR")

    # The window is a moment long on the lab, so the proxy accepts the deletion and lets the build end first.
    proxy.on("DELETE /servers/*", lambda request, _: slowly(request) or Reply.of(204, b""))
    assert len(shop.absent().ok().sent("DELETE /servers/*")) == 2
    assert is_empty(cloud)


def test_import_declares_only_a_zone_that_a_server_is_pinned_to(cloud, run_module, proxy):
    cloud.boot("free")
    cloud.boot("pinned", availability_zone="nova")
    # With one zone there is nothing to declare, and the lab has one host.
    east = {"zoneName": "east", "zoneState": {"available": True}}
    second_zone = faults.rewrite(lambda body: body["availabilityZoneInfo"].append(east))
    proxy.on("nova GET /os-availability-zone", second_zone, times=None)
    declared = imported(run_module)
    assert declared["instances"][1] == {"name": "pinned", "availability_zone": "nova"}
    assert str(declared).count("availability_zone") == 1
