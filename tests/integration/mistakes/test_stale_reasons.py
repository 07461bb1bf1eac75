"""The reason for a deletion is proven again, on fresh records, just before the request."""

import signal
import threading

import pytest

from tests.integration.mistakes.helpers import (
    DATA,
    KEPT_DATA,
    PAST_RIVALS,
    WITH_ADDRESS,
    attach_volume,
    predicted_and_run,
    set_metadata,
    warned,
)
from tests.integration.playbooks.helpers import SMALL, names
from tests.integration.playbooks.helpers import shop as variables
from tests.support import faults, quirks


def opening(*ports):
    return [{"protocol": "tcp", "port": port} for port in ports]


def sharing(*ports):
    return {"managed_security_groups": [{"name": "web", "rules": opening(*ports)}], "security_groups": ["web"]}


def open_ports(cloud):
    [group] = cloud.security_groups()
    return sorted(filter(None, (rule["port_range_min"] for rule in group["security_group_rules"])))


@pytest.mark.parametrize("how", ["teardown", pytest.param("prune", marks=pytest.mark.thorough)])
def test_a_volume_that_is_set_to_keep_during_a_removal_stays(cloud, shop, proxy, how):
    shop.present(volumes=DATA).ok()
    [volume] = cloud.volumes()
    keep = faults.before(lambda _: set_metadata(cloud, "volume", volume, {"portkeeper:keep": "true"}))
    proxy.on("DELETE /servers/*", keep)
    result = (shop.absent() if how == "teardown" else shop.present(name="new", prune=True)).ok()
    assert names(cloud.volumes()) == ["web-1-data"] and warned(result, volume["id"], "keep")


@pytest.mark.thorough
def test_a_kept_volume_does_not_go_with_its_server(cloud, shop, proxy):
    server_id = shop.present(volumes=KEPT_DATA).ok()["instance"]["id"]
    [volume] = cloud.volumes()
    body = {"volumeAttachment": {"volumeId": volume["id"], "delete_on_termination": True}}
    path = f"/servers/{server_id}/os-volume_attachments/{volume['id']}"
    cloud.request("PUT", "nova", path, body, {"OpenStack-API-Version": "compute 2.85"})
    proxy.always(quirks.max_microversion("nova", "2.79"))
    result = predicted_and_run(shop.absent)
    assert result.failed and not result.writes and "delete_on_termination" in result.msg and volume["id"] in result.msg
    shop.refused("volumes.data.keep", "microversion 2.85", volumes=KEPT_DATA)
    proxy.clear()
    shop.tear_down()
    assert not cloud.servers() and cloud.wait_for("volume", volume, "available")


@pytest.mark.thorough
def test_a_soft_deleted_server_that_is_restored_meanwhile_stays(soft_delete_cloud, shop, proxy):
    cloud = soft_delete_cloud
    server_id = shop.present(cloud=cloud).ok()["instance"]["id"]
    cloud.delete("server", server_id)
    cloud.wait_for("server", server_id, "SOFT_DELETED")

    def restore(_request):
        cloud.act(server_id, "restore")
        cloud.wait_for("server", server_id, "ACTIVE")

    proxy.on("POST /servers", faults.before(restore))
    result = shop.present(cloud=cloud, instances=["first", "web-1"], concurrency=1).ok()
    assert result["instances"][1]["id"] == server_id and not result.sent("*DELETE *")


@pytest.mark.thorough
def test_a_managed_port_and_its_address_stay_once_another_instance_uses_them(cloud, shop, proxy):
    managed = {"managed_ports": [{"name": "front", **WITH_ADDRESS[0]}]}
    second = []
    proxy.on(
        "POST /servers",
        faults.before(lambda _: second.append(shop.present(name="b", ports=[{"existing": "front"}], **managed).ok())),
    )
    assert shop.present(name="a", flavor="unschedulable", **managed).failed
    [address] = cloud.floating_ips(port_id=cloud.id("port", "front"))
    assert address["floating_ip_address"] == second[0]["instance"]["access_ip"]


@pytest.mark.thorough
def test_so_does_a_rule(cloud, shop, proxy):
    shop.present(name="old", **sharing(22)).ok()
    assert shop.present(name="a", flavor="unschedulable", **sharing(22, 443)).failed
    assert open_ports(cloud) == [22]
    proxy.on("POST /servers", faults.before(lambda _: shop.present(name="b", **sharing(22, 443)).ok()))
    result = shop.present(name="a", flavor="unschedulable", **sharing(22, 443))
    assert open_ports(cloud) == [22, 443] and "may have come to rely on it" in result.msg


def hold_back(proxy, run, released):
    """The cloud is slow for this run's next write."""
    return proxy.on(lambda r: r.is_write and r.client is run.client, faults.before(lambda _: released.wait(50)))


@pytest.mark.thorough
def test_what_a_later_run_has_reported_as_up_is_not_rolled_back(cloud, shop, proxy, run_playbook):
    released, slow = threading.Event(), []

    def interrupt(_request):
        slow.append(hold_back(proxy, first, released))
        first.signal(signal.SIGINT)

    proxy.on("POST /servers", faults.after(interrupt))
    first = run_playbook.start("provision", variables(instances="web-1", defaults=SMALL | {"volumes": DATA}))
    interrupted = first.wait()
    slow[0].wait()
    instance = shop.present(volumes=DATA).ok()["instance"]
    before, asked = cloud.snapshot(), len(first.client.requests)
    released.set()
    # The run ends by reading back what there is.
    cloud.wait_until(lambda: any(request.matches("GET /trunks") for request in first.client.requests[asked:]))

    assert cloud.snapshot() == before and instance["id"] in before["servers"]
    assert "goes on in the background" in interrupted.stderr


@pytest.mark.thorough
def test_a_later_run_waits_for_a_rollback_that_has_begun(cloud, shop, proxy):
    later = []

    def rerun(_request):
        later.append(shop.start(ports=WITH_ADDRESS))
        cloud.wait_until(lambda: sum(r.matches("GET /floatingips") for r in later[0].client.requests) > 1)

    proxy.always(PAST_RIVALS)
    proxy.on("POST /floatingips", faults.refuse(403))
    deletion = proxy.on("DELETE /servers/*", faults.before(rerun))
    assert shop.present(ports=WITH_ADDRESS).failed
    result = later[0].wait().ok()
    assert [server["id"] for server in cloud.servers()] == [result["instance"]["id"]]
    assert result["instance"]["id"] not in deletion.hits[0].path and warned(result, "rolling back")


@pytest.mark.thorough
def test_a_volume_that_a_later_run_has_reported_is_not_taken_off_a_running_server(cloud, shop, proxy):
    shop.present().ok()
    options = {"volumes": DATA, "ports": WITH_ADDRESS}

    def rerun_then_refuse(request, forward):
        shop.present(**options).ok()
        return faults.refuse(403)(request, forward)

    proxy.on("POST /floatingips", rerun_then_refuse)
    assert "taken over by another run" in shop.present(**options).msg
    assert [volume["status"] for volume in cloud.volumes()] == ["in-use"]


@pytest.mark.thorough
def test_managed_groups_that_go_with_the_last_other_instance_are_made_again(cloud, shop, proxy):
    shop.present(name="old", **sharing(22)).ok()
    proxy.on("POST /volumes", faults.after(lambda _: shop.absent(name="old").ok()))
    shop.present(volumes=DATA, **sharing(22)).ok()
    assert open_ports(cloud) == [22] and cloud.ports()[0]["security_groups"] == [cloud.id("security_group", "shop-web")]


@pytest.mark.thorough
@pytest.mark.parametrize("slip", [{"image": "lab-imgae"}, {"flavor": "unschedulable"}], ids=["refused", "failed"])
def test_a_failed_provision_releases_no_address_that_was_there_before(cloud, shop, proxy, run_playbook, slip):
    instance = shop.present(ports=WITH_ADDRESS).ok()["instance"]
    cloud.remove("server", instance["id"])
    proxy.always(quirks.skew_date(3600))
    assert run_playbook("provision", variables(instances=[{"name": "web-1", "ports": WITH_ADDRESS, **slip}])).failed
    assert [address["floating_ip_address"] for address in cloud.floating_ips()] == [instance["access_ip"]]


def test_a_rule_whose_reply_was_lost_is_rolled_back(cloud, shop, proxy):
    shop.present(security_group_rules=opening(22)).ok()
    proxy.on("POST /security-group-rules", faults.drop_reply())
    proxy.on("POST /ports", faults.refuse(403))
    assert shop.present(security_group_rules=opening(22, 23), ports=["app", "db"]).failed
    assert open_ports(cloud) == [22]


def test_a_port_update_whose_reply_was_lost_is_a_change(cloud, shop, proxy):
    vip = {"name": "vip", "network": "app"}
    shop.present(instances=[], managed_ports=[vip]).ok()
    lost = proxy.on("PUT /ports/*", faults.drop_reply())
    result = shop.present(instances=[], managed_ports=[vip | {"security_groups": []}]).ok()
    assert lost.hits and cloud.ports()[0]["security_groups"] == []
    assert result.changed and [action["action"] for action in result["actions"]] == ["update"]


def test_a_volume_that_another_run_has_just_attached_is_no_failure(cloud, shop, proxy):
    shop.present().ok()
    first = faults.before(lambda _: attach_volume(cloud, cloud.servers()[0], cloud.volumes()[0]))
    proxy.on("POST /servers/*/os-volume_attachments", first)
    result = shop.present(volumes=DATA).ok()
    assert [request.status for request in result.sent("POST /servers/*/os-volume_attachments")] == [400]
    assert [volume["status"] for volume in cloud.volumes()] == ["in-use"]
