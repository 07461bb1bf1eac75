import pytest

from tests.contract.probes import NOBODY, again, devices, is_production, pick, refusal, status_of
from tests.integration.cleanup.helpers import ids
from tests.integration.mistakes.helpers import (
    attach_port,
    attach_volume,
    detach_port,
    detach_volume,
    set_metadata,
    set_server_tags,
)

LAUNCHED, TASK, VOLUMES = "OS-SRV-USG:launched_at", "OS-EXT-STS:task_state", "os-extended-volumes:volumes_attached"


@pytest.fixture(scope="module")
def running(cloud):
    port = cloud.create_port()
    return cloud.boot("Web_1", [port], tags=["ours"], metadata={"a": "1"}), port


def test_what_a_boot_refers_to(cloud):
    assert pick(cloud.find("flavor", "small"), "vcpus", "ram") == (1, 512)
    assert int(cloud.request("GET", "nova", "/")["version"]["version"].partition(".")[2]) >= 69
    zones = cloud.request("GET", "nova", "/os-availability-zone")["availabilityZoneInfo"]
    assert [zone["zoneName"] for zone in zones] == ["nova"]
    cloud.create_keypair("deploy")
    group = cloud.create("server_group", name="spread", policy="soft-anti-affinity")
    assert [pair["name"] for pair in cloud.list("keypair")] == ["deploy"] and ids(*cloud.list("server_group")) == ids(
        group
    )


def test_a_running_server_and_its_port(cloud, running):
    server, port = running
    assert pick(server, "status", TASK, "locked", "description", "key_name") == ("ACTIVE", None, False, None, None)
    assert pick(server, "config_drive", "OS-EXT-AZ:availability_zone", VOLUMES) == ("", "nova", [])
    assert server[LAUNCHED] and server["tenant_id"] == cloud.project_id
    assert server["flavor"]["original_name"] == "small" and server["image"]["id"] == cloud.id("image", "lab-image")
    bound = cloud.wait_for("port", port, "ACTIVE")  # on OVN, a moment after its server
    assert pick(bound, "device_id", "device_owner") == (server["id"], "compute:nova")
    assert bound["dns_name"] == "web-1" and bound["revision_number"] > port["revision_number"]
    assert status_of(cloud.update, "port", port["id"], mac_address="fa:16:3e:00:00:07") == 403
    assert refusal(cloud.admin.update, "port", port["id"], mac_address="fa:16:3e:00:00:07") == (409, "PortBound")


def test_listings(cloud, running):
    def brief(query):
        return cloud.request("GET", "nova", f"/servers?{query}")["servers"]

    [listed] = brief("tags=ours&status=BUILD&status=ACTIVE")
    assert listed.keys() == {"id", "name", "links"} and listed["id"] == running[0]["id"]
    assert brief("tags=our") == brief("tags=ours&status=BUILD") == []
    detailed = "/servers/detail?tags=ours&status=SHUTOFF&status=ERROR"
    assert cloud.request("GET", "nova", detailed)["servers"] == []
    assert ids(*cloud.request("GET", "nova", f"{detailed}&status=ACTIVE")["servers"]) == ids(running[0])
    assert ids(*cloud.list("server", tags="ours", limit=1)) == ids(running[0])
    assert brief("not-tags=ours") == [] and brief("not-tags=our") == [listed]
    assert status_of(brief, "tags=a(") == status_of(brief, "not-tags=a(") == status_of(brief, f"marker={NOBODY}") == 400
    assert refusal(cloud.request, "GET", "nova", f"/servers/{NOBODY}") == (404, "itemNotFound")


def test_a_server_has_a_host_while_it_is_still_building(cloud):
    server = cloud.boot("slow", wait=False, metadata={"lab:spawn_seconds": "5"})
    cloud.wait_until(lambda: again(cloud, "server", server)["hostId"])
    assert again(cloud, "server", server)["status"] == "BUILD"
    cloud.wait_for("server", server, "ACTIVE")


def test_a_boot_is_refused_at_once(cloud, running):
    assert status_of(cloud.boot, ports=[running[1]]) == 409
    assert status_of(cloud.boot, ports=[NOBODY]) == 400
    # With segments, Neutron tells Nova that a port is meant to have no address.
    assert is_production(cloud) or status_of(cloud.boot, ports=[cloud.create_port(fixed_ips=[])]) == 400
    used = cloud.request("GET", "nova", "/limits")["limits"]["absolute"]["totalInstancesUsed"]
    cloud.set_quota(instances=used)
    limits = cloud.request("GET", "nova", "/limits")["limits"]["absolute"]
    assert pick(limits, "maxTotalInstances", "maxServerMeta") == (len(cloud.servers()), 128)
    assert refusal(cloud.boot) == (403, "forbidden")
    cloud.set_quota(instances=-1)
    assert status_of(cloud.as_user("no-quotas").request, "GET", "nova", "/limits") == 403


def test_metadata_tags_and_the_lock(cloud, running):
    server, port = running
    set_metadata(cloud, "server", server, {"b": "2"})
    assert cloud.request("GET", "nova", f"/servers/{server['id']}/metadata")["metadata"] == {"a": "1", "b": "2"}
    set_metadata(cloud, "server", server, {"c": "3"}, whole=True)
    assert status_of(set_metadata, cloud, "server", server, {"c": "x" * 256}) == 400
    cloud.act(server, "lock")
    assert status_of(set_metadata, cloud, "server", server, {"d": "4"}) == 409
    assert (
        status_of(cloud.delete, "server", server["id"])
        == status_of(detach_port, cloud, again(cloud, "port", port))
        == 409
    )
    set_server_tags(cloud, server, ["ours", "too"])
    cloud.update("server", server["id"], description="locked")
    now = again(cloud, "server", server)
    assert (now["metadata"], sorted(now["tags"]), now["description"]) == ({"c": "3"}, ["ours", "too"], "locked")
    cloud.act(server, "unlock")


def test_ports_and_volumes_come_and_go(cloud, running):
    server, port, volume = running[0], cloud.create_port("db"), cloud.create_volume()
    attach_port(cloud, server, port)
    attached = again(cloud, "port", port)
    assert attached["device_id"] == server["id"] and status_of(attach_port, cloud, server, port) == 409
    assert status_of(attach_port, cloud, server, {"id": NOBODY}) == 404
    detach_port(cloud, attached)
    assert pick(again(cloud, "port", port), "device_owner", "dns_name", "fixed_ips") == ("", "", port["fixed_ips"])

    path = f"/servers/{server['id']}/os-volume_attachments"
    cloud.request("POST", "nova", path, {"volumeAttachment": {"volumeId": volume["id"]}})
    # Nova lists it before Cinder has it attached.
    assert again(cloud, "server", server)[VOLUMES] == [{"id": volume["id"], "delete_on_termination": False}]
    assert again(cloud, "volume", volume)["status"] in {"reserved", "attaching", "in-use"}
    volume = cloud.wait_for("volume", volume, "in-use")
    assert [attachment["server_id"] for attachment in volume["attachments"]] == [server["id"]]
    assert status_of(attach_volume, cloud, server, volume) == status_of(cloud.delete, "volume", volume["id"]) == 400
    detach_volume(cloud, volume)
    assert again(cloud, "volume", volume)["attachments"] == []


def test_what_each_state_refuses(cloud, running):
    server, port = running[0], cloud.create_port("db")
    assert status_of(cloud.act, server, "os-start") == 409
    cloud.act(server, "suspend")
    cloud.wait_for("server", server, "SUSPENDED")
    assert status_of(attach_port, cloud, server, port) == 409
    assert status_of(set_metadata, cloud, "server", server, {"e": "5"}) is None
    cloud.act(server, "shelve")
    cloud.wait_for("server", server, "SHELVED_OFFLOADED")
    assert status_of(set_metadata, cloud, "server", server, {"e": "6"}) == 409
    assert status_of(set_server_tags, cloud, server, []) == 409
    assert again(cloud, "port", running[1])["device_id"] == server["id"]


def test_a_build_then_a_deletion_that_fails_once(cloud):
    port, (kept, doomed) = cloud.create_port(), (cloud.create_volume() for _ in range(2))
    networks = [{"port": port["id"]}, {"uuid": cloud.id("network", "db")}]
    knobs = {"lab:destroy_fail": "1", "lab:spawn_seconds": "2"}
    server = cloud.boot(
        networks=networks, block_device_mapping_v2=devices(cloud, kept, doomed), metadata=knobs, wait=False
    )
    assert server["adminPass"] and pick(again(cloud, "server", server), "status", LAUNCHED) == ("BUILD", None)
    assert again(cloud, "volume", kept)["status"] != "available"
    assert status_of(set_metadata, cloud, "server", server, {"a": "1"}) in {404, 409}
    assert cloud.update("server", server["id"], description="early")["description"] == "early"
    cloud.wait_for("server", server, "ACTIVE")
    [novas] = [other for other in cloud.ports(device_id=server["id"]) if other["id"] != port["id"]]
    assert pick(novas, "name", "description") == ("", "")
    body = {"volumeAttachment": {"volumeId": doomed["id"], "delete_on_termination": True}}
    path = f"/servers/{server['id']}/os-volume_attachments/{doomed['id']}"
    cloud.request("PUT", "nova", path, body, {"OpenStack-API-Version": "compute 2.85"})

    cloud.delete("server", server["id"])
    failed = cloud.wait_for("server", server, "ERROR")
    assert failed[LAUNCHED] and failed["fault"]["message"] and again(cloud, "port", port)["device_id"] == ""
    cloud.remove("server", server)
    assert cloud.get("port", novas["id"]) is None
    assert cloud.wait_for("volume", kept, "available")["attachments"] == []
    cloud.wait_gone("volume", doomed)


@pytest.mark.parametrize(
    ("flavor", "fault", "volume_status"),
    [("unschedulable", "No valid host", "reserved"), ("spawn-fails", "aborted", "available")],
)
def test_a_failed_boot(cloud, flavor, fault, volume_status):
    port, volume = cloud.create_port(), cloud.create_volume()
    server = cloud.boot(ports=[port], flavor=flavor, block_device_mapping_v2=devices(cloud, volume), tags=[flavor])
    assert pick(server, "status", LAUNCHED, "tags") == ("ERROR", None, [flavor])
    assert fault in cloud.wait_until(lambda: again(cloud, "server", server).get("fault"))["message"]
    assert again(cloud, "port", port)["device_id"] == "" and again(cloud, "volume", volume)["status"] == volume_status
    assert status_of(set_metadata, cloud, "server", server, {"a": "1"}) == 409
    assert status_of(set_server_tags, cloud, server, []) == 409
    cloud.remove("server", server)
    assert cloud.wait_for("volume", volume, "available") and cloud.get("port", port["id"])


def test_a_server_that_is_deleted_while_it_is_built_frees_its_port(cloud):
    port = cloud.create_port()
    server = cloud.boot(ports=[port], metadata={"lab:spawn_seconds": "2"}, wait=False)
    cloud.wait_until(lambda: again(cloud, "port", port)["device_id"])
    cloud.remove("server", server)
    assert cloud.wait_until(lambda: not again(cloud, "port", port)["device_id"])


def test_soft_deletion(soft_delete_cloud):
    cloud = soft_delete_cloud
    port = cloud.create_port()
    server = cloud.boot(ports=[port])
    cloud.delete("server", server["id"])
    cloud.wait_for("server", server, "SOFT_DELETED")
    assert cloud.list("server") == [] and ids(*cloud.servers()) == ids(server)
    assert again(cloud, "port", port)["device_id"] == server["id"]
    assert cloud.request("GET", "nova", "/limits")["limits"]["absolute"]["totalInstancesUsed"] == 0
    cloud.act(server, "restore")
    cloud.wait_for("server", server, "ACTIVE")
    cloud.act(server, "forceDelete")
    cloud.wait_gone("server", server)
    assert again(cloud, "port", port)["device_id"] == ""
