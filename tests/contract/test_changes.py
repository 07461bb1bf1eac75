"""Resize, rebuild, growing a volume, and the small attributes of ports and groups."""

from tests.contract.probes import again, devices, pick, refusal, status_of
from tests.integration.changes.helpers import actions_on, flavor_of


def resize(cloud, server, flavor, *statuses):
    cloud.act(server, "resize", {"flavorRef": cloud.id("flavor", flavor)})
    return cloud.wait_for("server", server, *statuses)


def test_a_resize_waits_for_its_confirmation_or_falls_back_without_a_word(cloud):
    server = cloud.boot()
    assert status_of(resize, cloud, server, "small") == 400 and status_of(cloud.act, server, "confirmResize") == 409
    assert flavor_of(resize(cloud, server, "unschedulable", "ACTIVE")) == "small"
    assert flavor_of(resize(cloud, server, "medium", "VERIFY_RESIZE")) == "medium"
    assert (
        status_of(cloud.request, "POST", "nova", f"/servers/{server['id']}/metadata", {"metadata": {"a": "1"}}) == 409
    )
    cloud.act(server, "revertResize")
    assert flavor_of(cloud.wait_for("server", server, "ACTIVE")) == "small"
    cloud.act(server, "os-stop")
    resize(cloud, cloud.wait_for("server", server, "SHUTOFF"), "medium", "VERIFY_RESIZE")
    cloud.act(server, "confirmResize")
    assert flavor_of(cloud.wait_for("server", server, "SHUTOFF")) == "medium"


def test_a_rebuild_replaces_the_metadata_and_can_be_tried_again_from_error(cloud):
    port, broken = cloud.create_port(), cloud.create_image("broken", **{"lab:spawn_fail": "1"})
    server = cloud.boot("rebuilt", [port], metadata={"a": "1"}, tags=["t"])
    cloud.act(server, "rebuild", {"imageRef": broken["id"], "metadata": {"b": "2"}})
    assert pick(cloud.wait_for("server", server, "ERROR"), "metadata", "tags") == ({"b": "2"}, ["t"])
    cloud.act(server, "rebuild", {"imageRef": cloud.id("image", "lab-image")})
    assert cloud.wait_for("server", server, "ACTIVE")["metadata"] == {"b": "2"}
    assert [entry["message"] for entry in actions_on(cloud, server, "rebuild")] == [None, "Error"]
    assert again(cloud, "port", port)["device_id"] == server["id"]


def test_an_attached_volume_grows_and_nova_is_told(cloud):
    volume = cloud.create_volume()
    server = cloud.boot(block_device_mapping_v2=devices(cloud, volume))

    def grow(size):
        cloud.request("POST", "cinder", f"/volumes/{volume['id']}/action", {"os-extend": {"new_size": size}})

    assert status_of(grow, 1) == 400 and again(cloud, "volume", volume)["attachments"][0]["device"] == "/dev/sdb"
    grow(2)
    assert cloud.wait_until(lambda: actions_on(cloud, server, "extend_volume"))
    assert cloud.wait_for("volume", volume, "in-use")["size"] == 2


def test_dhcp_options_are_merged_and_a_group_in_use_keeps_its_statefulness(cloud):
    def option(name, value):
        return {"opt_name": name, "opt_value": value, "ip_version": 4}

    group = cloud.create("security_group", name="stateless", stateful=False)
    port = cloud.create_port(security_groups=[group["id"]], extra_dhcp_opts=[option("mtu", "1400"), option("a", "1")])
    edited = cloud.update("port", port["id"], extra_dhcp_opts=[option("a", None), option("b", "2")])
    assert sorted(item["opt_name"] for item in edited["extra_dhcp_opts"]) == ["b", "mtu"]
    assert refusal(cloud.update, "security_group", group["id"], stateful=True) == (409, "SecurityGroupInUse")
