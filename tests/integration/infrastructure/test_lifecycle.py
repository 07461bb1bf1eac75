import pytest

from tests.integration.importing.helpers import imported
from tests.integration.infrastructure.helpers import (
    EDGE,
    INNER,
    KEY,
    NETWORKING,
    OTHER_KEY,
    ROUTE,
    V4,
    WHOLE,
    census,
    interfaces,
    picture,
)
from tests.integration.shop import MODULE
from tests.support import faults

BUILT = {
    "network": 1,
    "subnet": 2,
    "router": 1,
    "port": 4,
    "floating_ip": 1,
    "server": 1,
    "keypair": 1,
    "server_group": 1,
}


def test_one_task_builds_everything_and_one_takes_it_back(cloud, shop, run_module):
    start = picture(cloud)
    plan = shop.present(**WHOLE, check_mode=True).ok()
    assert [network["id"] for network in plan["managed_networks"]] == [None] and not plan.writes

    result = shop.present(**WHOLE, approved_plan=plan["plan"]).ok()

    print(plan["plan_text"], result["plan_text"])
    assert census(cloud, start) == BUILT and interfaces(cloud, "shop-edge") == ["10.7.0.1", "2001:db8:7::"]
    assert cloud.find("router", "shop-edge")["routes"] == [ROUTE]
    [server], [group], [pair] = cloud.servers(), cloud.list("server_group"), cloud.list("keypair")
    assert (server["key_name"], group["members"]) == (f"shop-deploy-{cloud.project_id}", [server["id"]])
    assert pair["public_key"] == f"{KEY} portkeeper/1 shop {cloud.project_id} deploy"
    assert result["instance"]["primary_ip"].startswith("10.7.0.") and result["instance"]["access_ip"].startswith(
        "198.18."
    )
    assert not shop.present(**WHOLE, on_drift="fail", prune=True).ok().writes
    info = run_module("deployment_info", {}).ok()
    kinds = ("managed_networks", "managed_routers", "managed_key_pairs", "managed_server_groups")
    assert [info[kind] for kind in kinds] == [result[kind] for kind in kinds] and info["leftovers"] == []
    assert [port["name"] for port in info["managed_ports"]] == ["vip"]

    # Another task names them without declaring them.
    naming = {
        "name": "web-2",
        "ports": ["inner"],
        "key_name": "deploy",
        "server_group": "spread",
        "floating_ip": "public",
    }
    shop.converge(**naming)
    assert not shop.present(**naming, on_drift="fail").ok().writes
    shop.tear_down(instances=["web-1", "web-2"])
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().writes
    assert census(cloud, start)["network"] == 1
    print(shop.tear_down(prune=True)["plan_text"])
    assert picture(cloud) == start


def test_a_failed_first_boot_takes_it_all_back(cloud, shop):
    start = picture(cloud)
    result = shop.present(**WHOLE, flavor="unschedulable")
    assert result.failed and "rollback left" not in result.msg and picture(cloud) == start


def test_what_can_change_in_place_does_and_the_rest_is_drift(cloud, shop):
    def declared(network=(), subnet=(), router=(), **others):
        networks = [INNER | dict(network) | {"subnets": [V4 | dict(subnet)]}]
        return {"instances": [], "managed_networks": networks, "managed_routers": [EDGE | dict(router)], **others}

    shop.converge(**declared(router={"routes": [ROUTE]}))
    theirs = {"destination": "10.9.0.0/16", "nexthop": "10.7.0.8"}
    cloud.update("router", cloud.id("router", "shop-edge"), routes=[ROUTE, theirs])
    network = {
        "mtu": 1300,
        "port_security_enabled": False,
        "dns_domain": "example.org.",
        "cloud_name": "lan",
        "tags": ["a"],
    }
    subnet = {
        "dns_nameservers": ["192.0.2.54", "192.0.2.53"],
        "host_routes": [ROUTE],
        "enable_dhcp": False,
        "allocation_pools": [{"start": "10.7.0.100", "end": "10.7.0.150"}, {"start": "10.7.0.2", "end": "10.7.0.20"}],
    }
    shop.converge(**declared(network, subnet, {"routes": [], "external_network": False}))
    assert [cloud.find("network", "lan")[key] for key in ("mtu", "port_security_enabled")] == [1300, False]
    assert cloud.find("subnet", "shop-inner-v4")["dns_nameservers"] == subnet["dns_nameservers"]
    router = cloud.find("router", "shop-edge")
    assert (router["routes"], router["external_gateway_info"]) == ([theirs], None)

    for change in ({"cidr": "10.7.0.0/23"}, {"gateway_ip": "10.7.0.254"}):
        drifting = declared(network, change, {"external_network": False})
        warned = shop.present(**drifting, on_drift="warn").ok()
        assert not warned.writes and next(iter(change)) in warned.warnings[0]
        shop.refused("no on_drift applies it", **drifting, on_drift="replace")
    shop.present(instances=[], **{key: WHOLE[key] for key in ("managed_key_pairs", "managed_server_groups")}).ok()
    keys, groups = [{"name": "deploy", "public_key": OTHER_KEY}], [{"name": "spread", "policy": "affinity"}]
    shop.refused(
        "public_key", "policy", instances=[], managed_key_pairs=keys, managed_server_groups=groups, on_drift="fail"
    )


def test_only_prune_takes_what_is_no_longer_declared(cloud, shop):
    start = picture(cloud)
    shop.present(**WHOLE).ok()
    nothing = {key: [] for key in WHOLE if key.startswith("managed_")}
    shop.refused("on which a port is declared", **nothing, ports=["inner"], prune=True)
    shop.converge(**nothing, floating_ip="public")
    assert census(cloud, start)["network"] == 1 and len(interfaces(cloud, "shop-edge")) == 2
    shop.converge(**nothing, name="other", prune=True)
    assert census(cloud, start) == {"port": 1, "server": 1}


@pytest.mark.parametrize(("router", "is_during_the_run"), [("theirs", False), ("theirs", True), ("shop-edge", True)])
def test_an_interface_without_a_mark_is_in_the_way_unless_it_may_be_a_rival_s(
    cloud, shop, proxy, router, is_during_the_run
):
    shop.present(**NETWORKING | {"managed_routers": [EDGE | {"subnets": []}]}).ok()
    cloud.create("router", name="theirs")

    def join(_request=None):
        cloud.join_router(cloud.id("router", router), subnet_id=cloud.id("subnet", "shop-inner-v4"))

    if is_during_the_run:
        proxy.on(lambda request: "fixed_ips" in request.query, faults.before(join))
    else:
        join()

    result = shop.present(**NETWORKING)

    assert interfaces(cloud, router) == ["10.7.0.1"]
    if router == "theirs":
        assert result.failed and "10.7.0.1 is taken by" in result["msg"] and not result.writes
    else:
        result.ok()


def test_a_subnet_joins_a_router_that_is_not_ours(cloud, shop):
    def joining(router):
        return {"managed_networks": [INNER | {"subnets": [V4 | {"router": router}]}], "ports": ["inner"]}

    start, seeded = picture(cloud), interfaces(cloud, "router")
    shop.converge(**joining("router"), floating_ip="public")
    assert interfaces(cloud, "router") == sorted([*seeded, "10.7.0.1"])
    shop.converge(**joining(False), floating_ip=False)
    assert interfaces(cloud, "router") == seeded
    shop.converge(**joining("router"))
    shop.tear_down(prune=True)
    assert picture(cloud) == start


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"managed_routers": [EDGE | {"subnets": ["inner-v5"]}]}, "there is no subnet 'inner-v5'"),
        ({"managed_routers": [EDGE | {"external_network": "app"}]}, "'app' is not external"),
        ({"managed_routers": [EDGE, EDGE | {"name": "other"}]}, "can join only one router"),
        ({"managed_routers": [EDGE | {"subnets": ["app-v4"]}]}, "10.10.0.1 is taken by"),
        ({"managed_routers": [{"name": "edge", "subnets": [], "routes": [ROUTE]}]}, "is in no subnet of router"),
        ({"managed_routers": [], "floating_ip": "public", "ports": ["inner"]}, "no router joins"),
        ({"managed_networks": [INNER | {"subnets": [V4 | {"gateway_ip": False}]}]}, "has no gateway address"),
        ({"managed_networks": [INNER | {"subnets": [V4 | {"router": "ruoter"}]}]}, "did you mean router?"),
        (
            {
                "managed_networks": [
                    INNER | {"subnets": [V4, {"name": "x", "cidr": "10.10.1.0/24", "router": "router"}]}
                ]
            },
            "overlaps app-v4 of router router",
        ),
        ({"ports": [{"network": "inner", "ip_address": "10.8.0.4"}]}, "is outside shop-inner-v4"),
        ({"managed_networks": [INNER | {"cloud_name": "app"}]}, "exists and is not ours"),
    ],
)
def test_a_mistake_is_refused_before_any_write(shop, options, message):
    shop.refused(message, **NETWORKING | options)


def test_each_quota_is_checked_first(cloud, shop):
    cloud.create_keypair("mine")
    cloud.create("server_group", name="mine", policy="affinity")
    cloud.set_quota(network=4, subnet=7, router=1, key_pairs=1, server_groups=1)
    shop.refused(
        *(f"the quota for {name} is" for name in ("networks", "subnets", "routers", "key_pairs", "server_groups")),
        **WHOLE,
    )


def test_a_subnet_takes_its_range_from_a_pool(cloud, shop, run_module):
    fields = {"name": "pool", "prefixes": ["10.77.0.0/16"], "default_prefixlen": 24}
    pool = cloud.request("POST", "neutron", "/subnetpools", {"subnetpool": fields})["subnetpool"]
    networks = [INNER | {"subnets": [{"name": "inner-v4", "subnet_pool": "pool", "prefix_length": 26}]}]
    try:
        result = shop.converge(managed_networks=networks, managed_routers=[EDGE], ports=["inner"], floating_ip="public")
        assert result["managed_networks"][0]["subnets"][0]["cidr"] == "10.77.0.0/26"
        shop.present(state="released", managed_networks=networks).ok()
        arguments = imported(run_module)
        assert arguments["managed_networks"][0]["subnets"][0]["subnet_pool"] == "pool"
        run_module(MODULE, arguments).ok()
    finally:
        shop.absent(prune=True).ok()
        cloud.request("DELETE", "neutron", f"/subnetpools/{pool['id']}")


def test_networks_and_routers_are_imported_adopted_and_released(cloud, shop, run_module):
    network = cloud.create("network", name="lan", description="the office")
    fields = {"name": "lan-v4", "cidr": "10.7.0.0/24", "ip_version": 4, "dns_nameservers": ["192.0.2.53"]}
    subnet = cloud.create("subnet", network_id=network["id"], **fields)
    router = cloud.create("router", name="gw", external_gateway_info={"network_id": cloud.id("network", "public")})
    cloud.join_router(router["id"], subnet_id=subnet["id"])
    cloud.update("router", router["id"], routes=[ROUTE])
    cloud.create_floating_ip(port := cloud.create_port("lan"))
    cloud.boot("web-1", [port])
    before = picture(cloud)

    arguments = imported(run_module)

    subnets = [{"name": "lan-v4", "cloud_name": "lan-v4", "cidr": "10.7.0.0/24", "dns_nameservers": ["192.0.2.53"]}]
    assert arguments["managed_networks"] == [
        {"name": "lan", "cloud_name": "lan", "mtu": network["mtu"], "subnets": subnets}
    ]
    gateway = {"name": "gw", "cloud_name": "gw", "external_network": "public", "subnets": ["lan-v4"], "routes": [ROUTE]}
    assert arguments["managed_routers"] == [gateway]
    adopted = run_module(MODULE, arguments).ok()
    assert {action["action"] for action in adopted["actions"]} == {"adopt"} and len(adopted["actions"]) == 7
    assert not run_module(MODULE, arguments | {"adopt": False, "on_drift": "fail"}).ok().writes
    run_module(MODULE, arguments | {"state": "released"}).ok()
    assert picture(cloud) == before
    run_module(MODULE, arguments).ok()
    shop.tear_down(prune=True)
    assert cloud.get("network", network["id"]) is None and cloud.get("router", router["id"]) is None


def test_a_release_names_what_it_cannot_unmark(shop):
    shop.present(**WHOLE).ok()
    warnings = " ".join(shop.present(state="released", **WHOLE).ok().warnings)
    assert "key pair shop-deploy" in warnings and "server group portkeeper/1 shop spread" in warnings
