"""Resize, rebuild, growing a volume, and the small attributes of ports and groups."""

from tests.contract.probes import again, devices, pick, refusal, status_of
from tests.integration.changes.helpers import actions_on, flavor_of, limit_members, private_flavor, sparse_image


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
    path = f"/servers/{server['id']}/os-instance-actions/{actions_on(cloud, server, 'extend_volume')[0]['request_id']}"
    cloud.wait_until(
        lambda: [e["result"] for e in cloud.request("GET", "nova", path)["instanceAction"]["events"]] == ["Success"]
    )


def test_nova_deletes_the_port_that_it_made_only_while_that_names_the_server(cloud):
    server = cloud.boot(networks=[{"uuid": cloud.id("network", name)} for name in ("app", "db")])
    saved, lost = cloud.ports(device_id=server["id"])
    cloud.update("port", saved["id"], device_id="", device_owner="")
    cloud.remove("server", server)
    assert cloud.get("port", lost["id"]) is None and cloud.boot(ports=[saved])["status"] == "ACTIVE"
    assert pick(again(cloud, "port", saved), "fixed_ips", "mac_address") == pick(saved, "fixed_ips", "mac_address")


def test_an_image_that_does_not_fit_leaves_the_root_volume_reserved_until_its_attachment_is_completed(cloud):
    fitting, sparse = cloud.id("image", "lab-image"), sparse_image(cloud, "sparse")
    root = cloud.create_volume("root", imageRef=fitting)
    device = {"uuid": root["id"], "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    server = cloud.boot(imageRef="", block_device_mapping_v2=[device])

    def rebuild(image_id):
        path, version = f"/servers/{server['id']}/action", {"OpenStack-API-Version": "compute 2.93"}
        cloud.request("POST", "nova", path, {"rebuild": {"imageRef": image_id}}, headers=version)

    assert again(cloud, "image", sparse)["virtual_size"] == 2 * 2**30
    rebuild(sparse["id"])
    cloud.wait_for("server", server, "ERROR")
    assert again(cloud, "volume", root)["status"] == "reserved" and status_of(rebuild, fitting) == 400
    [attachment] = cloud.request("GET", "cinder", f"/attachments?volume_id={root['id']}")["attachments"]
    assert pick(attachment, "instance", "volume_id") == (server["id"], root["id"])
    cloud.request("POST", "cinder", f"/attachments/{attachment['id']}/action", {"os-complete": None})
    rebuild(fitting)
    cloud.wait_for("server", server, "ACTIVE")
    assert again(cloud, "volume", root)["status"] == "in-use"


def test_nova_refuses_a_diskless_flavor_a_full_group_and_a_port_of_another_name(cloud):
    with private_flavor(cloud, "diskless", disk=0) as flavor:
        assert status_of(cloud.boot, flavor=flavor) == 403
    limit_members(cloud, 0)
    group, port = cloud.create("server_group", name="full", policy="affinity"), cloud.create_port(dns_name="other")
    server = {"name": "a", "flavorRef": cloud.id("flavor", "small"), "imageRef": cloud.id("image", "lab-image")}
    body = {"server": server | {"networks": [{"port": port["id"]}]}, "os:scheduler_hints": {"group": group["id"]}}
    assert status_of(cloud.request, "POST", "nova", "/servers", body) == 403
    assert cloud.request("GET", "nova", "/limits")["limits"]["absolute"]["maxServerGroupMembers"] == 0
    assert cloud.boot("a", [port])["status"] == "ERROR" and again(cloud, "port", port)["dns_name"] == ""


def test_dhcp_options_are_merged_and_a_group_in_use_keeps_its_statefulness(cloud):
    def option(name, value):
        return {"opt_name": name, "opt_value": value, "ip_version": 4}

    group = cloud.create("security_group", name="stateless", stateful=False)
    port = cloud.create_port(security_groups=[group["id"]], extra_dhcp_opts=[option("mtu", "1400"), option("a", "1")])
    edited = cloud.update("port", port["id"], extra_dhcp_opts=[option("a", None), option("b", "2")])
    assert sorted(item["opt_name"] for item in edited["extra_dhcp_opts"]) == ["b", "mtu"]
    assert refusal(cloud.update, "security_group", group["id"], stateful=True) == (409, "SecurityGroupInUse")
