from tests.support import quirks

SSH = [{"protocol": "tcp", "port": 22}]
SHARED = {"managed_security_groups": [{"name": "web", "rules": SSH}], "security_groups": ["web"]}


def names(resources):
    return [resource["name"] for resource in resources]


def test_a_fleet_takes_the_tasks_options_as_defaults_and_reruns_in_few_requests(shop, cloud):
    key, placement = (
        cloud.create_keypair("deploy"),
        cloud.create("server_group", name="apart", policy="soft-anti-affinity"),
    )
    options = {"metadata": {"tier": "web", "team": "a"}, "security_group_rules": SSH, "ports": ["app", "db"], **SHARED}
    database = {
        "name": "db-1",
        "flavor": "medium",
        "ports": ["db"],
        "metadata": {"tier": "db"},
        "key_name": key["name"],
        "user_data": "#cloud-config\n",
        "config_drive": True,
        "availability_zone": "nova",
        "server_group": "apart",
        "description": "The database",
        "tags": ["stateful"],
    }
    result = shop.converge(instances=["web-[08:10]", database], **options)
    assert names(result["instances"]) == ["web-08", "web-09", "web-10", "db-1"]
    assert names(result["security_groups"]) == ["web", "web-08", "web-09", "web-10", "db-1"]
    server = cloud.find("server", "db-1")
    assert (server["flavor"]["original_name"], server["key_name"], server["description"]) == (
        "medium",
        "deploy",
        "The database",
    )
    assert server["config_drive"] and sorted(server["tags"]) == ["portkeeper:shop", "stateful"]
    assert result["instances"][3]["metadata"] == {"tier": "db", "team": "a"}
    assert cloud.get("server_group", placement["id"])["members"] == [server["id"]]
    assert {port["description"] for port in cloud.ports(device_id=server["id"])} == {"portkeeper/1 shop/db-1"}
    assert cloud.find("security_group", "shop-web")["description"] == "portkeeper/1 shop"

    for listed in (["web-08"], ["web-[08:10]", database]):
        rerun = shop.present(instances=listed, **options).ok()
        assert len(rerun.sent("POST /auth/tokens")) == 1
        assert len(rerun.requests) == 12


def test_hundreds_of_names_are_looked_up_in_batches_that_fit_a_url(shop):
    result = shop.present(check_mode=True, instances=["a-rather-long-name-of-a-worker-[001:400]"]).ok()
    batches = [request.query["description"] for request in result.sent("GET /ports")]
    assert len(batches) == 5 and len({mark for batch in batches for mark in batch}) == 401
    assert len(result["instances"]) == 400


def test_one_failed_or_slow_instance_holds_up_no_other(shop, cloud):
    instances = [
        {"name": "slow", "metadata": {"lab:spawn_seconds": "6"}},
        {"name": "bad", "ports": ["unbindable"]},
        "good",
    ]
    result = shop.present(instances=instances, concurrency=1, security_group_rules=SSH, **SHARED)
    assert result.failed and result.msg.startswith("instance bad: ")
    assert [(item["status"], "error" in item) for item in result["instances"]] == [
        ("ACTIVE", False),
        ("ABSENT", True),
        ("ACTIVE", False),
    ]
    assert names(cloud.ports()) == ["good-app", "slow-app"]
    assert names(cloud.security_groups()) == ["shop-good", "shop-slow", "shop-web"]
    slow_id = result["instances"][0]["id"]
    [verified] = [request for request in result.sent("GET /ports") if slow_id in request.query.get("device_id", ())]
    assert result.sent("POST /servers")[-1].started < verified.started


def test_rollback_all_removes_what_the_run_made_and_nothing_older(shop, cloud):
    shop.present(name="old").ok()
    ports, groups = cloud.ports(), cloud.security_groups()
    instances = [
        {"name": "old", "ports": ["app", "db"], "tags": ["new"]},
        "good",
        {"name": "bad", "flavor": "spawn-fails"},
    ]
    vip = [{"name": "vip", "network": "app", "floating_ip": "public"}]
    result = shop.present(instances=instances, on_failure="rollback_all", managed_ports=vip, **SHARED)
    assert result.failed and "rollback left" not in result.msg
    [server] = cloud.servers()
    assert (server["name"], server["tags"]) == ("old", ["portkeeper:shop"])
    assert [(port["id"], port["security_groups"]) for port in cloud.ports()] == [
        (ports[0]["id"], ports[0]["security_groups"])
    ]
    assert (cloud.security_groups(), cloud.floating_ips()) == (groups, [])
    assert not shop.present(name="old").ok().changed


def test_a_server_that_never_ran_is_replaced_and_one_that_ran_is_not(shop, cloud):
    kept = shop.present(flavor="spawn-fails", on_failure="keep", ports=["app", "db"])["instance"]
    cloud.set_quota(instances=1)
    fresh = shop.converge(ports=["app", "db"], metadata={"lab:destroy_fail": "1"})["instance"]
    assert [server["id"] for server in cloud.servers()] == [fresh["id"]] != [kept["id"]]
    assert len(cloud.ports()) == 2

    cloud.delete("server", fresh["id"])
    cloud.wait_until(
        lambda: (now := cloud.get("server", fresh["id"]))["status"] == "ERROR" and not now["OS-EXT-STS:task_state"]
    )
    shop.refused("is in ERROR, and is not replaced", ports=["app", "db"])


def test_prune_removes_what_is_not_listed_and_groups_go_with_the_last(shop, cloud):
    before = cloud.snapshot()
    managed_ports = [{"name": "vip", "network": "app", "floating_ip": "public"}]
    groups = [{"name": "web"}, {"name": "old"}]
    shop.present(
        instances=["web-[1:3]"],
        managed_security_groups=groups,
        security_groups=["web", "old"],
        managed_ports=managed_ports,
    ).ok()
    shop.converge(instances=["web-[1:2]"], prune=True, managed_ports=[], **SHARED)
    assert (names(cloud.ports()), cloud.floating_ips()) == (["web-1-app", "web-2-app"], [])
    assert names(cloud.security_groups()) == ["shop-web"]

    assert not shop.absent(instances=[]).ok().changed
    shop.tear_down(name="web-1")
    assert names(cloud.security_groups()) == ["shop-web"]
    shop.tear_down(name="web-2")
    assert cloud.snapshot() == before


def test_without_wait_the_next_run_picks_up_the_build(shop, cloud):
    options = {"metadata": {"lab:spawn_seconds": "4"}, "ports": [{"network": "app", "floating_ip": "public"}]}
    started = shop.present(wait=False, **options).ok()["instance"]
    assert started["status"] == "BUILD" and started["access_ip"].startswith("198.18.")
    finished = shop.present(**options).ok()
    assert not finished.changed and finished.writes == []
    assert (finished["instance"]["id"], finished["instance"]["status"]) == (started["id"], "ACTIVE")


def test_only_instances_whose_lease_has_ended_by_the_clouds_clock_expire(shop, cloud, proxy):
    fleet = [{"name": "short", "expires_in": "1h"}, {"name": "renewed", "expires_in": "1h"}, "forever"]
    shop.present(instances=fleet).ok()
    assert not shop.absent(expired=True).ok().changed

    proxy.always(quirks.skew_date(7200))
    renewal = shop.present(name="renewed", expires_in="1h").ok()
    assert renewal.changed and len(renewal.writes) == 1
    assert not shop.absent(expired=True, instances=["forever", "renewed"]).ok().changed
    assert names(shop.tear_down(expired=True)["instances"]) == ["short"]
    assert names(cloud.ports()) == ["forever-app", "renewed-app"]
    assert shop.converge(name="renewed", expires_in="never")["instance"]["expires_at"] is None
