"""What someone else uses stays whole, and the error says whose that is."""

import pytest

from tests.integration.infrastructure.helpers import (
    EDGE,
    INNER,
    KEY,
    NETWORKING,
    ROUTE,
    V4,
    V6,
    WHOLE,
    census,
    interfaces,
    picture,
)
from tests.support import faults

OUTER = {"name": "outer", "subnets": [{"name": "outer-v4", "cidr": "10.9.0.0/24"}]}
TWO = {
    "instances": [],
    "managed_networks": [INNER | {"subnets": [V4, V6]}, OUTER],
    "managed_routers": [EDGE | {"subnets": ["inner-v4", "inner-v6", "outer-v4"], "routes": [ROUTE]}],
}
INNER_STAYS = {"network": 1, "subnet": 2, "router": 1, "port": 3}


def held(cloud, shop, *words):
    """Check mode foresees it, and what stays is still routed."""
    predicted, result = shop.absent(prune=True, check_mode=True), shop.absent(prune=True)
    assert result.failed and all(word in result.msg for word in words), result.msg
    assert sorted(a["id"] for a in predicted["actions"]) == sorted(a["id"] for a in result["actions"])
    router = cloud.find("router", "shop-edge")
    assert (
        router["external_gateway_info"] and ROUTE in router["routes"] and "10.7.0.1" in interfaces(cloud, "shop-edge")
    )


@pytest.mark.parametrize(
    ("fields", "owner"),
    [
        ({"device_owner": "Octavia", "device_id": "lb-1234"}, "of load balancer 1234"),
        ({"fixed_ips": []}, "port theirs"),
    ],
)
def test_a_port_keeps_its_network_whole_and_lets_the_others_go(cloud, shop, fields, owner):
    start = picture(cloud)
    shop.present(**TWO).ok()
    port = cloud.create_port("shop-inner", name="theirs", **fields)
    held(cloud, shop, "network shop-inner", owner)
    assert census(cloud, start) == INNER_STAYS
    cloud.delete("port", port["id"])
    shop.tear_down(prune=True)
    assert picture(cloud) == start


def test_a_server_and_its_floating_ip_are_named(cloud, shop):
    shop.present(**TWO).ok()
    port = cloud.create_port("shop-inner", name="theirs")
    server, address = cloud.boot("guest", [port]), cloud.create_floating_ip(port)
    held(cloud, shop, f"of server guest ({server['id']})", address["floating_ip_address"])


def test_a_route_that_someone_added_keeps_the_router_whole(cloud, shop):
    shop.present(**TWO).ok()
    before = picture(cloud)
    cloud.update(
        "router", cloud.id("router", "shop-edge"), routes=[ROUTE, {"destination": "10.1.0.0/16", "nexthop": "10.9.0.5"}]
    )
    held(cloud, shop, "the route 10.1.0.0/16 via 10.9.0.5")
    assert census(cloud, before) == {}


def test_a_subnet_that_someone_added_is_not_lost_with_the_network(cloud, shop):
    shop.present(**TWO).ok()
    cloud.create(
        "subnet", network_id=cloud.id("network", "shop-inner"), name="theirs", cidr="10.7.9.0/24", ip_version=4
    )
    held(cloud, shop, "is held by subnet theirs")


def test_another_projects_port_is_named_with_its_project(cloud, other_cloud, shop):
    shop.present(**TWO).ok()
    policy = {"object_type": "network", "action": "access_as_shared", "target_tenant": other_cloud.project_id}
    cloud.create("rbac_policy", object_id=(network_id := cloud.id("network", "shop-inner")), **policy)
    other_cloud.create("port", network_id=network_id)
    held(cloud, shop, f"of project {other_cloud.project_id}")


def test_a_port_that_arrives_during_the_teardown_is_seen(cloud, shop, proxy):
    shop.present(**NETWORKING, ports=["inner"]).ok()
    proxy.on("DELETE /ports/*", faults.after(lambda _: cloud.create_port("shop-inner", name="late")))
    assert "port late" in shop.absent(prune=True).msg and interfaces(cloud, "shop-edge") == ["10.7.0.1"]


def test_look_alikes_stay(cloud, shop):
    cloud.create("network", name="shop-inner")
    cloud.create("server_group", name="portkeeper/1 shop2 spread", policy="affinity")
    cloud.create("keypair", name="mine", public_key=f"{KEY} portkeeper/1 shop {cloud.project_id} deploy")
    start = picture(cloud)
    shop.converge(**WHOLE)
    copy = cloud.create("router", name="theirs", description="portkeeper/1 shop")
    assert "router theirs" in shop.absent(prune=True).msg
    cloud.delete("router", copy["id"])
    shop.tear_down(prune=True)
    assert picture(cloud) == start


def test_a_network_that_is_edited_by_hand_is_not_made_twice(cloud, shop):
    shop.present(**NETWORKING, instances=[]).ok()
    network_id = cloud.id("network", "shop-inner")
    cloud.update("network", network_id, name="renamed")
    shop.converge(**NETWORKING, instances=[])
    cloud.update("network", network_id, description="mine now")
    result = shop.present(**NETWORKING, instances=[]).ok()
    assert not result.writes and "has lost its mark" in result.warnings[0]
    shop.tear_down(prune=True)
    assert cloud.id("network", "shop-inner") == network_id


def test_a_server_group_with_a_member_stays(cloud, shop):
    groups = {"managed_server_groups": WHOLE["managed_server_groups"]}
    group_id = shop.present(instances=[], **groups).ok()["managed_server_groups"][0]["id"]
    guest = shop.present(deployment="other", server_group=group_id).ok()["instance"]
    assert f"has the member server {guest['id']}" in shop.absent(prune=True).msg and cloud.list("server_group")
