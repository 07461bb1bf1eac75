import uuid

import pytest


def trunk(*subports):
    return [
        {"network": "app", "trunk": {"subports": [{"network": n, "segmentation_id": vlan} for n, vlan in subports]}}
    ]


def subports_of(cloud):
    [found] = cloud.trunks()
    assert found["description"] == "portkeeper/1 shop/web-1"
    return {item["segmentation_id"]: cloud.get("port", item["port_id"]) for item in found["sub_ports"]}


@pytest.mark.thorough
def test_a_trunk_follows_its_declaration_and_goes_before_its_ports(shop, cloud):
    before = cloud.snapshot()
    assert shop.present(ports=trunk(("db", 10)), flavor="spawn-fails").failed
    assert cloud.snapshot() == before

    shop.converge(ports=trunk(("db", 10), ("db", 11), ("db", 12)))
    first = subports_of(cloud)
    shop.converge(ports=trunk(("db", 10), ("multi", 11), ("db", 13)))
    second = subports_of(cloud)
    assert {vlan: port["name"] for vlan, port in second.items()} == {
        10: "web-1-db-10",
        11: "web-1-multi-11",
        13: "web-1-db-13",
    }
    assert second[10]["id"] == first[10]["id"] and len(cloud.ports()) == 4

    shop.converge(ports=["app"])
    assert (cloud.trunks(), len(cloud.ports())) == ([], 1)
    shop.converge(ports=trunk(("db", 10)))
    shop.tear_down()
    assert cloud.snapshot() == before


def test_cleanup_removes_what_a_vanished_server_had_but_its_data(shop, cloud, run_module):
    ports = [{**trunk(("db", 10))[0], "floating_ip": "public"}]
    made = shop.present(ports=ports, security_group_rules=[], boot_volume=1).ok()
    cloud.remove("server", made["instance"]["id"])
    assert run_module("orphan_port_cleanup", {"min_age": 0}).ok().changed
    assert (cloud.ports(), cloud.trunks(), cloud.floating_ips(), cloud.security_groups()) == ([], [], [], [])
    assert [volume["name"] for volume in cloud.volumes()] == ["web-1-boot"]


@pytest.mark.thorough
def test_a_managed_port_is_known_before_boot_and_outlasts_its_server(shop, cloud, run_module):
    before = cloud.snapshot()
    managed = {
        "managed_security_groups": [{"name": "front"}],
        "managed_ports": [
            {"name": "vip", "network": "app", "floating_ip": "public"},
            {
                "name": "fixed",
                "network": "app",
                "security_groups": ["front"],
                "allowed_address_pairs": [{"port": "vip"}],
            },
        ],
    }
    vip, fixed = shop.converge(instances=[], **managed)["managed_ports"]
    assert vip["floating_ip"] == cloud.floating_ips()[0]["floating_ip_address"] and cloud.servers() == []

    first = shop.converge(ports=[{"existing": "fixed"}])["instance"]
    assert first["primary_ip"] == fixed["ipv4"] and [port["name"] for port in cloud.ports()] == ["fixed", "vip"]
    shop.tear_down()
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().changed
    ports = [{"existing": "fixed"}, {"network": "app", "allowed_address_pairs": [{"port": "vip"}]}]
    second = shop.converge(ports=ports, **managed)["instance"]
    assert second["id"] != first["id"] and second["primary_ip"] == first["primary_ip"]
    for name in ("fixed", "web-1-app"):
        assert [pair["ip_address"] for pair in cloud.find("port", name)["allowed_address_pairs"]] == [vip["ipv4"]]

    shop.tear_down(prune=True)
    assert cloud.snapshot() == before
    shop.refused("need an instance or a managed port", instances=[], managed_security_groups=["front"])


def test_prune_spares_a_managed_port_that_is_needed_and_its_address(shop, cloud):
    managed = [{"name": "fixed", "network": "app", "floating_ip": "public"}]
    shop.present(instances=[], managed_ports=managed).ok()
    paired = [{"network": "app", "allowed_address_pairs": [{"port": "fixed"}]}]
    shop.refused("a managed port that this task prunes", ports=paired, managed_ports=[], prune=True)

    # Nova may leave a port bound to a server that is gone.
    [port] = cloud.ports()
    cloud.admin.update("port", port["id"], device_id=str(uuid.uuid4()), device_owner="compute:nova")
    server_id = shop.present(ports=[{"existing": "fixed"}]).ok()["instance"]["id"]
    result = shop.present(name=None, managed_ports=[], prune=True)
    assert result.failed and result.writes == [] and server_id in result.msg
    assert [address["port_id"] for address in cloud.floating_ips()] == [port["id"]]


@pytest.mark.thorough
def test_a_managed_ports_borrowed_address_gives_way_to_the_next(shop, cloud):
    first, second = (cloud.create_floating_ip()["floating_ip_address"] for _ in range(2))
    for address in (first, second):
        shop.converge(instances=[], managed_ports=[{"name": "vip", "network": "app", "floating_ip": address}])
    links = {address["floating_ip_address"]: address["port_id"] for address in cloud.floating_ips()}
    assert links == {first: None, second: cloud.id("port", "vip")}
