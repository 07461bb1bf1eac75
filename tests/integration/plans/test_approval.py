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
