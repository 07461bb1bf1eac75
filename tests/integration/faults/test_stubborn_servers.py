"""Servers that do not simply go when they are deleted."""

import time
from functools import partial

import pytest

from tests.integration.cleanup.helpers import remaining
from tests.integration.faults.scenarios import ABSENT, CLEANUP, SMALL, SWEEP_ALL
from tests.integration.faults.world import is_empty
from tests.support import faults
from tests.support.messages import Reply


@pytest.mark.thorough
def test_a_soft_deleted_server_is_gone_for_teardown_and_its_name_is_free(soft_delete_cloud, run):
    cloud, run = soft_delete_cloud, partial(run, cloud=soft_delete_cloud)
    first = run(SMALL).ok()["instance"]
    result = run(ABSENT).ok()
    assert "SOFT_DELETED" in result.warnings[0]
    assert [server["status"] for server in cloud.servers()] == ["SOFT_DELETED"] and not remaining(cloud)
    assert not run(ABSENT).ok().changed
    second = run(SMALL).ok()["instance"]
    assert second["id"] != first["id"]
    assert [port["device_id"] for port in cloud.ports()] == [second["id"]]


def test_a_server_that_someone_soft_deleted_exists_for_cleanup_and_is_replaced_by_provision(soft_delete_cloud, run):
    cloud, run = soft_delete_cloud, partial(run, cloud=soft_delete_cloud)
    first = run(SMALL).ok()["instance"]
    cloud.delete("server", first["id"])
    cloud.wait_for("server", first["id"], "SOFT_DELETED")
    cleanup = run(SWEEP_ALL, CLEANUP).ok()
    assert not cleanup.writes and [item["id"] for item in cleanup["kept"]] == [first["ports"][0]["id"]]
    second = run(SMALL).ok()["instance"]
    assert second["id"] != first["id"]
    assert [port["device_id"] for port in cloud.ports()] == [second["id"]]


@pytest.mark.thorough
def test_soft_delete_does_not_keep_volumes_or_borrowed_ports(soft_delete_cloud, proxy, run):
    cloud, run = soft_delete_cloud, partial(run, cloud=soft_delete_cloud)
    cloud.create_port(name="lent")
    run(SMALL | {"ports": [{"existing": "lent"}], "boot_volume": 1}).ok()
    rule = proxy.on("POST /servers/*/action", faults.drop_reply())
    run(ABSENT).ok()
    assert rule.hits and not cloud.servers() and not cloud.volumes()
    assert [(port["name"], port["device_id"]) for port in cloud.ports()] == [("lent", "")]


def test_a_server_that_is_locked_or_fails_to_go_keeps_its_ports_until_it_is_gone(cloud, run):
    instance = run(SMALL | {"metadata": {"lab:destroy_fail": "1"}}).ok()["instance"]
    port_id = instance["ports"][0]["id"]
    cloud.act(instance["id"], "lock")
    locked = run(ABSENT)
    assert locked.failed and "is locked" in locked.msg and port_id in locked.msg and not locked.writes

    cloud.act(instance["id"], "unlock")
    stuck = run(ABSENT)
    assert stuck.failed and "ERROR" in stuck.msg and port_id in stuck.msg
    assert not run(SWEEP_ALL, CLEANUP).ok().writes
    assert remaining(cloud) == {port_id}

    run(ABSENT).ok()
    assert is_empty(cloud)


@pytest.mark.lab_only("it sleeps in a request")
@pytest.mark.parametrize("goes", [True, False], ids=["late", "never"])
def test_a_late_server_shares_the_last_look_and_one_that_never_goes_holds_up_no_other(cloud, shop, proxy, goes):
    made = shop.present(instances=["prompt", "late"], floating_ip="public", security_group_rules=[]).ok()
    [late] = (instance for instance in made["instances"] if instance["name"] == "late")

    def outlast_a_poll(_):
        if goes:
            cloud.remove("server", late["id"])
        time.sleep(1.1)

    proxy.on(f"DELETE /servers/{late['id']}", lambda *_: Reply.of(204, b""))
    proxy.on("DELETE /floatingips/*", faults.before(outlast_a_poll))
    result = shop.absent(prune=True, timeout=60 if goes else 20)
    looks = [
        request for request in result.requests if request.matches("GET /security-groups") and "id" in request.query
    ]
    if goes:
        assert is_empty(cloud) and [len(look.query["id"]) for look in looks] == [2]
    else:
        left = [*cloud.ports(), *cloud.floating_ips(), *cloud.security_groups()]
        assert result.failed and [one["description"] for one in left] == ["portkeeper/1 shop/late"] * 3
