"""The situations that the collection exists for, and those in which other tools deleted the wrong thing."""

import pytest

from tests.support import faults, quirks

SSH = [{"protocol": "tcp", "port": 22}]
WEB = [{"name": "web", "rules": [{"protocol": "tcp", "port": 443}, {"remote_group": "web"}]}]
GROUPS = {"managed_security_groups": WEB, "security_groups": ["web"], "security_group_rules": SSH}


def test_teardown_finds_the_unbound_ports_of_a_failed_server(shop, cloud, run_module):
    before = cloud.snapshot()
    failed = shop.present(ports=["app", "db"], flavor="spawn-fails", on_failure="keep", **GROUPS)
    assert failed.failed and failed["instance"]["status"] == "ERROR" and "lab:spawn_fail" in failed["instance"]["error"]
    cloud.wait_until(lambda: [port["device_id"] for port in cloud.ports()] == ["", ""])
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().changed

    shop.tear_down()
    assert cloud.snapshot() == before


def test_a_boot_that_cannot_be_scheduled_leaves_nothing(shop, cloud):
    before = cloud.snapshot()
    result = shop.present(ports=[{"subnet": "multi-v4b"}], flavor="unschedulable", **GROUPS)
    assert result.failed and "instance web-1" in result.msg and "No valid host" in result.msg
    assert result["instance"]["id"] is None
    assert cloud.snapshot() == before


def test_a_server_deleted_behind_our_back_is_rebuilt_and_then_removed(shop, cloud, proxy):
    before = cloud.snapshot()
    options = {"ports": [{"subnet": "app-v4", "floating_ip": {"network": "public"}}], **GROUPS}
    first = shop.present(**options).ok()["instance"]
    cloud.remove("server", first["id"])
    proxy.always(quirks.skew_date(60))

    second = shop.converge(**options)["instance"]
    assert second["id"] != first["id"] and second["access_ip"] == first["access_ip"]
    [port], [address] = cloud.ports(), cloud.floating_ips()
    assert (port["device_id"], address["port_id"]) == (second["id"], port["id"])

    cloud.remove("server", second["id"])
    cloud.delete("port", port["id"])
    shop.tear_down()
    assert cloud.snapshot() == before


def test_the_primary_address_is_the_declared_ports_whatever_the_order_of_replies(shop, cloud, proxy):
    dual_stack = [{"subnet": "multi-v6"}, {"subnet": "multi-v4b"}, {"subnet": "multi-v4a"}]
    ports = ["db", {"network": "multi", "fixed_ips": dual_stack, "primary": True}, "app", "app"]
    made = shop.converge(ports=ports)
    instance = made["instance"]
    [request] = made.sent("POST /servers")
    assert [nic["port"] for nic in request.body["server"]["networks"]] == [port["id"] for port in instance["ports"]]
    assert [port["network"] for port in instance["ports"]] == ["db", "multi", "app", "app"]
    assert instance["primary_ip"].startswith("10.30.1.") and instance["access_ip"] == instance["primary_ip"]
    assert instance["ports"][1]["ipv6"].startswith("2001:db8:30:")
    addresses = [fixed["ip_address"] for fixed in cloud.find("port", "web-1-multi")["fixed_ips"]]
    assert instance["primary_ip"] in addresses and len(addresses) == 3

    for seed in range(3):
        proxy.clear()
        proxy.always(quirks.shuffle(seed))
        assert shop.present(ports=ports).ok()["instance"] == {**instance, "changed": False}


@pytest.mark.thorough
def test_a_low_quota_is_named_and_piles_nothing_up(shop, cloud, proxy):
    before = cloud.snapshot()
    cloud.set_quota(instances=1, port=len(cloud.list("port", project_id=cloud.project_id)) + 3)
    fleet = {"instances": ["web-[1:2]"], "security_group_rules": SSH}
    for _ in range(2):
        shop.refused("instances is too low: 0 of 1 are in use, and this task needs 2 more", **fleet)
    shop.refused("quota for instances", "quota for ports", ports=["app", "db"], **fleet)
    assert cloud.snapshot() == before

    # Where the cloud hides its quotas, Nova's own refusal rolls that instance back.
    result = shop.present(cloud=cloud.as_user("no-quotas"), concurrency=1, **fleet)
    assert result.failed and "Quota exceeded for instances" in result.msg
    assert [group["name"] for group in cloud.security_groups()] == ["shop-web-1"]
    assert [port["name"] for port in cloud.ports()] == ["web-1-app"]


@pytest.mark.thorough
def test_a_failed_removal_does_not_stop_those_that_do_not_depend_on_it(shop, cloud, proxy):
    made = shop.present(instances=["web-[1:2]"], ports=["app", "db"], security_group_rules=SSH).ok()
    stuck = made["instances"][0]["ports"][0]["id"]
    proxy.on(f"DELETE /ports/{stuck}", faults.refuse(403), times=None)
    result = shop.absent(instances=["web-[1:2]"])
    assert result.failed and result.changed and stuck in result.msg and "shop-web-1" in result.msg
    assert ["error" in instance for instance in result["instances"]] == [True, False]
    assert (cloud.servers(), [port["id"] for port in cloud.ports()]) == ([], [stuck])
    assert [group["name"] for group in cloud.security_groups()] == ["shop-web-1"]


def test_teardown_spares_other_deployments_and_similar_names(shop, cloud):
    shop.present(instances=["web-10", "Web-1", "web.1"], **GROUPS).ok()
    shop.present(deployment="Shop", **GROUPS).ok()
    before = cloud.snapshot()
    shop.converge(**GROUPS)
    shop.tear_down()
    assert cloud.snapshot() == before


def test_what_the_user_supplied_is_released_and_never_deleted(shop, cloud):
    group = cloud.create("security_group", name="theirs")
    legacy = cloud.create_port(name="legacy", security_groups=[group["id"]])
    first, second = cloud.create_floating_ip(), cloud.create_floating_ip()
    ports = [
        {"existing": "legacy", "floating_ip": {"address": first["floating_ip_address"]}},
        {"network": "app", "floating_ip": second["floating_ip_address"]},
    ]
    options = {"ports": ports, "security_groups": ["theirs"], "security_group_rules": SSH}
    assert shop.present(flavor="spawn-fails", **options).failed
    assert [port["id"] for port in cloud.ports()] == [legacy["id"]]

    instance = shop.converge(**options)["instance"]
    assert [(port["owned"], port["floating_ip"]) for port in instance["ports"]] == [
        (False, first["floating_ip_address"]),
        (True, second["floating_ip_address"]),
    ]
    shop.refused("instance other", "ports[0].existing", "in use", name="other", ports=[{"existing": "legacy"}])
    shop.refused("is in use on port", name="other", ports=[ports[1]])

    shop.tear_down()
    [port] = cloud.ports()
    assert (port["id"], port["device_id"], port["description"]) == (legacy["id"], "", "")
    assert port["security_groups"] == [group["id"]]
    assert [address["port_id"] for address in cloud.floating_ips()] == [None, None]
    assert [left["name"] for left in cloud.security_groups()] == ["theirs"]


@pytest.mark.thorough
def test_a_locked_server_keeps_all_that_it_has(shop, cloud):
    server = shop.present(ports=[{"network": "app", "floating_ip": "public"}], **GROUPS).ok()["instance"]
    cloud.act(server["id"], "lock")
    before = cloud.snapshot()
    for check_mode in (True, False):
        result = shop.absent(prune=True, check_mode=check_mode)
        assert result.failed and not result.changed and "is locked" in result.msg
    shop.refused("port web-1-db", "locked", ports=[{"network": "app", "floating_ip": "public"}, "db"], **GROUPS)
    assert cloud.snapshot() == before


def test_what_someone_else_built_on_ours_is_named_and_kept(shop, cloud):
    instance = shop.present(ports=["app", "db"], **GROUPS).ok()["instance"]
    trunk = cloud.create("trunk", name="their-trunk", port_id=instance["ports"][1]["id"])
    guest = cloud.create_port(name="guest", security_groups=[cloud.id("security_group", "shop-web")])
    cloud.boot("their-server", [guest])

    predicted, result = shop.absent(check_mode=True), shop.absent()
    for outcome in (predicted, result):
        assert outcome.failed and outcome.changed
        assert all(name in outcome.msg for name in ("their-trunk", "port guest", "server their-server"))
    assert [port["name"] for port in cloud.ports()] == ["guest", "web-1-db"]
    assert [left["id"] for left in cloud.trunks()] == [trunk["id"]]


def test_a_server_whose_request_was_answered_503_is_found_by_its_mark(shop, cloud, proxy):
    rule = proxy.on("POST /servers", faults.done_then(faults.refuse(503)))
    result = shop.present().ok()
    assert rule.hits and len(result.sent("POST /servers")) == 1
    assert [server["id"] for server in cloud.servers()] == [result["instance"]["id"]]


def test_an_admin_touches_nothing_outside_the_tokens_project(shop, cloud, other_cloud):
    shop.present(cloud=other_cloud, **GROUPS).ok()
    theirs, before = other_cloud.snapshot(), cloud.snapshot()
    admin = cloud.as_user("admin")
    instance = shop.converge(cloud=admin, **{**GROUPS, "security_groups": ["web", "default"]})["instance"]
    assert cloud.get("network", instance["ports"][0]["network_id"])["project_id"] == cloud.project_id
    shop.tear_down(cloud=admin, prune=True)
    assert (other_cloud.snapshot(), cloud.snapshot()) == (theirs, before)


def test_other_spellings_and_orders_are_no_change(shop, cloud, proxy):
    def options(rules, pairs, tags):
        ports = [{"network": "app", "allowed_address_pairs": pairs, "tags": tags, "security_groups": ["default"]}]
        return {"ports": [*ports, {"network": "db", "security_groups": []}], "security_group_rules": rules}

    rules = [
        {"protocol": "TCP", "port": "22", "remote_ip_prefix": "192.0.2.7"},
        {"protocol": "udp", "port": "1-65535", "remote_ip_prefix": "0.0.0.0/0"},
        {"protocol": "icmp", "ethertype": "ipv6"},
        {"direction": "egress"},
        {"remote_group": "web-1"},
    ]
    shop.converge(**options(rules, ["10.10.3.7", "10.10.3.8/32"], ["b", "a"]))
    group = cloud.find("security_group", "shop-web-1")
    assert len(group["security_group_rules"]) == 6
    assert cloud.find("port", "web-1-db")["security_groups"] == [group["id"]]

    proxy.always(quirks.shuffle())
    respelled = [
        {"remote_group": "web-1", "protocol": -1},
        {"protocol": 58},
        {"protocol": 17},
        {"protocol": 6, "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "192.0.2.7/32"},
    ]
    result = shop.present(**options(respelled, ["10.10.3.8", "10.10.3.7/32"], "a, b")).ok()
    assert not result.changed and result.writes == []
