"""Where a mark, a name and the manifest disagree, nothing is unplugged, deleted or made twice."""

import json

import pytest

from tests.integration.mistakes.helpers import (
    DATA,
    WITH_ADDRESS,
    edit_manifest,
    predicted_and_run,
    said,
    set_metadata,
    set_server_tags,
    warned,
)
from tests.integration.playbooks.helpers import names

pytestmark = pytest.mark.parametrize("made_by", ["today", "1.0.0"])


@pytest.fixture
def provision(shop, made_by, released_shop, run_module):
    """What release 1.0.0 made has fewer witnesses. The instance is returned with today's fields."""

    def provision(**options):
        (shop if made_by == "today" else released_shop).present(**options).ok()
        return run_module("deployment_info", {"deployment": "shop"}).ok()["instances"][0]

    return provision


@pytest.mark.thorough
def test_a_port_whose_description_is_replaced_stays_attached_and_primary(cloud, shop, provision):
    instance = provision()
    [port] = cloud.ports()
    cloud.update("port", port["id"], description="uplink, do not touch")

    result = shop.present().ok()
    assert not result.writes and warned(result, port["id"], "lost its mark", "adopt: true")
    assert result["instance"]["primary_ip"] == instance["primary_ip"] and not result["instance"]["ports"][0]["owned"]
    assert port["id"] not in json.dumps(shop.absent(check_mode=True).ok()["actions"])

    assert shop.converge(adopt=True)["instance"]["ports"] == instance["ports"]
    shop.absent().ok()
    assert cloud.ports() == []


@pytest.mark.thorough
def test_a_renamed_port_keeps_its_id_and_address(cloud, shop, provision):
    ports = [{"network": "app", "name": "front"}, {"network": "app", "name": "back"}]
    instance = provision(ports=ports)
    cloud.update("port", instance["ports"][0]["id"], name="eth0")
    assert shop.converge(ports=ports)["instance"]["ports"] == instance["ports"]


@pytest.mark.thorough
def test_our_address_on_someone_elses_port_is_kept_and_named(cloud, shop, provision, run_module):
    provision(ports=WITH_ADDRESS)
    [address], theirs = cloud.floating_ips(), cloud.create_port(name="theirs")
    cloud.update("floating_ip", address["id"], port_id=theirs["id"])

    shop.refused(address["id"], "was moved", ports=WITH_ADDRESS)
    assert not shop.present(ports=WITH_ADDRESS, on_drift="warn").ok().writes
    result = predicted_and_run(shop.absent)
    assert address["id"] in result.msg and "clear its description" in result.msg and cloud.servers() == []
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().writes
    assert [left["port_id"] for left in cloud.floating_ips()] == [theirs["id"]]


@pytest.mark.thorough
def test_a_server_with_a_copy_of_our_metadata_is_kept_and_named(cloud, shop, provision):
    original = provision(name="old")
    copy = cloud.boot("experiment", metadata=cloud.get("server", original["id"])["metadata"])
    result = predicted_and_run(shop.present, name="new", prune=True).ok()
    assert names(cloud.servers()) == ["experiment", "new"] and warned(result, copy["id"], "not the manifest's")
    assert not shop.present(name="new", prune=True).ok().writes


@pytest.mark.thorough
def test_a_volume_whose_metadata_is_replaced_gets_no_twin(cloud, shop, provision):
    provision(volumes=DATA)
    [volume] = cloud.volumes()
    set_metadata(cloud, "volume", volume, {"backup": "daily"}, whole=True)
    result = shop.present(volumes=DATA).ok()
    assert not result.writes and warned(result, volume["id"], "lost its mark")
    shop.absent().ok()
    assert names(cloud.volumes()) == ["web-1-data"]


@pytest.mark.thorough
def test_a_server_that_has_lost_its_name_and_tags_is_found(cloud, shop, provision):
    cloud.create_port(name="lent")
    server = cloud.update("server", provision(ports=[{"existing": "lent"}])["id"], name="renamed")
    set_server_tags(cloud, server, ["mine"])
    shop.tear_down()
    assert cloud.servers() == []


@pytest.mark.thorough
def test_without_a_sound_manifest_the_primary_address_is_stable_or_asked_for(cloud, shop, provision):
    ports = ["app", {"network": "app", "primary": True, "tags": ["a"]}]
    instance = provision(ports=ports)

    edit_manifest(cloud, lambda manifest: json.dumps(manifest | {"port_tags": {instance["ports"][1]["id"]: 7}}))
    assert shop.present(ports=ports).ok()["instance"]["primary_ip"] == instance["primary_ip"]

    for damage in ("[" * 2000, ""):
        edit_manifest(cloud, lambda _, text=damage: text)
        shop.refused("manifest", instance["primary_ip"], "ports[1].ip_address", ports=ports)
        pinned = shop.present(ports=["app", ports[1] | {"ip_address": instance["primary_ip"]}]).ok()
        assert "written anew" in said(pinned)
        assert shop.present(ports=ports).ok()["instance"]["ports"] == instance["ports"]
