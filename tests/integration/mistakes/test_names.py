"""A name that has come to mean something else costs no address and no disk."""

from tests.integration.mistakes.helpers import refused
from tests.integration.playbooks.helpers import names

MANAGED_APP = {"managed_networks": [{"name": "app", "subnets": [{"name": "own-v4", "cidr": "10.7.0.0/24"}]}]}


def test_what_another_task_manages_does_not_take_a_name_over(cloud, shop):
    web = cloud.create("security_group", name="web")
    first = shop.present(security_groups=["web"]).ok()["instance"]
    vip = {"name": "vip", "network": "app"}
    shop.present(instances=[], **MANAGED_APP, managed_security_groups=["web"], managed_ports=[vip]).ok()

    rerun = shop.present(security_groups=["web"]).ok()

    assert not rerun.writes and rerun["instance"]["primary_ip"] == first["primary_ip"]
    ids = cloud.id("network", "app"), cloud.id("network", "shop-app")
    refused(shop.present, "'app' may mean", *ids, "'web' may mean", web["id"], name="web-2", security_groups=["web"])
    refused(shop.present, "'app' may mean", *ids, **MANAGED_APP)
    assert shop.present(ports=["shop-app"]).ok()["instance"]["primary_ip"].startswith("10.7.0.")
    assert not shop.present().ok().writes


def test_a_name_that_has_passed_to_another_network_or_subnet_moves_no_port(cloud, shop):
    old = cloud.create_network("front", {"inner": "10.7.0.0/24"})
    fleet = [
        {"name": "plain", "ports": ["front"]},
        {"name": "named", "ports": [{"name": "eth0", "network": "front"}]},
        {"name": "placed", "ports": [{"network": old["id"], "subnet": "inner"}]},
    ]
    shop.present(instances=fleet).ok()
    cloud.update("network", old["id"], name="retired")
    cloud.update("subnet", cloud.id("subnet", "inner"), name="retired")
    cloud.create_network("front", {"other": "10.8.0.0/24"})
    cloud.create("subnet", name="inner", network_id=old["id"], cidr="10.9.0.0/24", ip_version=4)

    result = refused(shop.present, "give the ID", instances=fleet)

    assert all("error" in instance for instance in result["instances"])
    assert not shop.present(name="named", ports=[{"name": "eth0", "network": old["id"]}]).ok().writes


def test_what_was_given_the_name_of_another_by_hand_is_no_twin(cloud, shop):
    vips = [{"name": name, "network": "app"} for name in ("vip-a", "vip-b")]
    shared = {"managed_ports": vips, "managed_security_groups": ["a", "b"]}
    shop.present(**shared).ok()
    cloud.update("port", cloud.id("port", "vip-b"), name="vip-a")
    for name in ("shop-a", "shop-b"):
        cloud.update("security_group", cloud.id("security_group", name), name="shop-c")

    assert not shop.present().ok().writes
    assert not shop.present(managed_ports=vips[:1]).ok().writes

    shop.present(**shared).ok()
    assert names(cloud.ports()) == ["vip-a", "vip-b", "web-1-app"]
    assert names(cloud.security_groups()) == ["shop-a", "shop-b"]


def test_a_volume_that_is_renamed_under_one_cloud_name_is_refused(cloud, shop):
    volume = {"size": 1, "cloud_name": "pg"}
    shop.present(volumes=[volume | {"name": "data"}]).ok()
    refused(shop.present, "declare it as 'data'", volumes=[volume | {"name": "pgdata"}], on_drift="warn")
    assert names(cloud.volumes()) == ["pg"]
