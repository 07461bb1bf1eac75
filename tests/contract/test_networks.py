"""What holds networks, subnets and routers, and Nova's key pairs and server groups."""

from tests.contract.probes import NOBODY, again, pick, refusal, status_of
from tests.integration.infrastructure.helpers import KEY, ROUTE


def test_a_router_makes_an_unmarked_interface_and_each_part_holds_the_next(cloud):
    def interface(action):
        body = {"subnet_id": subnet["id"]} if action == "add" else {"port_id": port["id"]}
        return cloud.request("PUT", "neutron", f"/routers/{router['id']}/{action}_router_interface", body)

    network = cloud.create_network("lan", {"lan-v4": "10.7.0.0/24"}, description="marked")
    subnet = cloud.find("subnet", "lan-v4")
    assert pick(subnet, "gateway_ip", "allocation_pools") == ("10.7.0.1", [{"start": "10.7.0.2", "end": "10.7.0.254"}])
    assert status_of(cloud.create, "subnet", network_id=network["id"], cidr="10.7.0.0/25", ip_version=4) == 400
    router = cloud.create("router", name="gw", external_gateway_info={"network_id": cloud.id("network", "public")})
    assert status_of(cloud.update, "router", router["id"], routes=[ROUTE]) == 400
    for path in (f"/routers/{router['id']}/tags/a:b", f"/subnets/{subnet['id']}/tags/a:b"):
        assert [status_of(cloud.request, verb, "neutron", path) for verb in ("PUT", "PUT", "DELETE")] == [None] * 3
        assert status_of(cloud.request, "DELETE", "neutron", path) == 404
    port = cloud.get("port", interface("add")["port_id"])
    assert pick(port, "device_id", "name", "description", "security_groups") == (router["id"], "", "", [])
    cloud.update("port", port["id"], name="gw-lan", description="marked")
    assert pick(again(cloud, "port", port), "device_id", "description") == (router["id"], "marked")
    assert status_of(interface, "add") == 400
    held = [
        refusal(cloud.delete, kind, one["id"])
        for kind, one in (("router", router), ("subnet", subnet), ("network", network))
    ]
    assert held == [(409, "RouterInUse"), (409, "SubnetInUse"), (409, "NetworkInUse")]
    cloud.update("router", router["id"], routes=[ROUTE])
    assert refusal(interface, "remove") == (409, "RouterInterfaceInUseByRoute")
    cloud.update("router", router["id"], routes=[])
    address = cloud.create_floating_ip(user := cloud.create_port("lan"))
    assert address["router_id"] == router["id"] and refusal(interface, "remove") == (
        409,
        "RouterInterfaceInUseByFloatingIP",
    )
    cloud.delete("port", user["id"])
    interface("remove")
    assert cloud.get("port", port["id"]) is None and refusal(interface, "remove") == (404, "RouterInterfaceNotFound")
    cloud.delete("network", network["id"])
    assert cloud.get("subnet", subnet["id"]) is None


def test_a_port_from_the_pool_becomes_an_interface_once(cloud):
    pool = {"start": "10.6.0.100", "end": "10.6.0.109"}
    network, router = cloud.create("network", name="pooled"), cloud.create("router", name="second")
    cloud.create("subnet", network_id=network["id"], cidr="10.6.0.0/24", ip_version=4, allocation_pools=[pool])
    port = cloud.create_port("pooled", device_owner="network:portkeeper", description="marked")
    assert pool["start"] <= port["fixed_ips"][0]["ip_address"] <= pool["end"] and not port["security_groups"]
    join = ("PUT", "neutron", f"/routers/{router['id']}/add_router_interface", {"port_id": port["id"]})
    assert [refusal(cloud.request, *join) for _ in range(2)] == [None, (409, "PortInUse")]
    joined = pick(again(cloud, "port", port), "device_id", "device_owner", "description")
    assert joined == (router["id"], "network:router_interface", "marked")


def test_a_rule_names_an_address_group_that_exists(cloud):
    office, group = cloud.create("address_group", name="office", addresses=[]), cloud.create("security_group")
    rule = {"security_group_id": group["id"], "direction": "ingress"}
    assert [found["id"] for found in cloud.list("address_group", name="office")] == [office["id"]]
    assert status_of(cloud.create, "security_group_rule", **rule, remote_address_group_id=NOBODY) == 404
    assert status_of(cloud.create, "security_group_rule", **rule, remote_address_group_id=office["id"]) is None


def test_a_key_keeps_its_comment_and_a_server_group_is_held_by_nothing(cloud):
    cloud.create("keypair", name="deploy", public_key=f"{KEY} a b c")
    assert status_of(cloud.create, "keypair", name="deploy", public_key=KEY) == 409
    assert [pair["public_key"] for pair in cloud.list("keypair")] == [f"{KEY} a b c"]
    twins = [cloud.create("server_group", name="portkeeper/1 shop a", policy="affinity") for _ in range(2)]
    fields = {"name": "member", "flavorRef": cloud.id("flavor", "small"), "imageRef": cloud.id("image", "lab-image")}
    body = {
        "server": fields | {"networks": [{"port": cloud.create_port()["id"]}]},
        "os:scheduler_hints": {"group": twins[0]["id"]},
    }
    server = cloud.wait_for("server", cloud.request("POST", "nova", "/servers", body)["server"], "ACTIVE")
    assert {group["id"]: group["members"] for group in cloud.list("server_group")} == {
        twins[0]["id"]: [server["id"]],
        twins[1]["id"]: [],
    }
    cloud.delete("server_group", twins[0]["id"])
    assert len(cloud.list("server_group")) == 1
