"""What this collection marked, made here by raw API."""

from tests.integration.cleanup.helpers import (
    EVERYTHING,
    MODULE,
    group,
    ids,
    mark,
    name_in_rule,
    reasons,
    remaining,
    stale_port,
    trunk,
    volume,
)
from tests.support import faults, quirks


def boot(cloud, owner, ports, **fields):
    return cloud.boot(owner.partition("/")[2], ports, metadata={"portkeeper:mark": mark(owner)}, **fields)


def test_dead_instances_go_whole_and_all_else_stays(cloud, run_module):
    dead = mark("old/web-1")
    managed = group(cloud, "old-web", mark("old"))
    own = group(cloud, "old-web-1", dead, naming=managed)
    parent = stale_port(cloud, description=dead, security_groups=[own["id"], managed["id"]])
    subport = cloud.create_port("db", description=dead)
    borrowed = cloud.create_port(name="borrowed")
    lent_address = cloud.create_floating_ip(borrowed, description=dead)
    cloud.request("PUT", "neutron", f"/floatingips/{lent_address['id']}/tags/portkeeper:port:{borrowed['id']}")
    orphans = ids(
        managed,
        own,
        parent,
        subport,
        trunk(cloud, parent, subport, description=dead),
        cloud.create_floating_ip(parent, description=dead),
        lent_address,
        volume(cloud, "old/web-1"),
    )
    failed_port = cloud.create_port(description=mark("shop/web-1"))
    # It has no tag, and no link to its port.
    boot(cloud, "shop/web-1", [failed_port], flavor="unschedulable")
    vip = cloud.create_port(name="vip", description=mark("edge"))
    spared = {
        failed_port["id"]: "server_exists",
        group(cloud, "shop-web", mark("shop"))["id"]: "deployment_in_use",
        vip["id"]: "managed",
        cloud.create_floating_ip(vip, description=mark("edge"))["id"]: "managed",
        group(cloud, "edge-web", mark("edge"))["id"]: "deployment_in_use",
        volume(cloud, "old/web-1", keep="true")["id"]: "kept_volume",
        volume(cloud, "old/web-1", served="true")["id"]: "kept_volume",
    }
    future = cloud.create_port(description="portkeeper/2 old/web-1")
    strangers = ids(borrowed, future, cloud.create_volume())

    young = run_module(MODULE).ok()
    assert not young.changed and not young.writes
    assert {reasons(young["kept"])[orphan] for orphan in orphans} == {"too_young"}

    plan = run_module(MODULE, {"min_age": 0, "max_deletions": 0}, check_mode=True, diff=True).ok()
    assert plan.changed and not plan.writes
    assert ids(*plan["deleted"]) == orphans
    assert f"port {subport['id']}\n" in plan["diff"]["before"]

    done = run_module(MODULE, {"min_age": 0}).ok()
    assert reasons(done["deleted"]) == reasons(plan["deleted"])
    assert reasons(done["kept"]) == spared
    assert remaining(cloud) == spared.keys() | strangers
    assert all("If-Match" in request.headers for request in done.sent("neutron DELETE /*"))

    again = run_module(MODULE, {"min_age": 0, "select": EVERYTHING, "exclude": [{"name": "borrowed"}]}).ok()
    assert not again.changed and not again.writes
    assert reasons(again["kept"]).items() >= {**spared, future["id"]: "unknown_mark"}.items()


def test_instances_limit_the_cleanup_and_what_it_reads(cloud, run_module):
    managed = group(cloud, "shop-web", mark("shop"))
    ports = {owner: cloud.create_port(description=mark(owner)) for owner in ("shop/w-1", "shop/w-10", "Shop/w-1")}
    shop = {"deployment": "shop", "min_age": 0}

    for nothing in ({"instances": []}, {"instances": " "}, {"approved": ""}, {"resources": ""}):
        assert not run_module(MODULE, shop | nothing).ok().writes

    first = run_module(MODULE, shop | {"instances": "- {name: 'w-[1:2]', flavor: small}"}).ok()
    assert ids(*first["deleted"]) == ids(ports["shop/w-1"])
    assert reasons(first["kept"]) == {managed["id"]: "deployment_in_use"}

    server = boot(cloud, "shop/w-10", [ports["shop/w-10"]], tags=["portkeeper:shop"])
    idle = run_module(MODULE, shop | {"instances": "w-1, w-10"}).ok()
    assert idle["summary"]["kept_by_reason"] == {"server_exists": 1, "deployment_in_use": 1}
    assert all("description" in request.query for request in idle.sent("GET /ports"))
    asked = [request for request in idle.requests if request.service != "keystone"]
    assert len(asked) == 10  # two are for the members and records that w-1 may have left

    cloud.remove("server", server)
    run_module(MODULE, shop | {"instances": ["w-10"]}).ok()
    assert remaining(cloud) == ids(ports["Shop/w-1"])


def test_a_glance_reads_details_unless_each_instance_has_a_running_server_of_its_name(cloud, run_module):
    ours, moved, left = (cloud.create_port(description=mark(f"shop/{name}")) for name in ("a", "gone", "gone"))
    server = boot(cloud, "shop/a", [ours, moved], tags=["portkeeper:shop"])
    shop = {"deployment": "shop", "min_age": 0}

    running = run_module(MODULE, shop | {"instances": "a"}).ok()
    assert reasons(running["kept"]) == {ours["id"]: "server_exists"} and not running.sent("GET /servers/detail")

    # A sibling that was given one of its ports does not stand in for an instance's server.
    swept = run_module(MODULE, shop | {"instances": "a, gone"}).ok()
    assert ids(*swept["deleted"]) == ids(left) and remaining(cloud) == ids(ours, moved)

    cloud.act(server, "os-stop")
    cloud.wait_for("server", server, "SHUTOFF")
    stopped = run_module(MODULE, shop | {"instances": "a"}).ok()
    assert "which is SHUTOFF" in stopped["kept"][0]["detail"]
    assert all("description" in request.query for request in stopped.sent("GET /ports"))


def test_waiting_for_age_and_our_own_side_effects(cloud, run_module, proxy):
    """Deleting a trunk or a group touches others, which must not make those young again."""
    dead = mark("shop/web-1")
    parent, subport = (cloud.create_port(description=dead) for _ in range(2))
    first = group(cloud, "a", dead)
    second = group(cloud, "shop-b", mark("shop"), naming=first)
    name_in_rule(cloud, first, second)
    trunk(cloud, parent, subport, description=dead)
    before = remaining(cloud)

    plan = run_module(MODULE, {"wait_for_age": True}, check_mode=True).ok()
    assert ids(*plan["deleted"]) == before

    too_long = run_module(MODULE, {"wait_for_age": True, "timeout": "5m"}).ok()
    assert not too_long.writes and "within timeout" in " ".join(too_long.warnings)

    proxy.always(quirks.skew_date(592))
    run_module(MODULE, {"wait_for_age": "true", "concurrency": 1}).ok()
    assert not remaining(cloud)


def test_others_resources_wait_a_day_and_ours_ten_minutes(cloud, run_module, proxy):
    theirs = cloud.create_port(name="shoot--a--b-pool-z1-abcde-12345")
    cloud.create_port(description=mark("shop/web-1"))

    proxy.always(quirks.skew_date(15 * 60))
    assert reasons(run_module(MODULE, {"select": EVERYTHING}).ok()["kept"])[theirs["id"]] == "too_young"
    assert remaining(cloud) == ids(theirs)

    proxy.always(quirks.skew_date(86400))
    run_module(MODULE, {"select": EVERYTHING}).ok()
    assert not remaining(cloud)


def test_the_tag_keep_keeps_every_kind_even_when_it_comes_after_the_plan(cloud, run_module, proxy):
    dead = mark("shop/web-1")
    tagged = [
        ("ports", cloud.create_port(description=dead)),
        ("floatingips", cloud.create_floating_ip(description=dead)),
        ("security-groups", group(cloud, "theirs")),
        ("trunks", cloud.create("trunk", port_id=(parent := cloud.create_port())["id"])),
    ]
    late = [("ports", cloud.create_port()), ("security-groups", group(cloud, "shop-web-1", dead))]
    disk = volume(cloud, "shop/web-1")
    first = cloud.create_floating_ip()

    def tag(resources):
        for path, record in resources:
            cloud.request("PUT", "neutron", f"/{path}/{record['id']}/tags/keep")

    def tag_late(_request):
        tag(late)
        cloud.request("POST", "cinder", f"/volumes/{disk['id']}/metadata", {"metadata": {"keep": "true"}})

    tag(tagged)
    proxy.on("DELETE /floatingips/*", faults.before(tag_late))
    result = run_module(MODULE, {"select": EVERYTHING, "min_age": 0}).ok()

    kept = ids(disk, *(record for _, record in (*tagged, *late)))
    assert ids(*result["deleted"]) == ids(first) and remaining(cloud) == kept | ids(parent)
    assert {reasons(result["kept"])[key] for key in kept} == {"tagged_keep"}


def test_a_name_that_looks_like_yaml_is_a_name(cloud, run_module):
    names = ["db: main", "- x", "{a}"]
    other, *_ = (cloud.create_port(description=mark(f"shop/{name}")) for name in ("x", *names))
    run_module(MODULE, {"deployment": "shop", "instances": names, "min_age": 0}).ok()
    assert remaining(cloud) == ids(other)


def test_a_soft_deleted_server_keeps_all_of_its_instance(soft_delete_cloud, run_module):
    cloud, owner = soft_delete_cloud, mark("shop/web-1")
    server = boot(cloud, "shop/web-1", [cloud.create_port(description=owner)])
    cloud.create_floating_ip(description=owner)
    group(cloud, "shop-web", mark("shop"))
    cloud.delete("server", server["id"])
    cloud.wait_for("server", server, "SOFT_DELETED")

    result = run_module(MODULE, {"min_age": 0, "resources": "floating_ips, security_groups"}, cloud=cloud).ok()
    assert result["summary"]["kept_by_reason"] == {"server_exists": 1, "deployment_in_use": 1}
    assert not result.writes


def test_doubt_keeps_and_a_refusal_stops_nothing_else(cloud, run_module, proxy):
    port = stale_port(cloud, description=mark("shop/web-1"))
    floating_ip = cloud.create_floating_ip(port, description=mark("shop/web-1"))

    def add_down_cell(body):
        body["servers"].append({"id": "5b0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a11", "status": "UNKNOWN"})

    for match, fault, reason in (
        ("GET /servers/detail", faults.refuse(403), "server_unproven"),
        ("GET /servers/detail", faults.rewrite(add_down_cell), "server_unproven"),
        (f"GET /servers/{port['device_id']}", faults.html_page(404), "server_unproven"),
        ("GET /volumes/detail", faults.refuse(403), "unproven"),
    ):
        rule = proxy.on(match, fault)
        result = run_module(MODULE, {"min_age": 0}).ok()
        assert rule.hits and result.warnings and not result.writes
        assert result["summary"]["kept_by_reason"] == {reason: 2}

    being_made = volume(cloud, "shop/db-1", wait=False, **{"lab:create_seconds": "6"})
    assert run_module(MODULE, {"min_age": 0}).ok()["summary"]["kept_by_reason"] == {"run_in_progress": 3}
    cloud.wait_for("volume", being_made, "available")

    result = run_module(MODULE, {"min_age": 0}, cloud=cloud.as_user("no-floating-ip-delete"))
    assert result.failed and result.changed and floating_ip["floating_ip_address"] in result.msg
    assert reasons(result["errors"]) == {floating_ip["id"]: "delete_failed"}
    assert remaining(cloud) == ids(floating_ip)
