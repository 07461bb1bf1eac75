"""From nothing to everything and back, stopped at each write."""

from itertools import count

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.integration.infrastructure.helpers import EDGE, INNER, NETWORKING, V4, WHOLE, census, picture
from tests.integration.infrastructure.test_lifecycle import BUILT
from tests.support import faults, quirks

SHARED = {key: value for key, value in WHOLE.items() if key.startswith("managed_")} | {"instances": []}
FOUNDED = {"network": 1, "subnet": 2, "router": 1, "port": 3, "keypair": 1, "server_group": 1}


def disturbed(proxy, position, fault, run):
    rule = proxy.on_write(position, FAULTS[fault])
    proxy.always(quirks.skew_date(120))
    result = run()
    proxy.clear()
    # Nothing else runs here, so no run has to wait and see whether an interface is a rival's.
    proxy.always(quirks.skew_date(120))
    assert (result.failed or result.killed) == (bool(rule.hits) and fault != "lost"), result
    return bool(rule.hits)


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_the_next_run_finishes_it_and_teardown_leaves_nothing(cloud, shop, proxy, fault):
    start = picture(cloud)
    for position in count(1):
        hit = disturbed(proxy, position, fault, lambda: shop.present(**SHARED))
        if hit and fault == "refused":
            assert picture(cloud) == start
        if fault != "killed" or position % 2:
            shop.present(**SHARED).ok()
            assert census(cloud, start) == FOUNDED and not shop.present(**SHARED).ok().writes
        disturbed(proxy, position, fault, lambda: shop.absent(prune=True))
        shop.absent(prune=True).ok()
        proxy.clear()
        assert picture(cloud) == start
        if not hit:
            assert position > 15
            return


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_a_change_in_place_is_undone_or_finished(cloud, shop, proxy, fault):
    def declared(turn):
        subnet = V4 | {"dns_nameservers": [f"192.0.2.{turn + 1}"]}
        routes = [{"destination": f"10.8.{turn}.0/24", "nexthop": "10.7.0.9"}]
        networks = [INNER | {"mtu": 1300 + turn, "subnets": [subnet]}]
        return {"instances": [], "managed_networks": networks, "managed_routers": [EDGE | {"routes": routes}]}

    shop.present(**declared(0)).ok()
    for turn in count(1):
        before = picture(cloud)
        hit = disturbed(proxy, turn, fault, lambda turn=turn: shop.present(**declared(turn)))
        assert not (hit and fault == "refused") or picture(cloud) == before
        shop.present(**declared(turn)).ok()
        proxy.clear()
        assert cloud.find("router", "shop-edge")["routes"] == declared(turn)["managed_routers"][0]["routes"]
        if not hit:
            assert turn > 5
            return


BORROWING = {"managed_networks": [INNER | {"subnets": [V4 | {"router": "router"}]}]}


@pytest.mark.parametrize("declared", [NETWORKING, BORROWING], ids=["our-router", "their-router"])
@pytest.mark.parametrize("goes_on", [True, False], ids=["rerun", "teardown"])
def test_an_interface_is_ours_before_it_has_its_mark(cloud, shop, proxy, run_module, declared, goes_on):
    start = picture(cloud)
    proxy.on("PUT /routers/*/add_router_interface", faults.done_then(faults.kill()))
    assert shop.present(instances=[], **declared).killed
    assert not run_module("orphan_port_cleanup", {"deployment": "shop", "min_age": 0}).ok().writes
    if goes_on:
        shop.present(instances=[], **declared).ok()
        [port] = cloud.own("port", description="portkeeper/1 shop")
        assert port["name"].startswith("shop-") and port["name"].endswith("-inner-v4")
        assert "joining" not in str(picture(cloud)) and not shop.present(instances=[], **declared).ok().writes
    shop.absent(prune=True).ok()
    assert picture(cloud) == start


@pytest.mark.thorough
@pytest.mark.parametrize("round_number", range(3))
def test_runs_that_start_together_share_one_of_each(cloud, shop, round_number):
    start = picture(cloud)
    for run in [shop.start(**WHOLE, name=f"web-{round_number}-{number}") for number in range(3)]:
        run.wait().ok()
    assert census(cloud, start) == BUILT | {"port": 6, "floating_ip": 3, "server": 3}
    shop.absent(prune=True).ok()
    assert picture(cloud) == start
