"""`rebuild` and `replace` by name, and an instance's own `on_drift`."""

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.support import quirks

from .helpers import WHOLE, actions_on, flavor_of, surroundings, the_server

BOTH = {"instances": ["web-1", "db-1"]}


def rebuilds(cloud, name):
    return len(actions_on(cloud, cloud.find("server", name), "rebuild"))


def test_only_the_named_are_rebuilt_or_replaced_and_only_in_that_run(cloud, shop):
    web, database = shop.present(**BOTH).ok()["instances"]
    predicted = shop.present(**BOTH, rebuild="web-1", check_mode=True).ok()
    assert "asked for by name (is rebuilt, and LOSES ITS ROOT DISK)" in predicted["plan_text"] and not predicted.writes
    shop.refused("give rebuild: [web-1] again", **BOTH, approved_plan=predicted["plan"])
    shop.refused("would also need to", **BOTH, rebuild=["web-1", "db-1"], approved_plan=predicted["plan"])
    shop.present(**BOTH, rebuild=["web-1"], approved_plan=predicted["plan"]).ok()
    assert not shop.present(**BOTH).ok().writes
    assert (rebuilds(cloud, "web-1"), rebuilds(cloud, "db-1")) == (1, 0)

    same, new = shop.present(**BOTH, replace=["db-1"], rebuild=["web-1"]).ok()["instances"]
    assert same["id"] == web["id"] and new["id"] != database["id"] and new["ports"] == database["ports"]
    assert rebuilds(cloud, "web-1") == 2 and not shop.present(**BOTH).ok().writes


def test_what_may_not_be_named_is_refused(shop):
    guarded = {"instances": ["web-1", {"name": "db-1", "protect": True}]}
    shop.present(**guarded).ok()
    for step in ("rebuild", "replace"):
        shop.refused(f"{step}: 'web1' is not declared; did you mean web-1?", **guarded, **{step: "web1"})
        shop.refused("is a pattern", **guarded, **{step: "web-*"})
        shop.refused("limit leaves web-1 out", **guarded, **{step: "web-1"}, limit="db-1")
        shop.refused("protect", "unprotect", **guarded, **{step: "db-1"}, check_mode=True)
        shop.refused("disks of 1 instance", **guarded, **{step: "web-1"}, max_deletions=0)
        assert "needs state: present" in shop.absent(**{step: "web-1"}).msg


def test_a_boot_volume_is_wiped_only_by_a_rebuild_and_never_if_it_is_kept(cloud, shop):
    shop.present(boot_volume=1).ok()
    [first] = cloud.volumes()
    assert "keeps its boot volume" in shop.present(boot_volume=1, replace="web-1").ok()["plan_text"]
    assert [volume["id"] for volume in cloud.volumes()] == [first["id"]]
    shop.present(boot_volume=1, replace="web-1", rebuild="web-1").ok()
    assert [volume["id"] == first["id"] for volume in cloud.volumes()] == [False]
    shop.refused("is to be kept, and is never wiped", boot_volume={"size": 1, "keep": True}, rebuild="web-1")


def test_a_server_in_error_is_rebuilt_when_it_is_named_and_a_new_one_is_only_booted(cloud, shop):
    server = shop.present(rebuild="web-1", replace="web-1").ok()["instance"]
    assert rebuilds(cloud, "web-1") == 0
    cloud.admin.act(server, "os-resetState", {"state": "error"})
    assert shop.present().failed
    assert shop.present(rebuild="web-1").ok()["instance"]["status"] == "ACTIVE"


def test_an_instances_on_drift_overrides_the_tasks(cloud, shop):
    shop.present(**BOTH).ok()
    changed = {"flavor": "medium", "on_drift": "resize"}
    shop.refused(
        "instance db-1", "flavor is small", instances=["web-1", {"name": "db-1", "on_drift": "fail"}], **changed
    )
    result = shop.present(instances=["web-1", {"name": "db-1", "on_drift": "warn"}], **changed).ok()
    assert [flavor_of(server) for server in cloud.servers()] == ["small", "medium"] and "db-1" in result.warnings[0]
    shop.converge(instances=["web-1", {"name": "db-1", "on_drift": "resize"}], flavor="medium")


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("step", ["rebuild", "replace"])
def test_a_run_that_meets_a_fault_takes_the_step_at_most_once(cloud, shop, proxy, step, fault):
    declared = WHOLE | {"ports": ["app"]}
    shop.present(**declared).ok()
    before = surroundings(cloud)
    for position in range(1, 20):
        rule = proxy.on_write(position, FAULTS[fault])
        proxy.always(quirks.skew_date(120))
        result = shop.present(**declared, **{step: "web-1"})
        accepted = [write for write in result.writes if write.cloud_status == 202]
        assert sum("rebuild" in write.body or "server" in write.body for write in accepted) <= 1
        assert result.failed or result.killed or result.changed
        proxy.clear()
        # By then a reservation counts as given up.
        proxy.always(quirks.skew_date(3600))
        shop.present(**declared).ok()
        proxy.clear()
        assert surroundings(cloud) == before and the_server(cloud)["status"] == "ACTIVE"
        if not rule.hits:
            return
    pytest.fail("the writes did not end")
