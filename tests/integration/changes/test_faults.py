"""Each change to a server, stopped at each of its writes, swept, and run again."""

from itertools import count

import pytest

from tests.integration.changes.helpers import WHOLE, actions_on, flavor_of, sparse_image, surroundings, the_server
from tests.integration.faults.leaks import Secrets
from tests.integration.faults.test_every_write import FAULTS
from tests.support import faults, quirks

BASE = WHOLE | {"ports": WHOLE["ports"][1:], "on_drift": "replace"}


def resizing(turn):
    return {"flavor": ("small", "medium")[turn % 2], "volumes": [{"name": "data", "size": turn + 1}]}


def rebuilding(turn):
    return {"user_data": f"{WHOLE['user_data']}# {turn}"}


def replacing(turn):
    return {"scheduler_hints": {"turn": str(turn)}}


def reimaging(turn):
    return {**replacing(turn), "boot_volume": 1, "image": ("lab-image", "next")[turn % 2]}


def shelving(turn):
    return {"power_state": ("shelved", "stopped")[turn % 2], "tags": [str(turn)]}


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("change", [resizing, rebuilding, replacing, reimaging, shelving])
def test_one_server_is_left_with_its_addresses_and_data(cloud, shop, run_module, proxy, change, fault):
    cloud.create_image("next")
    first = shop.present(**BASE | change(0)).ok()["instance"]
    before = surroundings(cloud)
    for turn in count(1):
        declared, old = BASE | change(turn), the_server(cloud)
        rule = proxy.on_write(turn, FAULTS[fault])
        # Nothing else runs here, so no run has to wait and see whether a claim is a rival's.
        proxy.always(quirks.skew_date(120))
        secrets = Secrets(proxy)
        result = shop.present(**declared)
        secrets.assert_not_in(result.output)
        assert (result.failed or result.killed) == (bool(rule.hits) and fault != "lost"), result
        proxy.clear()
        run_module("orphan_port_cleanup", {"min_age": 0}).ok()
        proxy.always(quirks.skew_date(120))
        again = shop.present(**declared).ok()["instance"]
        proxy.clear()

        server = the_server(cloud)
        assert not shop.present(**declared | {"on_drift": "fail"}).ok().writes
        assert surroundings(cloud) == before and again["ports"] == first["ports"]
        assert flavor_of(server) == declared.get("flavor", "small") and len(cloud.volumes()) == 1 + (
            change is reimaging
        )
        assert (server["id"] != old["id"]) == (change in {replacing, reimaging})
        assert len(actions_on(cloud, server, "rebuild")) == (turn if change is rebuilding else 0)
        if not rule.hits:
            assert turn > 2
            return


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_while_reserved_volumes_are_mended_is_left_to_the_next_run(cloud, shop, proxy, fault):
    declared = {"boot_volume": 1, "volumes": WHOLE["volumes"], "on_drift": "rebuild"}
    shop.present(**declared).ok()
    before = surroundings(cloud)
    sparse_image(cloud, "sparse")
    proxy.on("GET /images", faults.rewrite(lambda body: body["images"][0].update(virtual_size=None)))
    assert "went to ERROR" in shop.present(**declared, image="sparse").msg

    rule = proxy.on("POST /attachments/*/action", FAULTS[fault])
    shop.present(**declared)
    shop.present(**declared).ok()

    server = the_server(cloud)
    assert rule.hits and server["status"] == "ACTIVE" and surroundings(cloud) == before
    assert len(actions_on(cloud, server, "rebuild")) == 2


@pytest.mark.thorough
@pytest.mark.parametrize("change", [resizing, rebuilding, replacing])
def test_two_runs_at_once_make_the_change_once(cloud, shop, change):
    # Nova refuses a second rebuild only while the first lasts, which on the fake hypervisor is no time at all.
    base = BASE | {"metadata": {"lab:spawn_seconds": "8"}}
    shop.present(**base | change(0)).ok()
    before = surroundings(cloud)
    for run in [shop.start(**base | change(1)) for _ in range(2)]:
        run.wait().ok()
    assert not shop.present(**base | change(1) | {"on_drift": "fail"}).ok().writes
    assert surroundings(cloud) == before and len(actions_on(cloud, the_server(cloud), "rebuild")) == (
        change is rebuilding
    )
