"""Address groups in rules, a router's own address on a subnet, and the routes that others add through our ports."""

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.support import faults, quirks

from .helpers import EDGE, INNER, NETWORKING, ROUTE, interfaces, picture

VPN = {"name": "vpn", "subnets": [{"subnet": "inner-v4", "ip_address": "10.7.0.254"}]}
TWO_ROUTERS = {"instances": [], "managed_networks": [INNER], "managed_routers": [EDGE, VPN]}


def test_a_rule_names_an_address_group(cloud, shop):
    def declared(name, **more):
        return {"security_group_rules": [{"protocol": "tcp", "port": 22, "remote_address_group": name, **more}]}

    office, home = (cloud.create("address_group", name=n, addresses=["192.0.2.0/24"]) for n in ("office", "home"))
    shop.refused("there is no address group 'ofice'", **declared("ofice"))
    shop.refused("write two rules", **declared("office", remote_ip_prefix="10.0.0.0/8"))
    assert "from address group office" in shop.converge(**declared("office"))["plan_text"]
    for group, reference in ((office, office["id"]), (home, "home")):
        shop.present(**declared(reference)).ok()
        rules = cloud.find("security_group", "shop-web-1")["security_group_rules"]
        assert [rule["remote_address_group_id"] for rule in rules if rule["direction"] == "ingress"] == [group["id"]]
    shop.tear_down()
    assert len(cloud.own("address_group")) == 2


def test_two_routers_share_a_subnet(cloud, shop):
    def with_vpn(*subnets):
        return TWO_ROUTERS | {"managed_routers": [EDGE, VPN | {"subnets": list(subnets)}]}

    start = picture(cloud)
    shop.refused("give the other an ip_address of its own", **with_vpn("inner-v4"))
    shop.refused("10.8.0.2 is outside subnet", **with_vpn({"subnet": "inner-v4", "ip_address": "10.8.0.2"}))
    shop.converge(**TWO_ROUTERS)
    assert (interfaces(cloud, "shop-edge"), interfaces(cloud, "shop-vpn")) == (["10.7.0.1"], ["10.7.0.254"])
    shop.refused("only a new interface", **with_vpn({"subnet": "inner-v4", "ip_address": "10.7.0.253"}))
    shop.converge(**with_vpn())
    assert (interfaces(cloud, "shop-edge"), interfaces(cloud, "shop-vpn")) == (["10.7.0.1"], [])
    shop.converge(**TWO_ROUTERS)
    shop.tear_down(prune=True)
    assert picture(cloud) == start


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("write", ["POST /ports", "PUT /routers/*/add_router_interface"])
def test_an_interface_with_its_own_address_is_finished_or_removed(cloud, shop, proxy, write, fault):
    start, declared = picture(cloud), TWO_ROUTERS | {"managed_routers": [VPN]}
    for goes_on in (True, False):
        rule = proxy.on(write, FAULTS[fault])
        shop.present(**declared)
        assert rule.hits and (fault != "refused" or picture(cloud) == start)
        proxy.always(quirks.skew_date(120))
        if goes_on:
            shop.present(**declared).ok()
            assert interfaces(cloud, "shop-vpn") == ["10.7.0.254"] and not shop.present(**declared).ok().writes
        shop.absent(prune=True).ok()
        proxy.clear()
        assert picture(cloud) == start


@pytest.mark.thorough
def test_two_runs_at_once_make_one_such_interface(cloud, shop):
    for run in [shop.start(**TWO_ROUTERS) for _ in range(2)]:
        run.wait().ok()
    assert interfaces(cloud, "shop-vpn") == ["10.7.0.254"] and not shop.present(**TWO_ROUTERS).ok().writes


def with_pod_routes(cloud, shop, *names):
    """Return the routes that Kubernetes adds, one for each node and one for the VIP."""
    shared = NETWORKING | {
        "managed_routers": [EDGE | {"routes": [ROUTE]}],
        "managed_ports": [{"name": "vip", "network": "inner"}],
    }
    declared = shared | {"ports": ["inner"]}
    result = shop.present(**declared, instances=list(names)).ok()
    hops = [*(instance["primary_ip"] for instance in result["instances"]), result["managed_ports"][0]["address"]]
    routes = [{"destination": f"10.244.{number}.0/24", "nexthop": hop} for number, hop in enumerate(hops)]
    cloud.update("router", cloud.id("router", "shop-edge"), routes=[ROUTE, *routes])
    return declared, routes


def routes_of(cloud):
    return sorted(cloud.find("router", "shop-edge")["routes"], key=lambda route: route["destination"])


def test_a_route_goes_with_its_next_hop(cloud, shop):
    start = picture(cloud)
    declared, routes = with_pod_routes(cloud, shop, "a", "b", "c", "d")
    assert "- route             10.244.0.0/24 via" in shop.tear_down(name="a")["plan_text"]
    shop.converge(**declared, instances=["c", "d"], prune=True)
    assert routes_of(cloud) == [*routes[2:], ROUTE]
    plan = shop.absent(prune=True, check_mode=True).ok()["plan"]
    shop.absent(prune=True, approved_plan=plan).ok()
    assert picture(cloud) == start


def test_it_stays_with_a_server_that_stays(cloud, shop):
    _, routes = with_pod_routes(cloud, shop, "web-1")
    cloud.act(cloud.id("server", "web-1"), "lock")
    assert shop.absent().failed and routes_of(cloud) == [*routes, ROUTE]


@pytest.mark.thorough
@pytest.mark.parametrize("fault", [*FAULTS.values(), faults.kill()], ids=[*FAULTS, "killed-before"])
def test_the_next_teardown_finds_a_route_that_is_left(cloud, shop, proxy, fault):
    start = picture(cloud)
    with_pod_routes(cloud, shop, "web-1")
    rule = proxy.on("PUT /routers/*", fault)
    result = shop.absent(prune=True)
    assert rule.hits and (result.failed or result.killed or picture(cloud) == start)
    shop.absent(prune=True).ok()
    assert picture(cloud) == start
