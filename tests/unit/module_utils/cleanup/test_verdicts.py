from dataclasses import replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.words import span
from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.verdicts import judge, worthwhile_wait
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import Rule
from tests.unit.module_utils.builders import (
    EVERYTHING,
    evidence,
    floating_ip,
    group,
    port,
    request,
    server,
    trunk,
    verdicts,
    volume,
)

WEB = "shop/web-1"


@pytest.mark.parametrize(
    ("pair", "unmarked", "marked"),
    [
        ("10.0.0.5", "vip", "vip"),
        ("10.0.0.5/32", "vip", "vip"),
        ("10.0.0.1/24", "vip", "goes"),
        ("10.0.1.0/24", "goes", "goes"),
        ("0.0.0.0/0", "goes", "goes"),
        ("::/1", "goes", "goes"),
    ],
)
def test_allowed_pairs(pair, unmarked, marked):
    for owner, expected in ((None, unmarked), (WEB, marked)):
        seen = evidence(port("vip", ip="10.0.0.5", owner=owner), port("node", pairs=[pair]))
        assert verdicts(seen, select=[{"name": "vip"}]) == {"vip": expected}


def test_an_orphans_exact_pair_holds_and_its_range_does_not():
    seen = evidence(
        port("a", ip="10.0.0.1", pairs=["10.0.0.0/24", "10.0.0.1", "2001:DB8:0::5"]),
        port("b", ip="10.0.0.2", pairs=["10.0.0.0/24"]),
        port("vip", ip="2001:db8::5"),
        port("elsewhere", ip="2001:db8::5", network_id="db"),
    )
    assert verdicts(seen, select=EVERYTHING) == {"a": "goes", "b": "goes", "vip": "vip", "elsewhere": "goes"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"server": "gone"}, "goes"),
        ({"server": "gone", "status": "ACTIVE"}, "server_unproven"),
        ({"status": "ACTIVE"}, "in_use"),
        ({"server": "box", "device_owner": "compute:zun"}, "infrastructure"),
        ({"device_id": "something"}, "infrastructure"),
        ({"device_owner": "Octavia"}, "infrastructure"),
        ({"project_id": "theirs"}, "other_project"),
        ({"description": "portkeeper/2 shop"}, "unknown_mark"),
        ({"age": 86399}, "too_young"),
        ({"age": 86400}, "goes"),
        ({"tags": ("keep",)}, "tagged_keep"),
        ({"tags": ("Keep",)}, "tagged_keep"),
        ({"tags": ("keeper",)}, "goes"),
        ({"updated": float("inf")}, "too_young"),
    ],
)
def test_one_unmarked_port(fields, expected):
    assert verdicts(evidence(port("p", **fields)), select=EVERYTHING) == {"p": expected}


def test_ours_wait_ten_minutes_and_others_a_day_unless_min_age_is_given():
    ours = [port(f"ours-{age}", owner=f"shop/{age}", age=age) for age in (599, 600)]
    seen = evidence(*ours, port("theirs", age=900))
    for options, going in (
        ({}, {"ours-600"}),
        ({"min_age": "10m"}, {"ours-600", "theirs"}),
        ({"min_age": "1h"}, set()),
    ):
        assert {key for key, found in verdicts(seen, select=EVERYTHING, **options).items() if found == "goes"} == going


def test_our_address_does_not_wait_a_day_for_the_port_that_it_was_put_on():
    address = floating_ip("a", "p", owner="shop/web-1", age=900, tags=("portkeeper:port:p",))
    seen = evidence(address, port("p", age=900))
    assert verdicts(seen) == {"a": "goes"}
    assert verdicts(seen, select=EVERYTHING)["p"] == "too_young"


def test_a_server_with_no_link_to_its_ports_keeps_what_may_be_its():
    ports = (port("older", age=90), port("newer", age=30), port("db_nic"), port("db2-nic", age=30), group("g"))
    seen = evidence(*ports, server("web", status="BUILD", age=60), server("db", status="ERROR"))
    assert verdicts(seen, select=EVERYTHING, min_age=0) == {
        "older": "server_building",
        "g": "server_building",
        "db_nic": "server_exists",
        "newer": "goes",
        "db2-nic": "goes",
    }


def test_our_server_keeps_what_it_borrowed_and_no_more():
    building = server("web-1", owner=WEB, status="BUILD", ports=["lent"], floating_ips=["address"])
    seen = evidence(building, port("lent"), floating_ip("address"), port("other"))
    assert verdicts(seen, select=EVERYTHING) == {"lent": "server_exists", "address": "server_exists", "other": "goes"}


def test_a_run_in_progress_keeps_its_instances_old_resources():
    seen = evidence(
        port("fresh", owner=WEB, age=3),
        floating_ip("old", owner=WEB),
        volume("disk", owner=WEB),
        group("shop-web", owner="shop"),
        port("neighbour", owner="shop/web-2"),
    )
    assert verdicts(seen) == dict.fromkeys(("fresh", "old", "disk", "shop-web"), "too_young") | {"neighbour": "goes"}


def test_managed_groups_go_with_the_last_instance():
    seen = evidence(group("shop-web", owner="shop"), port("p", owner=WEB), volume("data", owner=WEB, keep="true"))
    assert verdicts(seen, deployment="shop", instances=["web-1"])["shop-web"] == "goes"
    assert verdicts(seen, deployment="shop", instances=["web-2"]) == {"shop-web": "deployment_in_use"}
    assert verdicts(seen, deployment="shop", instances=[]) == {}
    assert verdicts(seen, exclude=[{"name": "p"}])["shop-web"] == "deployment_in_use"


def test_our_floating_ip_stays_on_a_port_that_is_needed():
    targets = (port("managed", owner="shop"), port("moved", server="s"), port("sub"), port("parent", server="s"))
    addresses = [floating_ip(f"on-{name}", name, owner=WEB) for name in ("managed", "moved", "sub", "unseen")]
    seen = evidence(*targets, *addresses, server("s"), trunk("t", "parent", "sub"))
    assert verdicts(seen, resources=["floating_ips"]) == {found.id: "in_use" for found in addresses}


def test_unmarked_addresses_and_volumes_are_not_taken_by_a_pattern():
    seen = evidence(floating_ip("address", "p"), port("p"), volume("disk"))
    assert verdicts(seen) == {}
    assert verdicts(seen, select=[{"name": "*"}, {"kind": "volume"}]) == {"p": "vip"}
    assert verdicts(seen, select=[{"kind": "floating_ip"}]) == {"address": "in_use"}
    assert verdicts(seen, select=EVERYTHING) == {"address": "goes", "p": "goes"}


def test_a_trunk_follows_its_parent():
    seen = evidence(trunk("t", "parent", "sub"), port("parent", server="gone"), port("sub"))
    assert verdicts(seen, select=[{"server_gone": True}]) == {"t": "goes", "parent": "goes"}
    assert verdicts(seen, select=EVERYTHING, exclude=[{"name": "parent"}])["sub"] == "in_trunk"
    assert verdicts(seen, select=EVERYTHING, resources=["ports"]) == {"parent": "in_trunk", "sub": "in_trunk"}


def test_what_is_not_approved_goes_on_holding():
    seen = evidence(port("p", groups=["a"]), group("a", naming=["b"]), group("b", naming=["a"]), group("c"))
    plan = judge(replace(request(select=EVERYTHING), approved=frozenset("abc")), seen)
    assert [found.id for found in plan.going] == ["c"]
    assert {found.id: [holder.id for holder in hold.holders] for found, hold in plan.kept} == {
        "p": [],
        "a": ["b>a", "p"],
        "b": ["a>b"],
    }


def test_groups_that_are_never_free():
    foreign = Rule(id="rule", security_group_id="theirs", remote_group_id="named")
    seen = evidence(*map(group, ("default", "lent", "named")), shared_ids={"lent"}, naming_rules=[foreign])
    assert verdicts(seen, select=EVERYTHING) == {"default": "default_group", "lent": "shared", "named": "named_by_rule"}


def test_a_group_as_a_key_takes_the_group_itself_only_when_asked():
    seen = evidence(group("g"), port("member", groups=["g"]), port("other"))
    assert verdicts(seen, select=[{"security_group": "g"}]) == {"member": "goes"}
    assert verdicts(seen, select=[{"security_group": "g", "kind": "security_group"}]) == {"g": "in_use"}
    assert verdicts(seen, select=EVERYTHING, exclude=[{"security_group": "g"}])["g"] == "excluded"


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [("web-1", {"web-1"}), ("web-?", {"web-1"}), ("web[1]", {"web[1]"}), ("web.1", set()), ("WEB*", set())],
)
def test_patterns_match_whole_names(pattern, matched):
    seen = evidence(*map(port, ("web-1", "web-10", "web[1]", "web1", "web-1\n")))
    assert verdicts(seen, select=[{"name": pattern}]).keys() == matched


@pytest.mark.parametrize(("longest", "wait", "going"), [(900, 500, 2), (499, 100, 1), (99, 0, 0)])
def test_the_wait_is_for_what_it_frees(longest, wait, going):
    seen = evidence(port("a", age=500), port("b", age=100), port("busy", age=0, device_owner="network:dhcp"))
    asked = request(select=EVERYTHING, min_age="10m")
    waited, plan = worthwhile_wait(asked, judge(asked, seen), longest)
    assert (waited, len(plan.going)) == (wait, going)


def test_spans():
    assert [span(seconds) for seconds in (0, 59, 600, 5400, 86401, 90061)] == [
        "0s",
        "59s",
        "10m",
        "1h30m",
        "1d",
        "1d1h",
    ]
