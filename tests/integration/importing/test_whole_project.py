"""A project as Terraform leaves it, with Kubernetes at work in it: imported, changed and torn down."""

import pytest

from tests.integration.changes.helpers import actions_on, flavor_of
from tests.integration.shop import MODULE

from .helpers import disk, group_with, imported, skipped, tcp, there_and_back

KINDS = ("server", "port", "floating_ip", "volume", "security_group", "network", "subnet", "router", "address_group")
CSI = {"description": "Created by OpenStack Cinder CSI driver", "metadata": {"cinder.csi.openstack.org/cluster": "k8s"}}
VIP, PODS = "10.7.0.10", "10.244.1.0/24"


def everything(cloud):
    records = (record for kind in KINDS for record in cloud.own(kind))
    return {record["id"] for record in records if not record.get("device_id", "").startswith("ovnmeta-")}


def build(cloud):
    """Return by name what is not the deployment's."""
    network = cloud.create("network", name="prod")
    pools = [{"start": "10.7.0.100", "end": "10.7.0.200"}]
    subnet = cloud.create(
        "subnet", network_id=network["id"], name="prod-v4", ip_version=4, cidr="10.7.0.0/24", allocation_pools=pools
    )
    edge = cloud.create("router", name="edge", external_gateway_info={"network_id": cloud.id("network", "public")})
    cloud.join_router(edge["id"], subnet_id=subnet["id"])
    office = cloud.create("address_group", name="office", addresses=["192.0.2.0/24"])
    front = group_with(cloud, "front", tcp(443), tcp(22, remote_address_group_id=office["id"]))

    def port(name, *addresses, **fields):
        fixed_ips = [{"ip_address": address} for address in addresses]
        return cloud.create_port("prod", name=name, fixed_ips=fixed_ips, **{"security_groups": [front["id"]], **fields})

    vpn = cloud.create("router", name="vpn")
    cloud.join_router(vpn["id"], port_id=port("", "10.7.0.254", security_groups=[])["id"])
    cloud.create_floating_ip(port("vip", VIP))
    paired = {"allowed_address_pairs": [{"ip_address": VIP}]}
    double = port("lb-1", "10.7.0.11", "10.7.0.21", **paired)
    for address in ("10.7.0.11", "10.7.0.21"):
        cloud.create_floating_ip(double, fixed_ip_address=address)
    cloud.boot("lb-1", [double], description="lb-1")
    root = disk(cloud.create_volume("", imageRef=cloud.id("image", "lab-image")), 0, delete_on_termination=True)
    devices = [root, disk(cloud.create_volume("lb-2-data"))]
    cloud.boot("lb-2", [port("lb-2", "10.7.0.12", **paired)], imageRef="", block_device_mapping_v2=devices)
    cloud.boot("app", networks=[{"uuid": network["id"]}])

    description = "Security Group for default/web Service LoadBalancer in cluster k8s"
    service = group_with(cloud, f"lb-sg-{network['id']}-default-web", description=description)
    nic = port("node", "10.7.0.13", allowed_address_pairs=[{"ip_address": PODS}], security_groups=[service["id"]])
    node, claim = cloud.boot("node", [nic]), cloud.create_volume("pvc-1", **CSI)
    attachment = {"volumeAttachment": {"volumeId": claim["id"]}}
    cloud.request("POST", "nova", f"/servers/{node['id']}/os-volume_attachments", attachment)
    cloud.wait_for("volume", claim, "in-use")
    cloud.update("router", edge["id"], routes=[{"destination": PODS, "nexthop": "10.7.0.13"}])
    return {"office": office, "service": service, "claim": claim, "spare": cloud.create_floating_ip()}


def test_it_is_imported_whole_and_then_managed_like_our_own(cloud, run_module):
    seeded = everything(cloud)
    others = build(cloud)
    arguments, why = imported(run_module), skipped(run_module)
    entries = {entry["name"]: entry for entry in arguments["instances"]}
    assert [(port["name"], port["ip_address"]) for port in arguments["managed_ports"]] == [("vip", VIP)]
    assert [router["subnets"] for router in arguments["managed_routers"]] == [
        ["prod-v4"],
        [{"subnet": "prod-v4", "ip_address": "10.7.0.254"}],
    ]
    assert "description" not in entries["lb-1"] and len(entries["lb-1"]["ports"][0]["floating_ips"]) == 2
    assert entries["lb-2"]["ports"][0]["ip_address"] == "10.7.0.12" and not entries["lb-2"]["boot_volume"]["keep"]
    assert "volumes" not in entries["node"] and not any("routes" in router for router in arguments["managed_routers"])
    assert entries["node"]["ports"][0]["ignore_changes"] == ["security_groups", "allowed_address_pairs"]
    assert all("cloud_provider_openstack manages it" in why[others[name]["id"]] for name in ("service", "claim"))

    adoption = there_and_back(cloud, run_module, arguments)
    managed = {action["id"] for action in adoption["actions"]}
    assert not adoption.warnings and everything(cloud) - managed == why.keys() & everything(cloud)
    assert everything(cloud) - managed - seeded == {other["id"] for other in others.values()}

    def provision(**options):
        result = run_module(MODULE, arguments | options).ok()
        assert not result.warnings
        return {instance["name"]: instance for instance in result["instances"]}

    first = provision()
    arguments["defaults"]["flavor"] = "medium"
    provision(on_drift="resize", batch_size=4)
    assert {flavor_of(server) for server in cloud.servers()} == {"medium"}
    provision(rebuild=["lb-1", "lb-2"], batch_size=2)
    assert [len(actions_on(cloud, first[name], "rebuild")) for name in entries] == [0, 1, 1, 0]
    assert "declare it, or user_data" in run_module(MODULE, arguments | {"replace": "app"}).msg
    replaced = ["app", "lb-1", "lb-2"]
    for name in replaced:
        entries[name]["user_data"] = "#cloud-config\n"
    for name, new in provision(replace=replaced, batch_size=3).items():
        assert (new["id"] != first[name]["id"]) == (name in replaced) and new["ports"] == first[name]["ports"]
    assert not run_module(MODULE, arguments).ok().writes

    teardown = {"deployment": "shop", "state": "absent", "prune": True}
    plan = run_module(MODULE, teardown, check_mode=True).ok()["plan"]
    result = run_module(MODULE, teardown | {"approved_plan": plan}).ok()
    kept = {item["id"] for item in result["plan"]["kept"] if item["reason"] == "keep"}
    assert len(kept) == 4 and everything(cloud) == seeded | kept | {other["id"] for other in others.values()}


def test_include_takes_what_is_only_doubted_and_says_what_is_in_the_way(cloud, run_module):
    cloud.create_network("lan", {"lan-v4": "10.7.0.0/24"})
    stray, unused = cloud.create_port("lan", name="stray"), group_with(cloud, "unused")
    cloud.boot("web-1", [cloud.create_port("lan")])
    description = "Created by cluster-api-provider-openstack cluster prod"
    node = cloud.boot("node", [cloud.create_port(description=description)])
    why = skipped(run_module, include="n*")
    assert f"port stray ({stray['id']}) uses it too" in why[cloud.id("network", "lan")]
    assert all("name it in include" in why[one["id"]] for one in (stray, unused))
    assert "cluster_api manages it" in why[node["id"]]
    assert "did you mean stray?" in run_module("declaration_info", {"deployment": "shop", "include": "stary"}).msg

    arguments = imported(run_module, include=["stray", "unused", "node"], servers=["web-1", "node"])
    names = {key: [entry["name"] for entry in value] for key, value in arguments.items() if isinstance(value, list)}
    assert names == {
        "instances": ["node", "web-1"],
        "managed_ports": ["stray"],
        "managed_networks": ["app", "lan"],
        "managed_security_groups": ["unused"],
    }
    there_and_back(cloud, run_module, arguments)


def test_a_vip_without_a_name_keeps_having_none(cloud, run_module):
    cloud.create_port(name="someone else's")
    vip = cloud.create_port()
    cloud.boot("web-1", [cloud.create_port(allowed_address_pairs=[{"ip_address": vip["fixed_ips"][0]["ip_address"]}])])
    arguments = imported(run_module)
    assert there_and_back(cloud, run_module, arguments)["managed_ports"][0]["id"] == vip["id"]
    run_module(MODULE, arguments).ok()
    assert run_module(MODULE, arguments | {"prune": True}).ok()["shared"]["managed_ports"]["vip"]["id"] == vip["id"]


@pytest.mark.lab_only("Glance's visibilities and Octavia are not simulated")
def test_a_community_image_goes_by_its_id_and_a_load_balancer_is_declared(cloud, other_cloud, run_module):
    image, balancer = other_cloud.create_image("theirs", visibility="community"), cloud.create_load_balancer()
    cloud.boot("web-1", imageRef=image["id"])
    result = run_module("declaration_info", {"deployment": "shop"}).ok()
    assert "deleted" not in result["text"] and skipped(run_module).keys().isdisjoint([balancer["vip_port_id"]])
    arguments = imported(run_module)
    assert arguments["instances"][0]["image"] == image["id"] and len(arguments["managed_load_balancers"]) == 1
    run_module(MODULE, arguments).ok()
    run_module(MODULE, arguments | {"rebuild": "web-1"}).ok()
