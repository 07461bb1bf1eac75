"""Octavia's trees, lock, ports and members, and Designate's record sets."""

from tests.integration.balancing.helpers import by_hand

from .probes import NOBODY, again, pick, status_of

MONITOR = {"name": "check", "type": "HTTP", "delay": 1, "timeout": 1, "max_retries": 1, "tags": ["a"]}
POOL = {"name": "pool", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "healthmonitor": MONITOR}
LISTENER = {"name": "web", "protocol": "TCP", "protocol_port": 80, "default_pool": POOL}


def delete(cloud, balancer, query="?cascade=true"):
    return status_of(cloud.request, "DELETE", "octavia", f"/loadbalancers/{balancer['id']}{query}")


def providers_ports(cloud, network):
    ports = cloud.list("port", network_id=cloud.id("network", network))
    return [port for port in ports if port["name"].startswith(("octavia-lb-vrrp-", "octavia-lb-member-"))]


def test_a_tree_on_a_given_port_its_lock_and_its_members(cloud):
    port = cloud.create_port("db")
    balancer = cloud.create("load_balancer", vip_port_id=port["id"], listeners=[LISTENER])
    [pool], [listener], [monitor] = (cloud.own(kind) for kind in ("pool", "listener", "health_monitor"))
    members = f"/pools/{pool['id']}/members"

    def batch(*bodies):
        by_hand(cloud, "PUT", f"{members}?additive_only=true", {"members": bodies})

    assert pick(balancer, "provisioning_status", "vip_address") == (
        "PENDING_CREATE",
        port["fixed_ips"][0]["ip_address"],
    )
    assert delete(cloud, balancer) == status_of(cloud.update, "listener", listener["id"], name="early") == 409
    cloud.wait_for("load_balancer", balancer, "ACTIVE")
    assert pick(monitor, "url_path", "expected_codes", "max_retries_down", "pools") == (
        "/",
        "200",
        3,
        [{"id": pool["id"]}],
    )
    assert pick(listener, "default_pool_id", "connection_limit", "timeout_client_data") == (pool["id"], -1, 50000)
    assert (
        not again(cloud, "port", port)["device_id"]
        and again(cloud, "port", port)["security_groups"] != port["security_groups"]
    )
    [vrrp] = providers_ports(cloud, "db")
    assert [pair["ip_address"] for pair in vrrp["allowed_address_pairs"]] == [balancer["vip_address"]]

    near = {"name": "a", "address": "10.10.1.9", "protocol_port": 80, "subnet_id": cloud.id("subnet", "app-v4")}
    batch(near | {"weight": 0, "tags": ["x"]})
    cloud.wait_until(lambda: cloud.members()[0]["operating_status"] == "DRAINING")
    assert len(providers_ports(cloud, "app")) == 1
    batch({"name": "b", "address": "10.20.0.9", "protocol_port": 80, "tags": ["lab:down"]})
    batch(near)
    assert [pick(one, "name", "weight", "tags") for one in cloud.members()] == [("a", 1, ["x"]), ("b", 1, ["lab:down"])]
    cloud.wait_until(lambda: [one["operating_status"] for one in cloud.members()] == ["ONLINE", "ERROR"])
    assert status_of(cloud.request, "POST", "octavia", members, {"member": near}) == 409
    assert status_of(cloud.update, "health_monitor", monitor["id"], type="TCP") == 400

    by_hand(cloud, "DELETE", f"/pools/{pool['id']}")
    assert not (cloud.own("health_monitor") or again(cloud, "listener", listener)["default_pool_id"])
    assert delete(cloud, balancer, "") == 400 and delete(cloud, balancer) is None
    cloud.wait_gone("load_balancer", balancer)
    assert (
        again(cloud, "port", port)["security_groups"]
        == []
        == providers_ports(cloud, "db") + providers_ports(cloud, "app")
    )
    cloud.delete("port", port["id"])


def test_a_refused_tree_leaves_octavias_port_and_a_failed_one_its_listeners_pending(cloud):
    twice = [{"protocol": "TCP", "protocol_port": 80}, {"protocol": "HTTP", "protocol_port": 80}]
    assert status_of(cloud.create, "load_balancer", vip_subnet_id=cloud.id("subnet", "db-v4"), listeners=twice) == 409
    assert [port["device_owner"] for port in cloud.ports()] == ["Octavia"]
    failed = cloud.create_load_balancer(listeners=[LISTENER], tags=["lab:create_fail"])
    [listener] = cloud.own("listener")
    assert (failed["provisioning_status"], listener["provisioning_status"]) == ("ERROR", "PENDING_CREATE")
    assert status_of(cloud.delete, "listener", listener["id"]) == 409 and delete(cloud, failed) is None
    cloud.wait_gone("load_balancer", failed)


def test_a_record_set_has_its_name_and_type_alone_and_is_found_by_its_description(cloud):
    zone = cloud.create_zone()
    made = cloud.create_record_set(zone, "www", "192.0.2.1", description="portkeeper/1 shop #1")
    path = f"/zones/{zone['id']}/recordsets"
    assert pick(made, "status", "ttl", "zone_id") == ("PENDING", None, zone["id"])
    assert [
        status_of(cloud.create_record_set, zone, "www", "192.0.2.2"),
        status_of(cloud.create_record_set, zone, "www", "example.org.", type="CNAME"),
        status_of(cloud.create_record_set, zone, "long", "192.0.2.2", description="x" * 161),
        status_of(cloud.request, "GET", "designate", f"{path}/{NOBODY}"),
    ] == [409, 400, 400, 404]
    assert [one["id"] for one in cloud.list("record_set", description="portkeeper/1 shop*")] == [made["id"]]
    edited = cloud.request("PUT", "designate", f"{path}/{made['id']}", {"description": None})
    assert pick(edited, "description", "records") == (None, ["192.0.2.1"])
    cloud.set_quota(zone_recordsets=3)
    assert status_of(cloud.create_record_set, zone, "more", "192.0.2.2") == 413
    cloud.request("DELETE", "designate", f"{path}/{made['id']}")
    assert sorted(one["type"] for one in cloud.request("GET", "designate", path)["recordsets"]) == ["NS", "SOA"]


def test_record_sets_come_in_pages_that_name_the_next(other_cloud):
    zone = other_cloud.create_zone()
    other_cloud.create_record_set(zone, "www", "192.0.2.1")
    path = f"/zones/{zone['id']}/recordsets?limit=2"
    first = other_cloud.request("GET", "designate", path)
    marker = first["recordsets"][-1]["id"]
    last = other_cloud.request("GET", "designate", f"{path}&marker={marker}")
    assert f"marker={marker}" in first["links"]["next"] and "next" not in last["links"]
    assert sorted(one["type"] for page in (first, last) for one in page["recordsets"]) == ["A", "NS", "SOA"]
