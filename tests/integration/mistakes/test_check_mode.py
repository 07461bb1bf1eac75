"""Check mode says what the run does."""

from functools import partial

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.mistakes.helpers import PAST_RIVALS, WITH_ADDRESS, predicted_and_run, warned
from tests.integration.playbooks.helpers import names


def refused_alike(shop, *fragments, **options):
    for check_mode in (True, False):
        shop.refused(*fragments, check_mode=check_mode, **options)


def test_a_zone_in_another_case_boots(shop):
    result = shop.converge(availability_zone="Nova", on_drift="fail")
    assert result["instance"]["availability_zone"] == "nova"


def test_a_floating_ip_needs_a_router(shop):
    refused_alike(shop, "no router joins db to public", ports=[{"network": "db", "floating_ip": "public"}])
    vip = {"name": "vip", "subnet": "db-v4", "floating_ip": "public"}
    refused_alike(shop, "no router joins db-v4 to public", managed_ports=[vip])


@pytest.mark.thorough
def test_metadata_has_to_fit_the_quota_beside_ours(cloud, shop):
    def keys(count):
        return {f"key-{number}": "1" for number in range(count)}

    refused_alike(shop, "quota for metadata_items", metadata=keys(128))
    shop.present(metadata=keys(100)).ok()
    count = 100 + 128 - len(cloud.servers()[0]["metadata"])
    while shop.present(metadata=keys(count), check_mode=True).failed:
        count -= 1
    shop.converge(metadata=keys(count))
    assert len(cloud.servers()[0]["metadata"]) >= 127
    refused_alike(shop, "quota for metadata_items", metadata=keys(count + 1))


@pytest.mark.thorough
def test_an_address_that_another_port_still_has_is_refused_early(cloud, shop):
    def ports(*hosts):
        return [
            {"name": name, "network": "app", "ip_address": f"10.10.0.{n}"} for name, n in zip("ab", hosts, strict=True)
        ]

    shop.present(ports=ports(50, 51)).ok()
    refused_alike(shop, "10.10.0.51 is taken by port b", ports=ports(51, 50))
    managed = [{"name": "vip", "network": "app", "ip_address": "10.10.0.50"}]
    refused_alike(shop, "10.10.0.50 is taken by port a", ports=[{"existing": "vip"}], managed_ports=managed)
    theirs = cloud.create_port(name="theirs", fixed_ips=[{"ip_address": "10.10.0.60"}])
    refused_alike(shop, "is taken by port theirs", ports=ports(60, 51))
    refused_alike(
        shop, "is taken by port theirs", name="b", ports=[{"network": "app", "mac_address": theirs["mac_address"]}]
    )
    assert shop.converge(ports=ports(52, 50))["instance"]["primary_ip"] == "10.10.0.52"


@pytest.mark.thorough
def test_no_port_is_made_for_a_server_that_cannot_take_it(cloud, shop):
    server_id = shop.present().ok()["instance"]["id"]
    cloud.act(server_id, "suspend")
    cloud.wait_for("server", server_id, "SUSPENDED")
    refused_alike(shop, "port web-1-db", "SUSPENDED", ports=["app", "db"])
    shop.converge(metadata={"a": "1"})


def test_a_managed_ports_group_is_renamed_with_prune(cloud, shop):
    def options(group):
        vip = {"name": "vip", "network": "app", "security_groups": [group]}
        return {"name": None, "managed_security_groups": [group], "managed_ports": [vip], "prune": True}

    shop.present(**options("old")).ok()
    shop.converge(**options("new"))
    assert names(cloud.security_groups()) == ["shop-new"]


@pytest.mark.thorough
def test_an_own_group_that_is_held_is_foreseen_to_stay(cloud, shop):
    shop.present(security_group_rules=[]).ok()
    cloud.create_port(name="guest", security_groups=[cloud.id("security_group", "shop-web-1")])
    assert "is held by port guest" in predicted_and_run(shop.present).msg


@pytest.mark.thorough
def test_a_volumes_snapshot_stops_a_teardown_before_the_server_goes(cloud, shop, proxy):
    instance = shop.present(boot_volume=1).ok()["instance"]
    snapshot = cloud.create("volume_snapshot", volume_id=instance["volumes"][0]["id"], name="nightly", force=True)
    cloud.wait_for("volume_snapshot", snapshot, "available")
    result = predicted_and_run(shop.absent)
    assert result.failed and not result.writes and "has the snapshot nightly" in result.msg

    cloud.remove("server", instance["id"])
    proxy.always(PAST_RIVALS)
    assert warned(shop.present(boot_volume=1, check_mode=True).ok(), "web-1-boot", "left by an earlier server")


def test_a_pair_that_allows_everything_holds_nothing(cloud, run_module):
    cloud.create_port(name="router", allowed_address_pairs=[{"ip_address": "0.0.0.0/0"}])
    owner = plant.mark("shop/web-1")
    cloud.create_floating_ip(cloud.create_port(description=owner), description=owner)
    predicted_and_run(partial(run_module, plant.MODULE, {"min_age": 0, "resources": "floating_ips"})).ok()
    assert cloud.floating_ips() == []


@pytest.mark.thorough
def test_an_address_is_adopted_once_it_is_declared(cloud, shop):
    port = cloud.create_port(name="old")
    cloud.create_floating_ip(port)
    cloud.boot("web-1", [port])
    shop.present(adopt=True).ok()
    shop.converge(adopt=True, ports=WITH_ADDRESS)
    assert [address["description"] for address in cloud.floating_ips()] == [plant.mark("shop/web-1")]


def test_adopting_another_deployments_server_is_refused(cloud, shop):
    cloud.boot("web-1", metadata={"portkeeper:mark": plant.mark("blog/web-1")}, tags=["portkeeper:blog"], wait=False)
    shop.refused("blog/web-1", "adopt: false makes a second one", adopt=True)
