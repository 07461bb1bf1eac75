"""deployment_info shows what exists, and writes nothing."""

from tests.support import quirks

SMALL = {"image": "lab-image", "flavor": "small", "ports": ["app"]}


def named(entries):
    return sorted((entry["deployment"], entry["instance"], entry["kind"], entry["id"]) for entry in entries)


def test_it_shows_instances_then_leftovers_and_kept_volumes(cloud, proxy, run_module):
    web = {
        "name": "web",
        "ports": ["db", {"network": "app", "primary": True, "floating_ip": "public"}],
        "security_group_rules": [{"protocol": "tcp", "port": 22}],
        "volumes": [{"name": "data", "size": 2, "keep": True}, {"name": "scratch", "size": 1}],
        "metadata": {"tier": "front"},
        "groups": ["web"],
    }
    shared = {"managed_security_groups": [{"name": "all"}], "managed_ports": [{"name": "vip", "network": "app"}]}
    shop = run_module("instance_with_ports", {"deployment": "shop", "instances": [web], **shared, **SMALL}).ok()
    blog = run_module("instance_with_ports", {"deployment": "blog", "name": "web", **SMALL}).ok()
    cloud.create_port(name="not-ours")
    cloud.set_quota(port=77, instances=9)
    proxy.always(quirks.shuffle())
    before = cloud.snapshot()

    info = run_module("deployment_info").ok()
    assert info["deployments"] == ["blog", "shop"]
    assert info["instances"] == [{**made["instances"][0], "changed": False} for made in (blog, shop)]
    assert info["managed_ports"] == [{**shop["managed_ports"][0], "deployment": "shop"}]
    assert info["security_groups"] == shop["security_groups"]
    assert (info["leftovers"], info["kept_volumes"], info["complete"]) == ([], [], True)
    assert info["quotas"]["instances"] == {"used": 2, "limit": 9}
    assert info["quotas"]["ports"] == {"used": len(cloud.own("port")), "limit": 77}
    assert (info["quotas"]["gigabytes"]["used"], info["quotas"]["floating_ips"]["used"]) == (3, 1)

    hidden = run_module("deployment_info", cloud=cloud.as_user("no-quotas"), check_mode=True).ok()
    assert (hidden["instances"], hidden["quotas"]) == (info["instances"], {})
    unknown = run_module("deployment_info", {"deployment": "sho"}, cloud=cloud.as_user("reader")).ok()
    assert (unknown["deployments"], unknown["instances"], unknown["leftovers"]) == ([], [], [])
    assert not any(result.changed or result.writes for result in (info, hidden, unknown))
    assert cloud.snapshot() == before

    gone = shop["instances"][0]
    cloud.remove("server", gone["id"])
    for volume in gone["volumes"]:
        cloud.wait_for("volume", volume["id"], "available")
    after = run_module("deployment_info", {"deployment": "shop"}).ok()
    assert (after["deployments"], after["instances"], after.writes) == (["shop"], [], [])
    assert named(after["kept_volumes"]) == [("shop", "web", "volume", cloud.id("volume", "web-data"))]
    left = [
        *(("port", port["id"]) for port in gone["ports"]),
        ("floating_ip", cloud.floating_ips()[0]["id"]),
        ("security_group", cloud.id("security_group", "shop-web")),
        ("volume", cloud.id("volume", "web-scratch")),
    ]
    assert named(after["leftovers"]) == sorted(("shop", "web", *entry) for entry in left)
