"""protect, unprotect, max_deletions, limit and ignore_changes."""

import pytest

from tests.integration.mistakes.helpers import DATA, predicted_and_run, set_metadata, warned
from tests.integration.playbooks.helpers import SMALL, leftover, names
from tests.integration.playbooks.helpers import shop as variables
from tests.support import faults, quirks


def assert_trips(run, guard, doomed, **options):
    """Before any write, in check mode too, naming each server and the guard, and with the plan."""
    result = predicted_and_run(run, **options)
    assert result.failed and result["refused"] and not result.changed and not result.writes
    assert f"{guard}:" in result.msg and all(server["id"] in result.msg for server in doomed)
    planned = {action["id"] for action in result["actions"] if action["action"] == "delete" and action["reason"]}
    assert planned >= {server["id"] for server in doomed}
    return result


def test_protect_refuses_teardown_and_prune_and_is_skipped_by_expiry(cloud, shop, proxy):
    db, _ = shop.present(instances=[{"name": "db", "protect": True}, "web-1"], expires_in="1h").ok()["instances"]
    assert db["protected"] and db["metadata"] == {}
    assert_trips(shop.absent, "protect", [db], instances=["db", "web-1"])
    assert_trips(shop.absent, "protect", [db], prune=True, unprotect="web-1")
    refused = assert_trips(shop.present, "protect", [db], instances=["web-1", "new"], prune=True)
    assert ("create", "new") in {(action["action"], action["instance"]) for action in refused["actions"]}

    proxy.always(quirks.skew_date(7200))
    assert warned(shop.absent(expired=True).ok(), "instance db", "protect")
    assert names(cloud.servers()) == ["db"]
    shop.absent(name="db", unprotect="db").ok()
    assert cloud.servers() == []


@pytest.mark.thorough
def test_protect_is_stored_and_lifted_by_provision_and_proven_again(cloud, shop, proxy):
    server = shop.present().ok()["instance"]
    declared = shop.absent(protect=True)
    assert declared["refused"] and "declared with protect" in declared.msg and not declared.writes

    proxy.on("POST /ports", faults.refuse(403))
    assert shop.present(protect=True, ports=["app", "db"]).failed
    assert shop.present().ok()["instance"]["protected"]
    assert not shop.converge(protect=False)["instance"]["protected"]

    protect = faults.before(lambda _: set_metadata(cloud, "server", server, {"portkeeper:protect": "yes"}))
    proxy.on(f"GET /servers/{server['id']}", protect)
    late = shop.absent()
    assert late.failed and "is protected" in late.msg and not late.writes


@pytest.mark.thorough
def test_protect_blocks_neither_rollback_nor_clearing_a_server_that_never_ran(cloud, shop, proxy):
    proxy.on("POST /floatingips", faults.refuse(403))
    assert shop.present(protect=True, ports=[{"network": "app", "floating_ip": "public"}]).failed
    assert (cloud.servers(), cloud.ports()) == ([], [])
    assert shop.present(protect=True, flavor="spawn-fails", on_failure="keep").failed
    assert shop.converge(protect=True, max_deletions=0)["instance"]["protected"]


@pytest.mark.thorough
def test_a_protected_server_that_was_soft_deleted_is_not_replaced_unasked(soft_delete_cloud, shop):
    cloud = soft_delete_cloud
    server = shop.present(cloud=cloud, protect=True).ok()["instance"]
    cloud.delete("server", server["id"])
    cloud.wait_for("server", server["id"], "SOFT_DELETED")
    assert_trips(shop.present, "protect", [server], cloud=cloud)
    assert shop.present(cloud=cloud, unprotect=["web-1"]).ok()["instance"]["id"] != server["id"]


@pytest.mark.thorough
def test_max_deletions_counts_the_instances_that_lose_a_disk(cloud, shop):
    a, b, c = shop.present(instances=["a", "b", {"name": "c", "volumes": DATA}]).ok()["instances"]
    cloud.remove("server", c["id"])
    assert c["volumes"][0]["id"] in assert_trips(shop.absent, "max_deletions", [a, b], prune=True, max_deletions=2).msg
    assert_trips(shop.present, "max_deletions", [b], name="a", prune=True, max_deletions="1")
    shop.converge(name="a", prune=True, max_deletions=2)
    assert names(cloud.ports()) == ["a-app"]


@pytest.mark.thorough
def test_limit_narrows_provision_prune_and_teardown(cloud, shop):
    shared = {"managed_ports": [{"name": "vip", "network": "app"}], "managed_security_groups": ["old"]}
    shop.present(instances=["web-1", "web-2", "db-1"], **shared).ok()
    declared = {"instances": ["web-1", "new-1"], "prune": True, "managed_ports": [], "managed_security_groups": []}
    shop.refused("limit: 'wbe-1' matches no instance; did you mean web-1?", limit=["web-*", "wbe-1"], **declared)

    assert names(shop.converge(limit="web-*", **declared)["instances"]) == ["web-1"]
    assert names(cloud.ports()) == ["db-1-app", "vip", "web-1-app"] and len(cloud.security_groups()) == 1
    shop.absent(prune=True, limit="??-1, web-[1:1]").ok()
    assert names(cloud.ports()) == ["vip"]
    assert "matches no instance" in shop.absent(prune=True, limit="db-1").msg


def test_a_tripped_guard_stops_the_roles_cleanup_too(cloud, shop, run_playbook, proxy):
    shop.present().ok()
    leftover(cloud, "shop/killed")
    proxy.always(quirks.skew_date(3600))
    for playbook, guard, added, given in (
        ("teardown", "protect", 0, {"all": True, "defaults": SMALL | {"protect": True}}),
        ("provision", "max_deletions", 2, {"instances": "new", "prune": True, "max_deletions": "0"}),
    ):
        result = run_playbook(playbook, variables(**given))
        assert result.failed and not result.writes and f"{guard}: " in result.stdout
        assert f"Refused, and nothing was done: {added} to add, 0 to change, 3 to destroy." in result.stdout


@pytest.mark.thorough
@pytest.mark.parametrize("value", [None, ""])
def test_an_empty_guard_of_a_role_is_an_error(run_playbook, value):
    for playbook in ("provision", "teardown"):
        result = run_playbook(playbook, variables(instances="web-1", limit=value, max_deletions=value))
        assert result.failed and not result.requests
        assert "limit: must not be empty" in result.stdout and "max_deletions: must not be empty" in result.stdout


def test_what_a_cloud_controller_adds_stays_with_ignore_changes(cloud, shop):
    def options(port, **more):
        rules = [{"protocol": "tcp", "port": port}]
        return {
            "managed_security_groups": [{"name": "nodes", "rules": rules, "ignore_changes": ["rules"]}],
            "security_groups": ["nodes"],
            "security_group_rules": rules,
            "ports": [{"network": "app", "allowed_address_pairs": [], "ignore_changes": "allowed_address_pairs"}],
            "ignore_changes": ["security_groups", "security_group_rules", "flavor", "metadata"],
            "metadata": {"port": port},
            "on_drift": "fail",
            **more,
        }

    shop.present(**options(22)).ok()
    [port], groups = cloud.ports(), cloud.security_groups()
    assert [[r["port_range_min"] for r in g["security_group_rules"] if r["protocol"]] for g in groups] == [[22], [22]]
    added = [*port["security_groups"], cloud.create("security_group", name="lb")["id"]]
    cloud.update("port", port["id"], security_groups=added, allowed_address_pairs=[{"ip_address": "10.244.1.0/24"}])
    for group in groups:
        cloud.create("security_group_rule", security_group_id=group["id"], direction="ingress", protocol="udp")

    result = shop.present(**options(23, flavor="medium")).ok()
    assert (result.writes, result.warnings, result["instance"]["drift"]) == ([], [], [])

    shop.converge(**options(23, ports=["app", "db"]))
    assert set(cloud.find("port", "web-1-db")["security_groups"]) == set(port["security_groups"])
    assert set(cloud.get("port", port["id"])["security_groups"]) == set(added)
    assert (
        len(shop.present(**options(23, ports=["app", "db"], ignore_changes=[]), check_mode=True).ok()["actions"]) == 3
    )


@pytest.mark.thorough
def test_rules_that_are_ignored_later_are_still_set_after_a_killed_run(cloud, shop, proxy):
    groups = [{"name": "nodes", "rules": [{"protocol": "tcp", "port": 22}], "ignore_changes": "rules"}]
    options = {"instances": [], "managed_ports": [{"name": "vip", "network": "app"}], "managed_security_groups": groups}
    proxy.on("POST /security-group-rules", faults.kill())
    assert shop.present(**options).killed
    shop.converge(**options)
    assert 22 in {rule["port_range_min"] for rule in cloud.security_groups()[0]["security_group_rules"]}
