"""Promise 8: a run that was given a plan does nothing that the plan does not hold."""

import json

import pytest

from tests.integration.mistakes.helpers import DATA, PAST_RIVALS, WITH_ADDRESS, attach_volume
from tests.integration.playbooks.helpers import names
from tests.support import faults

pytestmark = pytest.mark.thorough

SSH, WEB = ({"protocol": "tcp", "port": port} for port in (22, 443))


def plan_of(run, **options):
    return run(check_mode=True, **options).ok()["plan"]


def assert_refused(result, *fragments):
    assert result.failed and result["refused"] and not result.writes and not result.changed
    assert all(fragment in result.msg for fragment in fragments), result.msg


def test_an_approved_plan_is_carried_out_and_is_then_less_work(cloud, shop):
    secret = "not-for-the-plan"
    options = {
        "managed_security_groups": [{"name": "web", "rules": [SSH, {"remote_group": "web"}]}],
        "managed_ports": [{"name": "vip", "network": "app"}, {"name": "front", "network": "app"}],
        "ports": [
            {"network": "app", "allowed_address_pairs": [{"port": "vip"}]},
            {"existing": "front", "floating_ip": "public"},
        ],
        "security_groups": ["web"],
        "volumes": DATA,
        "user_data": secret,
    }
    shop.present(user_data=secret).ok()
    plan = plan_of(shop.present, **options)
    assert secret not in json.dumps(plan)
    assert shop.present(approved_plan=json.dumps(plan), **options).ok().changed
    assert not shop.present(approved_plan=plan, **options).ok().writes

    plan = plan_of(shop.absent, prune=True)
    assert sorted(shop.absent(prune=True, approved_plan=plan).ok()["may_delete"]) == sorted(
        a["id"] for a in plan["actions"]
    )
    assert not (cloud.ports() or cloud.volumes() or cloud.security_groups() or cloud.floating_ips())


def test_one_more_rule_to_remove_is_more_work_and_one_fewer_to_add_is_less(cloud, shop):
    group = shop.present(security_group_rules=[]).ok()["security_groups"][0]["id"]
    plan = plan_of(shop.present, security_group_rules=[SSH, WEB])

    def add(port):
        bounds = {"port_range_min": port, "port_range_max": port}
        return cloud.create(
            "security_group_rule", security_group_id=group, direction="ingress", protocol="tcp", **bounds
        )

    theirs = add(8080)
    refused = shop.present(security_group_rules=[SSH, WEB], approved_plan=plan)
    assert_refused(refused, "the cloud has changed", "- ingress IPv4 tcp 8080")
    cloud.delete("security_group_rule", theirs["id"])
    add(22)
    assert len(shop.present(security_group_rules=[SSH, WEB], approved_plan=plan).ok().writes) == 1


def test_a_plan_for_anything_else_is_refused_with_what_it_is_for(shop, other_cloud):
    plan = plan_of(shop.present)
    assert_refused(shop.present(approved_plan=plan, cloud=other_cloud), "for another project")
    assert_refused(shop.present(approved_plan=plan, ports=WITH_ADDRESS), "another declaration", "add floating IP")
    assert_refused(shop.present(approved_plan=plan, user_data="echo"), "another declaration")
    assert_refused(shop.absent(approved_plan=plan), "another declaration")
    assert_refused(shop.present(approved_plan=plan | {"version": 2}), "unknown version 2")
    assert_refused(shop.present(approved_plan=plan | {"actions": plan["actions"][1:]}), "is damaged")


@pytest.mark.parametrize("empty", ["", {}])
def test_an_empty_plan_approves_nothing(shop, empty):
    assert_refused(shop.present(approved_plan=empty), "it is empty", "[web-1] add server")
    shop.present().ok()
    assert not shop.present(approved_plan=empty).ok().changed
    assert_refused(shop.absent(approved_plan=empty), "it is empty", "[web-1] destroy server")


def test_a_successor_of_the_same_name_is_not_what_was_approved(cloud, shop):
    shop.present().ok()
    plan = plan_of(shop.absent)
    shop.absent().ok()
    shop.present().ok()
    assert_refused(shop.absent(approved_plan=plan), "[web-1] destroy server")


def test_work_that_arises_during_the_run_stops_it(cloud, shop, proxy):
    """The first attempt is refused, and the second plan finds a rule to remove."""
    group = shop.present(security_group_rules=[]).ok()["security_groups"][0]["id"]
    plan = plan_of(shop.present, security_group_rules=[SSH])

    def meddle(request, forward):
        cloud.create("security_group_rule", security_group_id=group, direction="ingress", protocol="udp")
        return faults.refuse(409)(request, forward)

    proxy.on("POST /security-group-rules", meddle)
    result = shop.present(security_group_rules=[SSH], approved_plan=plan)
    assert result.failed and "changed during the run" in result.msg and "- ingress IPv4 udp" in result.msg
    assert len(result.writes) == 1 and result["may_delete"] == []


def test_a_volume_that_would_go_with_the_server_since_the_review_keeps_it(cloud, shop, proxy):
    server = shop.present().ok()["instance"]
    plan, theirs = plan_of(shop.absent), cloud.create_volume("theirs")
    late = faults.before(lambda _: attach_volume(cloud, server, theirs, delete_on_termination=True))
    proxy.on(f"GET /servers/{server['id']}", late)
    result = shop.absent(approved_plan=plan)
    assert result.failed and not result.writes and f"destroy volume {theirs['id']}" in result.msg
    assert names(cloud.volumes()) == ["theirs"] and names(cloud.servers()) == ["web-1"]


@pytest.mark.parametrize("write", ["POST /ports", "POST /servers", "POST /floatingips", "POST /security-groups"])
def test_a_lost_reply_needs_no_new_approval(cloud, shop, proxy, write):
    proxy.always(PAST_RIVALS)
    options = {"ports": WITH_ADDRESS, "security_group_rules": [SSH]}
    plan = plan_of(shop.present, **options)
    lost = proxy.on(write, faults.drop_reply())
    shop.present(approved_plan=plan, **options).ok()
    assert lost.hits and not shop.present(**options).ok().writes


def test_what_only_looks_the_same_is_other_work(cloud, shop):
    group, twin = (cloud.create("security_group", name="ops")["id"] for _ in range(2))
    declared = {"network": "app", "allowed_address_pairs": ["10.10.0.99"], "security_groups": [group]}
    [port] = shop.present(ports=[declared]).ok()["instance"]["ports"]
    tagged = [declared | {"tags": ["new"]}]
    plan, pair = plan_of(shop.present, ports=tagged), {"ip_address": "10.10.0.99"}

    cloud.update("port", port["id"], allowed_address_pairs=[pair, pair | {"mac_address": "00:00:5e:00:01:01"}])
    assert_refused(shop.present(ports=tagged, approved_plan=plan), "- 10.10.0.99 with 00:00:5e:00:01:01")
    cloud.update("port", port["id"], allowed_address_pairs=[pair], security_groups=[twin])
    assert_refused(shop.present(ports=tagged, approved_plan=plan), f"- ops ({twin})")


def vip(address, pair):
    return {
        "managed_ports": [{"name": "vip", "network": "app", "ip_address": address}],
        "ports": [{"network": "app", "allowed_address_pairs": [pair]}],
    }


GROUP = {"managed_security_groups": ["g"]}
FRONT = {"managed_ports": [{"name": "front", "network": "app"}]}
# What stands, what is then renamed by hand, what is declared, and a write that meets a conflict.
REPLANNED = {
    "a pair with the address of a new VIP": ({}, None, vip("10.10.0.50", "10.10.0.50"), None),
    "a VIP moves": (vip("10.10.0.50", {"port": "vip"}), None, vip("10.10.0.51", {"port": "vip"}), None),
    "a group gets its name back": (GROUP, ("security_group", "shop-g"), GROUP | {"security_groups": ["g"]}, None),
    "a managed port gets its name back": (
        FRONT,
        ("port", "front"),
        FRONT | {"ports": ["app", {"existing": "front", "floating_ip": "public"}]},
        None,
    ),
    "a port is renamed": ({}, None, {"ports": [WITH_ADDRESS[0] | {"name": "new"}]}, "POST /floatingips"),
    "a lease is renewed": ({"expires_in": "1h"}, None, {"expires_in": "30d", "tags": ["a"]}, "PUT /servers/*/tags"),
}


@pytest.mark.parametrize("case", REPLANNED)
def test_a_run_does_not_trip_over_its_own_work(cloud, shop, proxy, case):
    standing, renamed, declared, write = REPLANNED[case]
    shop.present(**standing).ok()
    if renamed:
        cloud.update(renamed[0], cloud.id(*renamed), name="shop-renamed")
    predicted = shop.present(check_mode=True, **declared).ok()
    conflict = write and proxy.on(write, faults.refuse(409))
    real = shop.present(approved_plan=predicted["plan"], **declared).ok()
    assert conflict.hits if conflict else len(real["actions"]) == len(predicted["actions"])
    shop.present(approved_plan=predicted["plan"], **declared).ok()


def test_the_plan_of_a_failed_run_says_what_was_undone_and_shows_no_metadata(shop, proxy):
    shop.present(metadata={"password": "old secret", "gone": "1"}).ok()
    assert (
        "metadata: set password, remove gone"
        in (planned := shop.present(metadata={"password": "new secret"}, check_mode=True))["plan_text"]
    )
    assert "secret" not in json.dumps(planned["plan"])

    proxy.on("POST /floatingips", faults.refuse(403))
    text = shop.present(ports=[WITH_ADDRESS[0] | {"allowed_address_pairs": ["10.9.9.9"]}], protect=True)["plan_text"]
    assert "+ 10.9.9.9 (rolled back)" in text and "protect: no -> yes\n" in text and "0 added, 1 changed" in text
