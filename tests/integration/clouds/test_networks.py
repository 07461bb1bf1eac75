"""Neutron with OVN, Open vSwitch, routed networks, bare metal and other spellings."""

from functools import partial

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import opening
from tests.integration.faults.world import is_empty
from tests.integration.mistakes.helpers import PAST_RIVALS, warned
from tests.lab import projects
from tests.lab.inside.names import DEAD_HOST
from tests.support import faults, quirks

production, plain = pytest.mark.profile("production"), pytest.mark.profile("plain")
ON_OVS = [{"network": "ovs", "trunk": {"subports": [{"network": "db", "segmentation_id": 7}]}}]
FAULTS = {"refused": faults.refuse(403), "lost": faults.drop_reply(), "killed": faults.done_then(faults.kill())}
each_fault = pytest.mark.parametrize("fault", FAULTS)


def despite(fault, proxy, write, run):
    """A lost reply costs nothing. After the other faults, the next run does the job."""
    rule, result = proxy.on(write, FAULTS[fault]), run()
    assert rule.hits and bool(result.rc) == (fault != "lost")
    return result if fault == "lost" else run().ok()


@plain
@each_fault
def test_a_trunk_that_open_vswitch_holds_after_a_soft_delete_is_removed(soft_delete_cloud, shop, proxy, fault):
    cloud = soft_delete_cloud
    cloud.create_network("ovs", {"ovs-v4": "10.70.0.0/24"})
    shop.present(ports=ON_OVS, cloud=cloud).ok()
    result = despite(fault, proxy, "POST /servers/*/action", lambda: shop.absent(cloud=cloud))
    assert 409 in {request.status for request in proxy.requests if request.matches("DELETE /trunks/*")}
    assert is_empty(cloud) and (fault == "killed" or not warned(result, "SOFT_DELETED"))


@plain
def test_a_trunk_that_open_vswitch_holds_on_a_running_server_costs_nothing(cloud, shop):
    cloud.create_network("ovs", {"ovs-v4": "10.70.0.0/24"})
    shop.present(ports=ON_OVS).ok()
    before = cloud.admin.ports()
    result = shop.present(ports=["ovs"], cloud=cloud.admin)
    assert result.failed and "409" in result.msg
    assert cloud.admin.ports() == before and cloud.servers(status="ACTIVE") and cloud.trunks()


@plain
@each_fault
def test_a_stale_orphans_trunk_on_open_vswitch_takes_an_admin(cloud, run_module, proxy, fault):
    cloud.create_network("ovs", {"ovs-v4": "10.70.0.0/24"})
    parent = cloud.create_port("ovs", name="parent")
    plant.trunk(cloud, parent, cloud.create_port("db", name="sub"), name="trunk")
    stale = {"device_owner": "compute:nova", "device_id": "00000000-0000-4000-8000-000000000000"}
    cloud.admin.update("port", parent["id"], **stale, **{"binding:host_id": DEAD_HOST})
    sweep = {"select": [{"name": "*"}], "min_age": 0}
    member = run_module(plant.MODULE, sweep)
    assert member.failed and "only an admin" in member.msg and len(cloud.ports()) == 2
    despite(fault, proxy, "PUT /ports/*", lambda: run_module(plant.MODULE, sweep, cloud=cloud.admin))
    assert is_empty(cloud)


@pytest.fixture
def routed(cloud):
    network = projects.create_vlan(cloud, "routed", {}, "rack")
    [segment] = cloud.admin.request("GET", "neutron", f"/segments?network_id={network['id']}")["segments"]
    fields = {"network_id": network["id"], "segment_id": segment["id"], "project_id": cloud.project_id}
    subnet = cloud.admin.create("subnet", name="rack-v4", cidr="10.80.0.0/24", ip_version=4, **fields)
    interface = cloud.create_port("routed", fixed_ips=[{"subnet_id": subnet["id"], "ip_address": "10.80.0.1"}])
    cloud.join_router(cloud.id("router", "router"), port_id=interface["id"])


@production
@pytest.mark.usefixtures("routed")
def test_a_port_that_gets_its_address_at_binding(cloud, shop):
    ports = [{"network": "routed", "floating_ip": "public"}, "db"]
    shop.present(name="attached", ports=["db"]).ok()
    for name in ("booted", "unawaited", "attached"):
        instance = shop.present(name=name, ports=ports, wait=name != "unawaited").ok()["instance"]
        [port] = cloud.ports(name=f"{name}-routed")
        [address] = cloud.floating_ips(port_id=port["id"])
        assert port["ip_allocation"] == "deferred"
        assert instance["primary_ip"] == address["fixed_ip_address"] == plant.address(port)
        assert name == "unawaited" or not shop.present(name=name, ports=ports).ok().changed
    shop.absent(prune=True).ok()
    assert is_empty(cloud)


@production
@pytest.mark.usefixtures("routed")
def test_a_fault_at_the_port_that_is_made_singly(cloud, shop, proxy):
    proxy.always(PAST_RIVALS)
    for fault in FAULTS:
        run = partial(shop.present, name=fault, ports=["routed", "db"])
        despite(fault, proxy, lambda request: request.matches("POST /ports") and "port" in request.body, run)
        ports = cloud.ports(description=plant.mark(f"shop/{fault}"))
        assert [port["device_id"] for port in ports] == [cloud.id("server", fault)] * 2


def test_a_port_of_standalone_ironic_is_kept(cloud, run_module):
    bare = {"binding:vnic_type": "baremetal", "project_id": cloud.project_id}
    bound = cloud.admin.create_port(name="node", **bare, **{"binding:host_id": "node-1"})
    free = cloud.admin.create_port(name="spare", **bare)
    sweep = {"select": [{"name": "*"}], "min_age": 0}
    assert not run_module(plant.MODULE, sweep).ok().writes
    result = run_module(plant.MODULE, sweep, cloud=cloud.admin).ok()
    assert [item["id"] for item in result["deleted"]] == [free["id"]]
    assert plant.remaining(cloud) == {bound["id"]} and "bare metal node node-1" in str(result["kept"])


@production
def test_an_admin_on_ovn_lists_no_other_projects_ports(cloud, other_cloud, shop, proxy):
    assert "port-security-groups-filtering" not in str(cloud.request("GET", "neutron", "/extensions"))
    foreign, listed = other_cloud.create_port(), []
    shop.present(security_group_rules=opening(22)).ok()
    proxy.on("GET /ports", faults.rewrite(lambda reply: listed.extend(reply["ports"])), times=None)
    shop.absent(cloud=cloud.admin).ok()
    assert listed and foreign["id"] not in {port["id"] for port in listed} and is_empty(cloud)


@production
def test_an_address_pair_that_ovn_refuses_is_refused_first(cloud, shop):
    [metadata] = cloud.list("port", network_id=cloud.id("network", "app"), device_owner="network:distributed")
    address = plant.address(metadata)
    shop.refused(
        "ports[0].allowed_address_pairs",
        "metadata port",
        ports=[{"network": "app", "allowed_address_pairs": [address]}],
    )
    vip = {"name": "vip", "network": "app"}
    ports = [{"existing": "vip"}, {"network": "app", "allowed_address_pairs": [{"port": "vip"}]}]
    shop.refused("ports[0]: its address is also an allowed address pair", managed_ports=[vip], ports=ports)
    pair = {"ip_address": "10.10.3.3", "mac_address": "fa:16:3e:00:00:99"}
    failed = shop.present(ports=[{"network": "app", "allowed_address_pairs": [pair]}])
    assert failed.failed and warned(failed, "only VRRP's") and is_empty(cloud)
    shop.converge(ports=[{"network": "app", "allowed_address_pairs": [f"{address.rpartition('.')[0]}.0/24"]}])


@production
def test_ovn_does_refuse_to_bind_a_port_whose_address_is_a_pair(cloud):
    port = cloud.create_port()
    cloud.create_port(allowed_address_pairs=[{"ip_address": plant.address(port)}])
    assert cloud.boot(ports=[port])["status"] == "ERROR"


def test_any_port_spelled_as_0_to_65535_is_no_change(cloud, shop, proxy):
    def respell(value):
        for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            respell(part)
        if isinstance(value, dict) and value.get("port_range_min", 1) is None:
            value.update(port_range_min=0, port_range_max=65535)

    proxy.on("* /security-group*", faults.rewrite(respell), times=None)
    result = shop.converge(security_group_rules=[{"protocol": "udp"}, *opening(22)])
    assert not result.sent("DELETE *") and len(cloud.security_groups()[0]["security_group_rules"]) == 4


def test_rules_that_filter_nothing_have_to_be_meant(cloud, shop):
    cloud.create_network("open", {"open-v4": "10.71.0.0/24"}, port_security_enabled=False)
    shop.present(ports=["open"]).ok()
    shop.refused("ports[0]", "would not filter", ports=["open"], security_group_rules=opening(22))
    meant = [{"network": "open", "port_security_enabled": False}]
    assert not shop.present(ports=meant, security_group_rules=opening(22)).ok().warnings


@pytest.fixture
def pool(cloud):
    """An external network of the project's own with two subnets, and `db` routed to it."""
    network = cloud.create_network("pool", {"pool-a": "198.51.100.0/24", "pool-b": "203.0.113.0/24"})
    cloud.admin.update("network", network["id"], **{"router:external": True})
    # Other projects are not to see it.
    for policy in cloud.admin.list("rbac_policy", object_id=network["id"]):
        cloud.admin.request(
            "PUT", "neutron", f"/rbac-policies/{policy['id']}", {"rbac_policy": {"target_tenant": cloud.project_id}}
        )
    router = cloud.create("router", name="edge", external_gateway_info={"network_id": network["id"]})
    cloud.join_router(router["id"], subnet_id=cloud.id("subnet", "db-v4"))


@pytest.mark.usefixtures("pool")
def test_a_floating_ip_from_one_subnet_of_the_pool(cloud, shop, proxy):
    def wanting(**floating_ip):
        return {"ports": [{"network": "db", "floating_ip": floating_ip}]}

    shop.refused("is not on network 'public'", **wanting(network="public", subnet="pool-b"))
    shop.refused("is not external", **wanting(subnet="app-v4"))
    shop.refused("cannot be combined", **wanting(subnet="pool-b", address="203.0.113.9"))
    address = shop.converge(**wanting(subnet="pool-b"))["instance"]["access_ip"]
    assert address.startswith("203.0.113.")
    moved = shop.present(**wanting(subnet="pool-a"), on_drift="warn").ok()
    assert not moved.writes and moved["instance"]["drift"][0]["actual"] == address
    hidden = wanting(network="pool", subnet=cloud.id("subnet", "pool-a"))
    proxy.on("GET /subnets", faults.rewrite(lambda _: {"subnets": []}), times=None)
    assert shop.converge(name="web-2", **hidden)["instance"]["access_ip"].startswith("198.51.100.")
    shop.absent(prune=True).ok()
    assert not cloud.floating_ips()


def test_a_name_that_is_no_dns_name_is_refused_only_where_neutron_would(shop, proxy):
    shop.refused("name: Nova would put 'é'", name="café 1")
    assert shop.present(name="サーバー 1").ok()["instance"]["status"] == "ACTIVE"
    proxy.always(quirks.hide_extensions("dns-integration"))
    shop.present(name="café 1", check_mode=True).ok()
