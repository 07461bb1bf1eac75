"""Others' load balancers, volumes, servers, networks and names go only with proof, and only when they are named."""

import time

import pytest

from tests.integration.balancing.helpers import by_hand
from tests.support import faults

from .helpers import EVERYTHING, MODULE, address, ids
from .waste import (
    CSI_KEY,
    NAMED,
    OF_KUBERNETES,
    attach,
    balancer,
    boot_disk,
    by_name,
    dangling,
    go_to,
    image_of,
    names,
    routed,
    snapshot,
    stopped,
    tag,
)


@pytest.fixture
def review(run_module, proxy):
    """Plans, and returns the plan with what carries it out."""

    def review(*kinds, day=40, cloud=None, **options):
        go_to(proxy, day)
        options = {"select": [{"kind": kinds}]} | options
        plan = run_module(MODULE, options, check_mode=True, cloud=cloud).ok()
        assert not plan.writes
        plan.apply = lambda **more: run_module(MODULE, options | {"approved": plan["deleted"]} | more, cloud=cloud)
        return plan

    return review


def applied(plan):
    result = plan.apply().ok()
    assert by_name(result["deleted"]) == by_name(plan["deleted"])
    return by_name(result["deleted"])


def test_no_entry_without_the_kind_examines_them(cloud, review):
    stopped(cloud, "stopped")
    snapshot(cloud, "snapshot", cloud.create_volume("volume"))
    routed(cloud, "empty", "10.61.0.0/24")
    dangling(cloud, cloud.create_zone())

    plan = review(select=[*EVERYTHING, {"made_by": "heat"}, {"network": "empty"}])
    assert not {item["kind"] for item in (*plan["deleted"], *plan["kept"])} & {*NAMED, "subnet"}
    assert names(plan["idle"]) == ["snapshot", "stopped", "volume"]


def test_servers(cloud, shop, review):
    shop.present(power_state="stopped").ok()
    given, data = cloud.create_port(name="given"), cloud.create_volume("data")
    attach(cloud, stopped(cloud, "stopped", given, **boot_disk(cloud, "root")), data)
    cloud.boot("failed", flavor="unschedulable")
    cloud.boot("running")
    cloud.act(stopped(cloud, "locked"), "lock")
    stopped(cloud, "precious", **boot_disk(cloud, "kept-root"))
    cloud.request("POST", "cinder", f"/volumes/{cloud.id('volume', 'kept-root')}/metadata", {"metadata": {"keep": "1"}})
    stopped(cloud, "machine", metadata={"juju-model-uuid": "a"})

    assert not review("server", day=6, min_age=0)["deleted"] and not review("server", day=29)["deleted"]
    plan = review("server")
    assert by_name(plan["kept"]) == {"locked": "locked", "precious": "tagged_keep", "machine": "installation_alive"}
    assert "with volume root" in " ".join(item["particulars"] for item in plan["deleted"])
    assert applied(plan) == {"failed": "error", "stopped": "stopped"}
    assert names(cloud.servers()) == ["locked", "machine", "precious", "running", "web-1"]
    assert cloud.get("port", given["id"]) and cloud.get("volume", data["id"])


def test_a_server_stays_with_a_part_that_is_not_approved_and_one_that_starts_is_spared(cloud, review, proxy):
    server = stopped(cloud, "stopped")
    plan = review("server", "port")
    assert {item["kind"]: (item["reason"], item["undo"]) for item in plan["deleted"]} == {
        "server": ("stopped", False),
        "port": ("taken_along", False),
    }
    assert not plan.apply(approved=[server["id"]]).ok().writes

    def start(_request):
        cloud.act(server, "os-start")
        cloud.wait_for("server", server, "ACTIVE")

    proxy.on(f"GET /servers/{server['id']}", faults.before(start))
    assert not plan.apply().ok().writes


def test_a_server_stays_with_any_port_that_is_kept_or_excluded(cloud, review):
    stopped(cloud, "on-db", cloud.create_port("db", name="given"))
    [made_by_nova] = cloud.ports(device_id=stopped(cloud, "renamed")["id"])
    tag(cloud, "ports", cloud.update("port", made_by_nova["id"], name="db-vip"), "keep")

    plan = review("server", exclude=[{"network": "db"}])
    assert by_name(plan["kept"]) == {"on-db": "excluded", "renamed": "tagged_keep"}


def test_a_port_that_only_seemed_to_be_a_part_of_its_server_stays(cloud, review):
    server = stopped(cloud, "stopped", cloud.create_port(name="first"))
    late = cloud.create_port()
    cloud.request(
        "POST", "nova", f"/servers/{server['id']}/os-interface", {"interfaceAttachment": {"port_id": late["id"]}}
    )

    result = review("server", "port").apply().ok()
    assert names(result["deleted"]) == ["stopped"] and cloud.get("port", late["id"])


def test_a_soft_deleted_server_is_left_for_its_owner_to_restore(soft_delete_cloud, review):
    cloud = soft_delete_cloud
    stopped(cloud, "stopped", **boot_disk(cloud, "root"))
    assert applied(review("server", cloud=cloud)) == {"stopped": "stopped"}
    assert [server["status"] for server in cloud.servers()] == ["SOFT_DELETED"]


def test_volumes_and_snapshots(cloud, shop, review):
    shop.present(volumes=[{"name": "ours", "size": 1, "keep": True}]).ok()
    shop.absent().ok()
    node = cloud.boot("node")
    snapshot(cloud, "of-old", cloud.create_volume("old"))
    snapshot(cloud, "of-kept", cloud.create_volume("kept", metadata={"keep": "yes"}))
    snapshot(cloud, "kept-snapshot", cloud.create_volume("held"), metadata={"keep": "yes"})
    image_of(cloud, "golden", snapshot(cloud, "golden", cloud.create_volume("source")))
    attach(cloud, node, cloud.create_volume("mounted", metadata={CSI_KEY: "prod"}))
    for name, cluster in (("claim", "prod"), ("anonymous", "kubernetes"), ("abandoned", "gone")):
        cloud.create_volume(name, metadata={CSI_KEY: cluster})
    cloud.create_volume("store", metadata={"glance_image_id": "a"})

    assert names(review("volume")["deleted"]) == ["abandoned"] and not review("volume", "snapshot", day=29)["deleted"]
    plan = review("volume", "snapshot")
    assert by_name(plan["kept"]) == {
        "web-1-ours": "kept_volume",
        **dict.fromkeys(("kept", "of-kept", "kept-snapshot"), "tagged_keep"),
        **dict.fromkeys(("held", "source"), "has_snapshot"),
        **dict.fromkeys(("golden", "store"), "in_image"),
        **dict.fromkeys(("claim", "anonymous"), "installation_alive"),
    }
    assert applied(plan) == dict.fromkeys(("old", "of-old", "abandoned"), "unattached")
    assert len(cloud.volumes()) == 8


@pytest.mark.parametrize("use", ["image", "keep"])
def test_a_snapshot_that_is_needed_after_the_plan_stays_with_its_volume(cloud, review, proxy, use):
    volume = cloud.create_volume("old")
    taken, plan = snapshot(cloud, "of-old", volume), review("volume", "snapshot")

    def need(_request):
        if use == "image":
            image_of(cloud, "golden", taken)
        else:
            cloud.request("POST", "cinder", f"/volumes/{volume['id']}/metadata", {"metadata": {"keep": "1"}})

    proxy.on(f"GET /snapshots/{taken['id']}", faults.before(need))
    assert len(plan["deleted"]) == 2 and not plan.apply().ok().writes


def test_networks_and_routers(empty_cloud, review):
    cloud = empty_cloud
    for number, name in enumerate(("empty", "used", "kept", "routing", "shoot--a--b")):
        routed(cloud, name, f"10.6{number}.0.0/24")
    cloud.create_network("beside", {"beside": "10.70.0.0/24"})
    cloud.create_network("lonely", {"lonely": "10.71.0.0/24"})
    cloud.create("router", name="bare")
    cloud.join_router(cloud.id("router", "used"), subnet_id=cloud.id("subnet", "beside"))
    cloud.create_port("used")
    tag(cloud, "subnets", cloud.find("subnet", "kept"), "keep")
    cloud.update(
        "router", cloud.id("router", "routing"), routes=[{"destination": "10.9.0.0/24", "nexthop": "10.63.0.9"}]
    )

    assert names(review("network")["deleted"]) == ["lonely", "lonely"] and names(review("router")["deleted"]) == [
        "bare"
    ]
    assert applied(review("network", "router")) == dict.fromkeys(("", "bare", "empty", "lonely"), "unused")
    stay = ["kept", "routing", "shoot--a--b", "used"]
    assert (names(cloud.own("network")), names(cloud.own("router"))) == (["beside", *stay], stay)
    assert len(cloud.own("port", device_owner="network:router_interface")) == 5


@pytest.mark.thorough
def test_load_balancers(cloud, review):
    living = cloud.create_port(name="living", allowed_address_pairs=[{"ip_address": "10.10.1.241"}])
    cloud.boot("prod-node", [living])
    for name, members in {"dead": ["10.10.1.240"], "paired": ["10.10.1.241"], "outside": ["192.0.2.7"]}.items():
        balancer(cloud, name, *members)
    for cluster in ("prod", "gone"):
        balancer(cloud, f"kube_service_{cluster}", "10.10.1.242", description=OF_KUBERNETES.format(cluster))
    balancer(cloud, "broken", address(living), tags=["lab:create_fail"])
    cloud.create_port(name="heir", fixed_ips=[{"ip_address": "10.10.1.242"}])

    plan = review("load_balancer")
    assert by_name(plan["kept"]) == {"paired": "in_use", "outside": "in_use", "kube_service_prod": "installation_alive"}
    tag(cloud, "security-groups", cloud.find("security_group", "default"), "keep")
    assert by_name(plan["deleted"]) == {"dead": "unused", "broken": "error", "kube_service_gone": "cluster_gone"}
    assert names(plan.apply().ok()["deleted"]) == ["dead", "kube_service_gone"] and len(cloud.own("load_balancer")) == 4


def test_a_load_balancer_that_gets_a_member_after_the_plan_stays(cloud, review, proxy):
    port, empty = cloud.create_port(), balancer(cloud, "empty")
    plan, member = review("load_balancer"), {"member": {"address": address(port), "protocol_port": 80}}
    add = faults.before(lambda _: by_hand(cloud, "POST", f"/pools/{empty['pools'][0]['id']}/members", member))
    proxy.on(f"GET /lbaas/loadbalancers/{empty['id']}", add)
    assert names(plan["deleted"]) == ["empty"] and not plan.apply().ok().writes


def test_names(cloud, other_cloud, review):
    zone, own, theirs = cloud.create_zone(), cloud.create_floating_ip(), other_cloud.create_floating_ip()
    values = {
        "own": [own["floating_ip_address"]],
        "meant": [theirs["floating_ip_address"]],
        "half": [cloud.spare_address, "192.0.2.1"],
        "old": [cloud.spare_address],
        "hijacked": [other_cloud.spare_address],
    }
    for label, addresses in values.items():
        cloud.create_record_set(zone, label, *addresses)
    time.sleep(2)
    other_cloud.admin.create_floating_ip(
        floating_ip_address=other_cloud.spare_address, project_id=other_cloud.project_id
    )

    def labels(items):
        return {name.partition(".")[0]: reason for name, reason in by_name(items).items()}

    plan = review("dns_record", cloud=cloud.admin)
    assert labels(plan["kept"]) == {"own": "in_use", "meant": "in_use", "half": "foreign_address"}
    assert labels(plan.apply().ok()["deleted"]) == {"old": "dangling", "hijacked": "dangling"}
    assert len(cloud.own("record_set")) == 3


def test_an_address_that_a_name_leads_to_stays(cloud, review):
    named, free = cloud.create_floating_ip(), cloud.create_floating_ip()
    cloud.create_record_set(cloud.create_zone(), "www", named["floating_ip_address"])

    plan = review("floating_ip")
    assert [item["reason"] for item in plan["kept"]] == ["in_dns"] and ids(*plan["deleted"]) == ids(free)


@pytest.mark.parametrize("lookup", ["glance GET /images", "cinder GET /snapshots/detail", "nova GET /servers/detail"])
def test_a_lookup_that_fails_keeps_what_depends_on_it(cloud, run_module, proxy, lookup):
    snapshot(cloud, "of-old", cloud.create_volume("old"))
    go_to(proxy, 40)
    proxy.on(lookup, faults.refuse(400), times=None)
    result = run_module(MODULE, {"select": [{"kind": ["volume", "snapshot"]}]}, check_mode=True).ok()
    assert not result["deleted"] and "failed" in " ".join(result.warnings)
