"""With no guard turned on, a slip costs no disk and no address, and a green run means that the declaration holds."""

import pytest

from tests.integration.infrastructure.helpers import EDGE, INNER, V4
from tests.integration.mistakes.helpers import DATA, KEPT_DATA, WITH_ADDRESS, attach_volume, refused
from tests.integration.playbooks.helpers import names
from tests.support import quirks

SSH = [{"protocol": "tcp", "port": 22}]
NO_SUCH_ID = "00000000-0000-4000-8000-000000000000"


def test_a_move_from_nothing_is_refused(cloud, shop):
    shop.present(name="db-1", volumes=DATA).ok()
    moving = {"name": "pg-1", "volumes": DATA, "prune": True}
    refused(shop.present, "neither shop/db1 nor", "drop moved_from", "did you mean db-1?", **moving, moved_from="db1")
    refused(shop.present, "moved_from: is empty text", "would take db-1", **moving, moved_from="")
    for option in ("prune_except", "declared_instances"):
        refused(shop.present, f"{option}: is empty text", **moving, **{option: ""})
    refused(shop.present, "instances: is empty text or has an empty entry", instances="pg-1, ", prune=True)
    assert names(cloud.volumes()) == ["db-1-data"]


def test_prune_is_capped_and_each_plan_names_what_is_not_declared(cloud, shop):
    shop.present(instances=["web-[1:4]"]).ok()
    left = shop.present().ok()
    assert left["undeclared"] == left["plan"]["undeclared"] == ["web-2", "web-3", "web-4"]
    assert "Not declared, and left as it is: web-2, web-3, web-4" in left["plan_text"]
    assert shop.present(declared_instances=["web-[2:3]"]).ok()["undeclared"] == ["web-4"]
    assert shop.absent(instances=["web-[1:3]"], check_mode=True).ok()["undeclared"] == ["web-4"]

    refused(shop.present, "3 of the 4 instances", "web-2, web-3, web-4", "max_deletions: 3", prune=True)
    refused(shop.present, "2 of the 4", instances=["web-[1:2]"], prune=True, max_deletions="default")
    assert shop.present(instances=["web-[1:3]"], prune=True).ok()["undeclared"] == []
    assert shop.absent(prune=True, check_mode=True).ok()["deletions"] == 3

    plan = shop.present(prune=True, max_deletions=2, check_mode=True).ok()["plan"]
    shop.present(prune=True, approved_plan=plan).ok()
    assert names(cloud.servers()) == ["web-1"]


def test_a_public_address_goes_only_when_that_is_asked_for(cloud, shop):
    vip = {"name": "vip", "network": "app"}
    whole = {"floating_ip": "public", "managed_ports": [vip | {"floating_ip": "public"}]}
    address = shop.present(**whole).ok()["instance"]["access_ip"]
    refused(shop.present, address, "does not come back", "floating_ip: false")
    refused(shop.present, address, ports=["db"])
    refused(shop.present, "on port vip", **whole | {"managed_ports": [vip]})
    refused(shop.present, "releases 1 floating IP", "max_deletions: 1", floating_ip=False, max_deletions=0)
    refused(shop.present, "releases 1 floating IP", **whole | {"managed_ports": []}, prune=True, max_deletions=0)
    assert len(cloud.floating_ips()) == 2

    shop.present(ports=["db"], floating_ip=False, defaults="").ok()
    assert address not in [kept["floating_ip_address"] for kept in cloud.floating_ips()]
    shop.present(managed_ports=[vip], prune=True).ok()
    assert cloud.floating_ips() == []


def test_empty_text_removes_nothing(cloud, shop):
    trunked = {"network": "db", "trunk": {"subports": []}}
    vip = {"name": "vip", "network": "app", "floating_ip": "public"}
    entry = {"name": "web-1", "floating_ip": "public", "ports": ["app", trunked], "tags": ["mine"]}
    whole = {"security_group_rules": SSH, "managed_ports": [vip], "tags": [], "prune": True}
    shop.present(instances=[entry], **whole).ok()
    before = cloud.snapshot()

    for path, own, task in (
        ("floating_ip", {"floating_ip": ""}, {}),
        ("security_group_rules", {}, {"security_group_rules": " "}),
        ("ports", {"ports": ""}, {}),
        ("ports", {"ports": "app,"}, {}),
        ("ports[1].trunk", {"ports": ["app", trunked | {"trunk": ""}]}, {}),
        ("tags", {"tags": ""}, {}),
        ("defaults", {}, {"security_group_rules": None, "defaults": ""}),
        ("managed_ports[0].floating_ip", {}, {"managed_ports": [vip | {"floating_ip": ""}]}),
    ):
        refused(shop.present, f"{path}: is empty text", "[] or false", instances=[entry | own], **whole | task)
    refused(shop.present, "keep: must not be empty", volumes=[DATA[0] | {"keep": ""}])

    assert not shop.present(instances=[entry | {"key_name": ""}], floating_ip="", defaults="", **whole).ok().writes
    assert cloud.snapshot() == before


def test_teardown_keeps_what_is_declared_as_borrowed(cloud, shop):
    instance = shop.present(volumes=DATA, ports=WITH_ADDRESS).ok()["instance"]
    volume_id, address = instance["volumes"][0]["id"], instance["access_ip"]

    result = shop.tear_down(volumes=[{"existing": volume_id}], floating_ip={"address": address})

    assert {item["kind"] for item in result["plan"]["kept"]} == {"volume", "floating_ip"}
    assert (cloud.servers(), cloud.ports()) == ([], [])
    assert cloud.get("volume", volume_id)["metadata"]["portkeeper:keep"] == "true"
    assert [(kept["floating_ip_address"], kept["description"]) for kept in cloud.floating_ips()] == [(address, "")]


def test_teardown_obeys_an_entry_that_has_yet_to_be_moved(cloud, shop):
    shop.present(volumes=DATA).ok()
    entry = {"name": "www-1", "moved_from": "web-1", "volumes": KEPT_DATA}
    refused(shop.absent, "instance web-1: protect", prune=True, declared_instances=[entry | {"protect": True}])
    refused(shop.absent, "web-1 has not been moved to www-1", instances=[entry])
    shop.absent(prune=True, declared_instances=[entry]).ok()
    assert (cloud.servers(), names(cloud.volumes())) == ([], ["web-1-data"])


def test_adoption_makes_no_empty_volume_in_place_of_one_that_it_cannot_find(cloud, shop):
    attach_volume(cloud, cloud.boot("web-1"), cloud.create_volume("pg"))
    for wrong, cause in (({"id": NO_SUCH_ID}, "drop it for a new one"), ({"cloud_name": "gp"}, "no volume 'gp'")):
        refused(shop.present, cause, adopt="all", volumes=[DATA[0] | wrong])
    refused(shop.present, NO_SUCH_ID, adopt="all", name="other", id=NO_SUCH_ID)
    assert names(cloud.volumes()) == ["pg"]


def test_a_removal_that_is_known_to_fail_is_refused_before_anything_boots(cloud, shop):
    server = shop.present().ok()["instance"]
    cloud.act(server, "lock")
    refused(shop.present, server["id"], "unlock it", name="new", prune=True)
    assert names(cloud.servers()) == ["web-1"]


def test_what_a_run_moves_away_does_not_hold_what_it_prunes(cloud, shop):
    second = {"name": "second", "cidr": "10.8.0.0/24"}
    routed = {"managed_routers": [EDGE], "floating_ip": "public", "prune": True}
    shop.present(managed_networks=[INNER | {"subnets": [V4, second]}], ports=[{"subnet": "second"}], prune=True).ok()
    address = shop.present(managed_networks=[INNER], ports=[{"subnet": "inner-v4"}], **routed).ok()["instance"][
        "access_ip"
    ]
    assert shop.converge(managed_networks=[], **routed | {"managed_routers": []})["instance"]["access_ip"] == address
    assert cloud.own("network", name="shop-inner") == cloud.own("router", name="shop-edge") == []


def test_rules_that_would_filter_nothing_are_refused(cloud, shop):
    cloud.create_network("open", {"open-v4": "10.77.0.0/24"}, port_security_enabled=False)
    lent = cloud.create_port(name="lent")
    refused(shop.present, "port security off", "port_security_enabled", ports=["open"], security_group_rules=SSH)
    refused(shop.present, "would filter nothing", ports=[{"existing": lent["id"]}], security_group_rules=SSH)

    shop.present(ports=[{"network": "open", "port_security_enabled": True}], security_group_rules=SSH).ok()
    assert cloud.find("port", "web-1-open")["security_groups"] == [cloud.id("security_group", "shop-web-1")]


def test_an_edit_of_what_has_lost_its_mark_is_drift(cloud, shop):
    shop.present(security_group_rules=SSH).ok()
    cloud.update("security_group", cloud.id("security_group", "shop-web-1"), description="ours now")
    shop.present(security_group_rules=SSH).ok()
    refused(shop.present, "shop-web-1: rules", "has lost its mark", security_group_rules=[])


@pytest.mark.parametrize("later", ["4h", "never"])
def test_the_volume_of_a_deleted_server_goes_when_the_lease_ends(cloud, shop, proxy, later):
    volumes = [*DATA, {"name": "logs", "size": 1, "keep": True}]
    shop.present(volumes=volumes, expires_in="1h").ok()
    renewed = shop.present(volumes=volumes[1:], ignore_changes=["volumes"], expires_in=later).ok()
    cloud.remove("server", renewed["instance"]["id"])
    for volume in cloud.volumes():
        cloud.wait_for("volume", volume, "available")

    proxy.always(quirks.skew_date(2 * 3600))
    assert not shop.absent(expired=True).ok().writes
    proxy.clear()
    proxy.always(quirks.skew_date(5 * 3600))
    shop.absent(expired=True).ok()
    assert names(cloud.volumes()) == ["web-1-data"] * (later == "never") + ["web-1-logs"]
