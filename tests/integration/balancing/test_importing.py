"""A load balancer and names that another tool made are imported, adopted and managed like our own."""

import pytest

from tests.integration.importing.helpers import RELEASE, imported, skipped
from tests.integration.shop import MODULE

from .helpers import by_hand, front, names, serving, their_balancer


def unmarked(cloud):
    """Octavia's parts and the records, without what moves when a mark is written."""
    snapshot = cloud.snapshot()
    kinds = ("load_balancers", "listeners", "pools", "health_monitors", "members", "record_sets")
    return {
        kind: {key: one | {"description": one.get("description") or ""} for key, one in snapshot[kind].items()}
        for kind in kinds
    }


@pytest.mark.parametrize("is_given_a_port", [False, True], ids=["octavias-port", "own-port"])
def test_adoption_changes_only_marks_and_teardown_leaves_nothing(
    cloud, shop, run_module, zone, watcher, is_given_a_port
):
    [created], network = cloud.own("zone"), cloud.create_network("lan", {"lan-v4": "10.7.0.0/24"})
    subnet = cloud.id("subnet", "lan-v4")
    cloud.join_router(cloud.id("router", "router"), subnet_id=subnet)
    ports = [cloud.create_port("lan", name=f"port-{number}") for number in (1, 2)]
    addresses = [port["fixed_ips"][0]["ip_address"] for port in ports]
    for number, port in enumerate(ports, 1):
        cloud.boot(f"web-{number}", [port])
    members = [
        {"name": f"m{n}", "address": one, "protocol_port": 8080, "subnet_id": subnet} for n, one in enumerate(addresses)
    ]
    vip = {"vip_port_id": cloud.create_port("lan", name="vip")["id"]} if is_given_a_port else {}
    balancer = their_balancer(cloud, members, "front", subnet="lan-v4", description="by Terraform", **vip)
    check = {"type": "HTTP", "delay": 1, "timeout": 1, "max_retries": 4, "url_path": "/up"}
    by_hand(cloud, "POST", "/healthmonitors", {"healthmonitor": check | {"pool_id": cloud.own("pool")[0]["id"]}})
    public = cloud.create_floating_ip(balancer["vip_port_id"])
    cloud.create_record_set(created, "shop", public["floating_ip_address"], description="the shop", ttl=60)
    cloud.create_record_set(created, "web-1", addresses[0])
    both = cloud.create_record_set(created, "any", *addresses)
    before, declared = unmarked(cloud), imported(run_module)

    [entry] = declared["managed_load_balancers"]
    assert entry["dns_records"] == [{"zone": zone, "name": "shop", "ttl": 60}]
    assert entry["listeners"][0]["health_check"] == {
        "type": "http",
        "delay": 1,
        "timeout": 1,
        "max_retries": 4,
        "path": "/up",
    }
    assert declared["defaults"]["member_of"] == [{"listener": "their-listener", "port": 8080}]
    assert "lan" in [one["name"] for one in declared["managed_networks"]]
    left = skipped(run_module)
    assert "also leads elsewhere" in left[both["id"]] and created["id"] in left
    assert not left.keys() & {key for kind, records in before.items() for key in records if key != both["id"]}

    adopted = run_module(MODULE, declared).ok()
    assert {action["action"] for action in adopted["actions"]} == {"adopt"}
    assert not run_module(MODULE, declared).ok().writes
    if is_given_a_port:
        run_module(MODULE, RELEASE).ok()
        assert unmarked(cloud) == before
        run_module(MODULE, declared).ok()
    run_module(MODULE, declared | {"rebuild": "web-1", "drain_time": 1}).ok()
    assert serving(cloud) == ["m0", "m1"]

    shop.tear_down(prune=True)
    assert [*names(cloud)] == [("any", "A")] and not (cloud.own("load_balancer") or cloud.get("network", network["id"]))
    assert [address["id"] for address in cloud.floating_ips()] == [public["id"]]


def test_one_that_others_use_or_that_kubernetes_made_is_listed_with_the_reason(cloud, run_module):
    port = cloud.create_port()
    cloud.boot("web-1", [port])
    members = [{"address": one, "protocol_port": 80} for one in (port["fixed_ips"][0]["ip_address"], "10.10.1.244")]
    balancer = their_balancer(cloud, members)
    left = skipped(run_module)
    assert "is no imported server's; name it in include" in left[balancer["id"]]
    assert {one["id"] for one in (*cloud.members(), *cloud.own("pool"), *cloud.own("listener"))} <= left.keys()
    assert imported(run_module, include="theirs")["instances"][0]["member_of"] == ["their-listener"]
    by_hand(cloud, "PUT", f"/loadbalancers/{balancer['id']}", {"loadbalancer": {"name": "kube_service_a_b_c"}})
    assert "cloud_provider_openstack manages it" in skipped(run_module)[balancer["id"]]


def test_what_was_declared_and_released_is_imported_as_it_was_declared(cloud, shop, run_module, zone):
    check = {"type": "http", "path": "/up", "delay": 2, "timeout": 1}
    limits = {"allowed_cidrs": ["192.0.2.0/24"], "connection_limit": 9, "idle_timeout": "600s"}
    listeners = [
        {"name": "dns", "port": 53, "protocol": "udp", "health_check": False},
        {"name": "web", "port": 80, "protocol": "http", "algorithm": "source_ip", "health_check": check, **limits},
    ]
    records = [{"zone": zone, "name": "inside", "address": "primary"}, {"zone": zone, "name": "@", "ttl": 60}]
    places = ["dns", {"listener": "web", "port": 8080}]
    declared = front(listeners=listeners, floating_ip="public", dns_records=records)
    shop.present(**declared | {"member_of": places, "dns_records": [zone]}).ok()
    run_module(MODULE, RELEASE).ok()

    arguments = imported(run_module)

    [balancer], [instance] = arguments["managed_load_balancers"], arguments["instances"]
    assert (balancer["listeners"], balancer["dns_records"]) == (listeners, records)
    assert (instance["member_of"], instance["dns_records"]) == (places, [zone])
    assert {action["action"] for action in run_module(MODULE, arguments).ok()["actions"]} == {"adopt"}
