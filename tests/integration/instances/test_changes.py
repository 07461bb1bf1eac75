"""Changes to a running instance. Each `converge` is a check-mode run, a real run and an unchanged rerun."""

import pytest

from tests.support import faults

SSH, HTTPS = {"protocol": "tcp", "port": 22}, {"protocol": "tcp", "port": 443}


def port_ids(result):
    return [port["id"] for port in result["instance"]["ports"]]


def attached(cloud, result):
    return {port["id"] for port in cloud.ports(device_id=result["instance"]["id"])}


def test_ports_come_and_go_without_replacing_the_others(shop, cloud):
    first = shop.present(ports=[{"network": "app", "device_tag": "front"}, {"subnet": "multi-v4a"}]).ok()
    app, multi = port_ids(first)
    foreign = cloud.create_port("db", name="added-by-kubernetes")
    cloud.request(
        "POST",
        "nova",
        f"/servers/{first['instance']['id']}/os-interface",
        {"interfaceAttachment": {"port_id": foreign["id"]}},
    )
    legacy = cloud.create_port("db", name="legacy")

    inserted = shop.converge(
        ports=["app", {"subnet": "multi-v4b"}, {"existing": "legacy", "device_tag": "back"}, {"subnet": "multi-v4a"}]
    )
    nics = cloud.request("GET", "nova", f"/servers/{first['instance']['id']}/os-interface")["interfaceAttachments"]
    assert {nic["port_id"]: nic["tag"] for nic in nics if nic["tag"]} == {app: "front", legacy["id"]: "back"}
    assert port_ids(inserted)[::3] == [app, multi] and attached(cloud, inserted) == {*port_ids(inserted), foreign["id"]}

    reduced = shop.converge(ports=[{"network": "app", "name": "front"}, {"subnet": "multi-v4a", "primary": True}])
    assert port_ids(reduced) == [app, multi] and reduced["instance"]["primary_ip"].startswith("10.30.0.")
    assert {port["id"] for port in cloud.ports()} == {app, multi, foreign["id"], legacy["id"]}
    assert attached(cloud, reduced) == {app, multi, foreign["id"]}
    assert cloud.get("port", app)["name"] == "front"


@pytest.mark.thorough
def test_a_detached_port_is_attached_again_and_a_deleted_one_made_again(shop, cloud):
    ports = [{"network": "app", "dns_name": "front", "floating_ip": "public"}, "db"]
    first = shop.converge(ports=ports)
    server_id, (app, db) = first["instance"]["id"], port_ids(first)
    cloud.request("DELETE", "nova", f"/servers/{server_id}/os-interface/{app}")
    cloud.wait_until(lambda: not cloud.get("port", app)["device_id"])
    cloud.admin.delete("port", db)

    repaired = shop.converge(ports=ports)
    assert (
        repaired["instance"]["id"] == server_id and repaired["instance"]["access_ip"] == first["instance"]["access_ip"]
    )
    assert port_ids(repaired)[0] == app and attached(cloud, repaired) == set(port_ids(repaired))
    assert len(cloud.ports()) == 2 and cloud.get("port", app)["dns_name"] == "front"


@pytest.mark.thorough
def test_a_ports_attributes_change_in_place_and_what_is_left_out_stays(shop, cloud):
    extra = cloud.create("security_group", name="extra")
    start = {"subnet": "multi-v4a", "tags": ["old"], "floating_ip": "public", "mac_address": "FA-16-3E-00-00-07"}
    first = shop.present(ports=[start]).ok()
    [port_id] = port_ids(first)
    cloud.request("PUT", "neutron", f"/ports/{port_id}/tags/theirs")

    edited = {
        "network": "multi",
        "fixed_ips": ["10.30.1.50", "2001:db8:30:0::50"],
        "security_groups": ["extra"],
        "allowed_address_pairs": ["10.30.1.200"],
        "qos_policy": "lab-qos",
        "dns_name": "front",
        "tags": ["né v1.json"],
        "floating_ip": "public",
    }
    assert shop.present(ports=[edited], check_mode=True).ok()["instance"]["primary_ip"] == "10.30.1.50"
    result = shop.converge(ports=[edited])
    port = cloud.get("port", port_id)
    assert {fixed["ip_address"] for fixed in port["fixed_ips"]} == {"10.30.1.50", "2001:db8:30::50"}
    assert (port["security_groups"], sorted(port["tags"]), port["dns_name"]) == (
        [extra["id"]],
        ["né v1.json", "theirs"],
        "front",
    )
    assert port["qos_policy_id"] and port["mac_address"] == "fa:16:3e:00:00:07"
    assert [pair["ip_address"] for pair in port["allowed_address_pairs"]] == ["10.30.1.200"]
    assert "security groups: + extra, - default" in result["diff"]["prepared"]
    assert (result["instance"]["primary_ip"], result["instance"]["access_ip"]) == (
        "10.30.1.50",
        first["instance"]["access_ip"],
    )
    assert cloud.floating_ips()[0]["fixed_ip_address"] == "10.30.1.50"

    bare = {"network": "multi", "floating_ip": "public"}
    assert not shop.present(ports=[bare]).ok().changed
    shop.refused("ports[0].mac_address", "web-1-multi", ports=[{**bare, "mac_address": "fa:16:3e:00:00:08"}])
    refused = shop.present(ports=[{**bare, "port_security_enabled": False}])
    assert refused.failed and "port web-1-multi" in refused.msg and "address pairs" in refused.msg
    assert cloud.get("port", port_id)["security_groups"] == [extra["id"]]

    cleared = {"port_security_enabled": False, "allowed_address_pairs": [], "qos_policy": False, "dns_name": False}
    shop.converge(ports=[{**bare, **cleared}])
    port = cloud.get("port", port_id)
    assert [port[key] for key in ("port_security_enabled", "security_groups", "qos_policy_id", "dns_name")] == [
        False,
        [],
        None,
        "",
    ]
    shop.converge(ports=[{**bare, "port_security_enabled": True}])
    assert cloud.get("port", port_id)["security_groups"] == [cloud.list("security_group", name="default")[0]["id"]]


@pytest.mark.thorough
def test_floating_ips_are_added_moved_replaced_and_removed(shop, cloud):
    def ports(app=False, multi=False):
        return [{"network": "app", "floating_ip": app}, {"subnet": "multi-v4a", "floating_ip": multi}]

    def links():
        return {address["floating_ip_address"]: address["port_id"] for address in cloud.floating_ips()}

    app, multi = port_ids(shop.present(ports=ports()).ok())
    ours = shop.converge(ports=ports(app="public"))["instance"]["access_ip"]
    shop.converge(ports=ports(multi="public"))
    assert links() == {ours: multi}
    theirs = cloud.create_floating_ip()["floating_ip_address"]
    shop.converge(ports=ports(app="public", multi=theirs))
    assert links() == {ours: app, theirs: multi}
    shop.converge(ports=ports())
    assert links() == {theirs: None}

    pinned = shop.present(ports=ports(app="public")).ok()["instance"]["access_ip"]
    shop.converge(ports=ports(app=pinned))
    shop.absent().ok()
    assert links() == {theirs: None, pinned: None}


@pytest.mark.thorough
def test_rules_are_added_before_others_are_removed(shop, cloud):
    def options(rules, **group):
        return {"managed_security_groups": [{"name": "web", "rules": rules, **group}], "security_group_rules": rules}

    def rules_of(name):
        rules = cloud.find("security_group", name)["security_group_rules"]
        return sorted(str(rule["port_range_min"] or rule["direction"]) for rule in rules)

    shop.present().ok()
    shop.present(**options([SSH])).ok()
    assert cloud.ports()[0]["security_groups"] == [cloud.id("security_group", "shop-web-1")]
    result = shop.converge(**options([HTTPS], default_rules=False, tags=["managed"]))
    assert [write.method for write in result.writes if "rules" in write.path] == [
        "POST",
        *["DELETE"] * 3,
        "POST",
        "DELETE",
    ]
    assert (rules_of("shop-web"), rules_of("shop-web-1")) == (["443"], ["443", "egress", "egress"])
    assert cloud.find("security_group", "shop-web")["tags"].count("managed") == 1
    assert not shop.present(**options([HTTPS])).ok().changed

    shop.converge(managed_security_groups=[{"name": "web", "default_rules": True}])
    assert rules_of("shop-web") == ["443", "egress", "egress"]
    assert [group["name"] for group in cloud.security_groups()] == ["shop-web"]
    assert cloud.ports()[0]["security_groups"] == [cloud.list("security_group", name="default")[0]["id"]]


def test_the_servers_labels_change_and_those_of_others_stay(shop, cloud):
    server_id = shop.present(metadata={"a.json": "1", "b": "2"}, tags=["v1.2", "y"], description="old").ok()[
        "instance"
    ]["id"]
    cloud.request("POST", "nova", f"/servers/{server_id}/metadata", {"metadata": {"theirs": "1"}})
    cloud.request("PUT", "nova", f"/servers/{server_id}/tags", {"tags": ["v1.2", "y", "theirs"]})

    instance = shop.converge(metadata={"b": "3", "c d": 4}, tags=["y", "z é?"], description="new", groups=["web"])[
        "instance"
    ]
    assert instance["metadata"] == {"b": "3", "c d": "4", "theirs": "1"} and instance["groups"] == ["web"]
    server = cloud.get("server", server_id)
    assert (sorted(server["tags"]), server["description"]) == (["portkeeper:shop", "theirs", "y", "z é?"], "new")
    assert "a.json" not in server["metadata"]
    assert not shop.present().ok().changed


def test_a_failed_change_takes_back_only_its_own_work(shop, cloud, proxy):
    first = shop.present(ports=["app", "db"], tags=["old"]).ok()
    groups = cloud.ports()[0]["security_groups"]
    rule = proxy.on("POST /servers/*/metadata", faults.refuse(403), nth=2)
    result = shop.present(
        ports=["app", {"subnet": "multi-v4a", "floating_ip": "public"}], security_group_rules=[SSH], tags=[]
    )
    assert rule.hits and result.failed and "rollback left" not in result.msg
    assert attached(cloud, first) == set(port_ids(first)) == {port["id"] for port in cloud.ports()}
    assert (cloud.security_groups(), cloud.floating_ips(), cloud.ports()[0]["security_groups"]) == ([], [], groups)
    assert not shop.present(ports=["app", "db"], tags=["old"]).ok().changed


def test_drift_is_reported_and_never_acted_on(shop, cloud):
    image = cloud.create_image("nightly")
    cloud.create_keypair("deploy")
    booted = {"image": "nightly", "user_data": "first-secret", "on_drift": "fail"}
    server_id = shop.present(**booted).ok()["instance"]["id"]

    changed = {
        "image": "lab-image",
        "flavor": "medium",
        "key_name": "deploy",
        "user_data": "second-secret",
        "availability_zone": "b",
    }
    result = shop.present(**changed, on_drift="warn").ok()
    assert not result.changed and result.writes == [] and "secret" not in result.output
    assert {item["option"] for item in result["instance"]["drift"]} == changed.keys()
    assert "flavor is small, not medium" in result.warnings[0]
    shop.refused(
        "flavor is small", "on_drift: resize would", "ignore_changes", "on_drift: warn", tags=["new"], **changed
    )

    def unchanged(status):
        rerun = shop.present(**booted).ok()
        assert (rerun.changed, rerun.writes, rerun.warnings, rerun["instance"]["status"]) == (False, [], [], status)

    cloud.delete("image", image["id"])
    unchanged("ACTIVE")
    cloud.create_image("nightly")
    cloud.act(server_id, "os-stop")
    cloud.wait_for("server", server_id, "SHUTOFF")
    unchanged("SHUTOFF")
    cloud.act(server_id, "shelve")
    cloud.wait_for("server", server_id, "SHELVED_OFFLOADED")
    unchanged("SHELVED_OFFLOADED")
    shop.refused("SHELVED_OFFLOADED", tags=["new"], **booted)
    shop.tear_down()
    assert (cloud.servers(), cloud.ports()) == ([], [])
