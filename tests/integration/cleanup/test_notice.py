"""With grace, a cleanup says first what it will delete."""

import pytest

from tests.support import faults

from .helpers import MODULE, group, ids, reasons, remaining, stale_port
from .waste import (
    DAY,
    NAMED,
    but_for_ids,
    by_name,
    dangling,
    fill,
    go_to,
    names,
    notices,
    routed,
    snapshot,
    stopped,
    tag,
)

GRACE = {"select": [{"name": "ci-*"}], "grace": "7d", "min_age": "1d"}


@pytest.fixture
def sweep(run_module, proxy):
    def sweep(day, check_mode=False, **options):
        go_to(proxy, day)
        return run_module(MODULE, GRACE | options, check_mode=check_mode)

    return sweep


def test_waste_of_every_kind_gets_notice_goes_when_due_and_comes_back(cloud, tenants, run_module, proxy, tmp_path):
    one, two = tenants.new("one"), tenants.new("two")
    waste = fill(one, "app")
    objected, reused, gone = (two.create_port(name=f"waste-{name}") for name in ("objected", "reused", "gone"))
    two.create_port(name="unselected")
    select = [{"name": "waste-*"}, {"kind": NAMED}]
    options = {"projects": [one.project, two.project], "select": select, "grace": "7d", "undo": str(tmp_path / "undo")}
    before = but_for_ids(one) | but_for_ids(two)

    def run(day, **modes):
        go_to(proxy, day)
        return run_module(MODULE, options, cloud=cloud.admin, **modes).ok()

    predicted, first = run(40, check_mode=True), run(40)
    assert names(first["noticed"]) == sorted([*waste, *names([objected, reused, gone])]) == names(predicted["noticed"])
    assert first.changed and not (predicted.writes or first["deleted"] or first.sent("DELETE *") or first["undo"])
    assert by_name(first["kept"]).items() >= {
        ("asleep", "tagged_keep"),
        ("backup", "server_exists"),
        ("claim", "installation_alive"),
        ("golden", "in_image"),
        ("golden-source", "has_snapshot"),
        ("serving", "in_use"),
        ("app", "in_use"),
    }
    assert {item["kind"] for item in first["noticed"] if item["undo"]} == {
        "port",
        "security_group",
        "trunk",
        "dns_record",
    }

    early = run(46)
    assert not (early.writes or early.changed) and [one["notice"]["due"] for one in early["noticed"]] == [
        one["notice"]["due"] for one in first["noticed"]
    ]
    assert min(item["age"] for item in early["noticed"]) > 45 * DAY

    tag(two, "ports", objected, "keep")
    two.boot("new", [reused])
    predicted, last = run(48, check_mode=True), run(48)
    assert names(last["deleted"]) == sorted([*waste, gone["name"]]) == names(predicted["deleted"])
    assert by_name(last["withdrawn"]) == {"waste-objected": "tagged_keep", "waste-reused": "server_exists"}
    assert not (notices(two, "port", objected) or notices(two, "port", reused) or last["noticed"])
    kinds = ("server", "volume", "volume_snapshot", "load_balancer", "network", "router", "trunk")
    left = {kind: names(one.own(kind)) for kind in kinds}
    assert left == {
        "server": ["asleep", "prod-node-1"],
        "volume": ["attached", "claim", "golden-source"],
        "volume_snapshot": ["backup", "golden"],
        "load_balancer": ["serving"],
        "network": ["app"],
        "router": [],
        "trunk": [],
    }
    assert len(one.own("record_set")) == 2 and not run(49).writes
    assert not one.find("security_group", "default")["tags"]

    restored = run_module("orphan_restore", {"from": last["undo"]}, cloud=cloud.admin).ok()
    assert names(restored["restored"]) == names(item for item in last["deleted"] if item["undo"])
    after = but_for_ids(one) | but_for_ids(two)
    assert all(
        after[name] == before[name]
        for name in before
        if name.startswith("waste-") and name not in names([objected, reused])
    )


def test_what_is_due_waits_for_what_holds_it_and_is_not(cloud, sweep):
    web = group(cloud, "ci-web")
    sweep(2).ok()
    cloud.create_port(name="ci-port", security_groups=[web["id"]])

    waiting = sweep(10).ok()
    assert {one["name"]: one["notice"]["new"] for one in waiting["noticed"]} == {"ci-web": False, "ci-port": True}
    assert names(sweep(18).ok()["deleted"]) == ["ci-port", "ci-web"]


def test_a_port_that_is_used_and_so_no_longer_selected_loses_its_notice(cloud, sweep):
    port, select = stale_port(cloud), [{"server_gone": True}]
    sweep(2, select=select).ok()
    cloud.admin.update("port", port["id"], device_id="", device_owner="")
    server = cloud.boot("new", [port])

    assert reasons(sweep(3, select=select).ok()["withdrawn"]) == {port["id"]: "server_exists"}
    assert not notices(cloud, "port", port) and cloud.get("server", server["id"])


def test_a_change_since_the_notice_starts_it_afresh(cloud, sweep):
    port = cloud.create_port(name="ci-port")
    # Seen from the past, the port's last change lies after the notice.
    sweep(-9, min_age=0).ok()
    [old] = notices(cloud, "port", port)

    assert reasons(sweep(0).ok()["withdrawn"]) == {port["id"]: "changed"}
    tag(cloud, "ports", port, old)
    renewed = sweep(2).ok()
    assert not renewed["deleted"] and renewed["noticed"][0]["notice"]["new"]
    assert len(notices(cloud, "port", port)) == 1 and old not in notices(cloud, "port", port)


def test_a_damaged_or_later_notice_keeps_and_a_copied_one_is_none(cloud, sweep):
    model = cloud.create_port(name="ci-model")
    sweep(2).ok()
    [text] = notices(cloud, "port", model)
    texts = {
        "cut": text[:30],
        "later": text.replace("due:1", "due:2"),
        "day": text[:25] + "99" + text[27:],
        "copy": text,
    }
    for name, written in texts.items():
        tag(cloud, "ports", cloud.create_port(name=f"ci-{name}"), written)

    result = sweep(10).ok()
    assert by_name(result["kept"]) == dict.fromkeys(("ci-cut", "ci-later", "ci-day"), "unknown_notice")
    assert (names(result["deleted"]), names(result["noticed"])) == (["ci-model"], ["ci-copy"])
    assert not sweep(10, grace=None, approved=[*ids(*result["kept"])]).ok().writes


def test_without_grace_only_an_approval_cuts_a_notice_short(cloud, sweep):
    port = cloud.create_port(name="ci-port")
    sweep(2).ok()

    assert names(sweep(3, grace=None).ok()["noticed"]) == ["ci-port"]
    assert not sweep(3, approved=[port["id"]]).ok().writes
    assert names(sweep(3, grace=None, approved=[port["id"]]).ok()["deleted"]) == ["ci-port"]


def test_cleanups_with_other_selectors_leave_each_others_notices_and_exclude_takes_one_off(cloud, sweep):
    port = cloud.create_port(name="ci-port")
    sweep(2).ok()

    assert not sweep(3, select=[{"name": "other"}], exclude=[{"kind": "port"}], min_age="90d").ok().writes
    assert not sweep(3, exclude=[{"tag": "*"}], approved=[]).ok().writes
    assert reasons(sweep(3, exclude=[{"kind": "port"}]).ok()["withdrawn"]) == {port["id"]: "excluded"}


def test_a_look_that_fails_neither_deletes_nor_takes_a_notice_back(cloud, sweep, run_module, proxy):
    cloud.create_port(name="ci-port", security_groups=[group(cloud, "ci-web")["id"]])
    sweep(2).ok()
    go_to(proxy, 10)
    proxy.on("nova GET /servers/detail", faults.refuse(403), times=None)

    assert not run_module(MODULE, GRACE).ok().writes
    assert len(sweep(10).ok()["deleted"]) == 2


@pytest.mark.parametrize("objection", ["keep", "untag"])
def test_an_objection_in_the_last_moment_counts(cloud, sweep, run_module, proxy, objection):
    port = cloud.create_port(name="ci-port")
    sweep(2).ok()
    go_to(proxy, 10)
    tags = {"tags": [*notices(cloud, "port", port), "keep"] if objection == "keep" else []}
    proxy.on(
        "DELETE /ports/*", faults.before(lambda _: cloud.request("PUT", "neutron", f"/ports/{port['id']}/tags", tags))
    )

    assert not run_module(MODULE, GRACE).ok()["deleted"] and remaining(cloud) == ids(port)


def test_nor_does_one_that_leaves_only_its_holder_in_doubt(cloud, sweep, run_module, proxy):
    select = [{"kind": ["volume", "snapshot"]}]
    snapshot(cloud, "of-old", cloud.create_volume("old"))
    sweep(2, select=select).ok()
    go_to(proxy, 3)
    proxy.on("glance GET /images", faults.refuse(400), times=None)
    assert not run_module(MODULE, GRACE | {"select": select}).ok().writes


def test_a_cleanup_that_names_no_router_leaves_the_notice_of_an_interface(empty_cloud, sweep):
    routed(empty_cloud, "empty", "10.61.0.0/24")
    select = [{"kind": ["network", "router"]}]
    sweep(2, select=select).ok()
    assert not sweep(3).ok().writes and len(sweep(10, select=select).ok()["deleted"]) == 4


def test_a_refused_plan_gives_no_notice(cloud, sweep):
    cloud.create_port(name="ci-old")
    sweep(2).ok()
    cloud.create_port(name="ci-new")

    refused = sweep(10, max_deletions=0)
    assert refused.failed and not refused.writes


def test_two_runs_at_once_give_one_time(cloud, sweep, run_module, proxy):
    cloud.create_port(name="ci-port")
    go_to(proxy, 2)
    for result in run_module.together(MODULE, GRACE, GRACE):
        result.ok()
    assert not sweep(8).ok().writes and len(sweep(10).ok()["deleted"]) == 1


def test_what_takes_no_tag_has_it_in_its_description_and_can_be_kept_there(cloud, sweep):
    failed = cloud.boot("ci-failed", flavor="unschedulable", description="my test")
    stopped(cloud, "ci-wordy", description="x" * 200)
    dangling(cloud, cloud.create_zone(), "ci-name")
    select = [
        {"kind": "server", "description": "my test"},
        {"kind": "server", "name": "ci-wordy"},
        {"kind": "dns_record"},
    ]

    first = sweep(8, select=select).ok()
    assert names(first["noticed"]) == ["ci-failed"] and set(by_name(first["kept"]).values()) == {"needs_approval"}
    described = cloud.get("server", failed["id"])["description"]
    assert described.startswith("my test [portkeeper:due:1:") and not sweep(9, select=select).ok().writes

    cloud.update("server", failed["id"], description=f"{described} [keep]")
    assert by_name(sweep(16, select=select).ok()["withdrawn"]) == {"ci-failed": "tagged_keep"}
    assert cloud.get("server", failed["id"])["description"] == "my test [keep]"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"grace": 7}, "grace: 7 has no unit"),
        ({"grace": ""}, "grace: must not be empty"),
        ({"grace": 0}, "grace: must be more than zero"),
        ({"grace": "400d"}, "grace: must be at most 365d"),
        ({"wait_for_age": True}, "wait_for_age: cannot be combined with grace"),
        ({"select": [{"kind": []}]}, "select[0].kind: must not be empty"),
        *(
            ({"grace": None, "select": [{"kind": kind}]}, f"kind {kind} go only with approved or grace")
            for kind in NAMED
        ),
    ],
)
def test_a_mistake_is_refused_before_any_write(sweep, options, words):
    result = sweep(2, **options)
    assert result.failed and words in result.msg and not result.writes
