from tests.contract.probes import NOBODY, again, extensions, is_production, pick, refusal, status_of
from tests.integration.cleanup.helpers import address, ids, name_in_rule, stale_port
from tests.simulation.cloud.neutron import EXTENSIONS


def test_the_extensions_and_the_seeded_networks(cloud):
    hidden_by_ovn = {"port-security-groups-filtering", "tag-ports-during-bulk-creation"}
    assert set(EXTENSIONS) - extensions(cloud) == (hidden_by_ovn if is_production(cloud) else set())
    networks = {network["name"]: network for network in cloud.list("network", name=["app", "public", "shared"])}
    facts = {
        name: (n["project_id"] == cloud.project_id, n["shared"], n["router:external"]) for name, n in networks.items()
    }
    assert facts == {"app": (True, False, False), "shared": (False, True, False), "public": (False, False, True)}
    [subnet] = cloud.list("subnet", network_id=networks["app"]["id"])
    assert pick(subnet, "name", "cidr", "ipv6_address_mode") == ("app-v4", "10.10.0.0/22", None)
    [router] = cloud.list("router")
    assert router["external_gateway_info"]["network_id"] == networks["public"]["id"]
    [interface] = cloud.list("port", device_id=router["id"], network_id=networks["app"]["id"])
    assert (interface["device_owner"], address(interface)) == ("network:router_interface", "10.10.0.1")
    assert refusal(cloud.delete, "port", interface["id"]) == (409, "ServicePortInUse")
    assert [policy["shared"] for policy in cloud.list("qos_policy", name="lab-qos")] == [True]


def test_a_new_port_and_its_edits(cloud):
    port = cloud.create_port(
        "multi", name="new", description="mark", allowed_address_pairs=[{"ip_address": "192.0.2.1"}]
    )
    assert pick(port, "status", "device_id", "device_owner", "dns_name", "tags") == ("DOWN", "", "", "", [])
    assert pick(port, "port_security_enabled", "qos_policy_id", "binding:vnic_type") == (True, None, "normal")
    assert port["security_groups"] == [cloud.id("security_group", "default")]
    assert sorted(":" in fixed["ip_address"] for fixed in port["fixed_ips"]) == [False, True]
    assert port["allowed_address_pairs"] == [{"ip_address": "192.0.2.1", "mac_address": port["mac_address"]}]
    assert port["created_at"] <= port["updated_at"] and port["created_at"].endswith("Z")

    [kept] = [fixed for fixed in port["fixed_ips"] if "." in fixed["ip_address"]]
    edited = cloud.update("port", port["id"], fixed_ips=[{"subnet_id": kept["subnet_id"]}])
    assert edited["fixed_ips"] == [kept] and edited["revision_number"] > port["revision_number"]
    assert status_of(cloud.update, "port", port["id"], port_security_enabled=False) == 409
    cloud.request("PUT", "neutron", f"/ports/{port['id']}/tags", {"tags": ["a"]})
    cloud.request("PUT", "neutron", f"/ports/{port['id']}/tags/b")
    assert sorted(cloud.request("GET", "neutron", f"/ports/{port['id']}/tags")["tags"]) == ["a", "b"]
    assert again(cloud, "port", port)["revision_number"] > edited["revision_number"]


def test_a_stale_revision_stops_an_edit_and_a_deletion(cloud):
    port = cloud.create_port()
    path, stale = f"/ports/{port['id']}", {"If-Match": f"revision_number={port['revision_number']}"}
    fresh = cloud.request("PUT", "neutron", path, {"port": {"name": "first"}}, stale)["port"]
    assert status_of(cloud.request, "PUT", "neutron", path, {"port": {"name": "second"}}, stale) == 412
    assert status_of(cloud.request, "DELETE", "neutron", path, None, stale) == 412
    cloud.request("DELETE", "neutron", path, None, {"If-Match": f"revision_number={fresh['revision_number']}"})
    assert refusal(cloud.request, "DELETE", "neutron", path) == (404, "PortNotFound")


def test_ports_in_bulk_are_all_or_nothing_and_listings_filter_and_page(cloud):
    db = {"network_id": cloud.id("network", "db"), "description": "bulk"}
    bodies = [db | {"name": "z", "tags": ["t"], "fixed_ips": [{"ip_address": "10.20.0.9"}]}, db | {"fixed_ips": []}]
    first, second = cloud.request("POST", "neutron", "/ports", {"ports": bodies})["ports"]
    assert (first["name"], first["tags"], address(first), second["fixed_ips"]) == ("z", ["t"], "10.20.0.9", [])
    clash = refusal(cloud.request, "POST", "neutron", "/ports", {"ports": bodies[::-1]})
    assert clash == (409, "IpAddressAlreadyAllocated")
    assert refusal(cloud.create, "port", **db, mac_address=first["mac_address"]) == (409, "MacAddressInUse")
    assert status_of(cloud.create, "port", **db, fixed_ips=[{"ip_address": "10.99.0.9"}]) == 400
    assert status_of(cloud.create, "port", **db, security_groups=[NOBODY]) == 404

    assert ids(*cloud.list("port", description=["bulk", "other"], limit=1)) == ids(first, second)
    assert cloud.list("port", description="bul") == []
    assert cloud.list("port", fixed_ips="ip_address=10.20.0.9", fields=["id", "name"]) == [
        {"id": first["id"], "name": "z"}
    ]
    assert status_of(cloud.list, "port", limit=1, marker=NOBODY) == 404


def test_what_a_member_may_not_do(cloud):
    assert status_of(cloud.create_port, "shared", mac_address="fa:16:3e:00:00:09") == 403
    port = stale_port(cloud)
    assert refusal(cloud.delete, "port", port["id"]) == (403, "PolicyNotAuthorized")
    cloud.update("port", port["id"], device_id="", device_owner="")
    assert refusal(cloud.delete, "port", port["id"]) is None
    path = f"/quotas/{cloud.project_id}/details"
    assert status_of(cloud.as_user("no-quotas").request, "GET", "neutron", path) == 403


def test_only_an_admin_sees_another_project(cloud, other_cloud):
    theirs = other_cloud.create_port(name="another-project's")
    assert cloud.get("port", theirs["id"]) is None and cloud.list("port", id=theirs["id"]) == []
    assert ids(*cloud.admin.list("port", id=theirs["id"])) == ids(theirs)


def test_floating_ips(cloud):
    port, other = cloud.create_port(), cloud.create_port()
    floating = cloud.create_floating_ip(port, description="mark")
    assert pick(floating, "port_id", "fixed_ip_address", "description") == (port["id"], address(port), "mark")
    assert floating["port_details"]["mac_address"] == port["mac_address"]
    assert again(cloud, "port", port)["revision_number"] == port["revision_number"]
    assert refusal(cloud.create_floating_ip, port) == (409, "FloatingIPPortAlreadyAssociated")
    assert refusal(cloud.create_floating_ip, cloud.create_port("db")) == (404, "ExternalGatewayForFloatingIPNotFound")

    moved = cloud.update("floating_ip", floating["id"], port_id=other["id"])
    assert moved["fixed_ip_address"] == address(other) and moved["revision_number"] > floating["revision_number"]
    cloud.delete("port", other["id"])
    assert pick(again(cloud, "floating_ip", floating), "port_id", "fixed_ip_address") == (None, None)
    assert status_of(cloud.as_user("no-floating-ip-delete").delete, "floating_ip", floating["id"]) == 403
    cloud.remove("floating_ip", floating)


def test_trunks(cloud):
    parent, child, spare = (cloud.create_port(network) for network in ("app", "db", "db"))

    def subports(port):
        return {"sub_ports": [{"port_id": port["id"], "segmentation_type": "vlan", "segmentation_id": 5}]}

    trunk = cloud.create("trunk", port_id=parent["id"], description="mark", **subports(child))

    def edit(action, port):
        return refusal(cloud.request, "PUT", "neutron", f"/trunks/{trunk['id']}/{action}_subports", subports(port))

    assert trunk["sub_ports"] == subports(child)["sub_ports"]
    owner, revisions = ("trunk:subport", 1) if is_production(cloud) else ("", 0)
    now = again(cloud, "port", child)
    assert pick(now, "device_owner", "revision_number") == (owner, child["revision_number"] + revisions)
    assert refusal(cloud.delete, "port", parent["id"]) == (409, "PortInUseAsTrunkParent")
    assert refusal(cloud.delete, "port", child["id"]) == (409, "PortInUseAsSubPort")
    assert refusal(cloud.create, "trunk", port_id=spare["id"], **subports(child)) == (409, "TrunkPortInUse")
    assert status_of(cloud.create, "trunk", port_id=parent["id"]) == 409
    assert edit("add", spare) == (409, "DuplicateSubPort")
    assert edit("remove", spare) == (404, "SubPortNotFound")
    assert edit("remove", child) is None and edit("add", spare) is None
    assert is_production(cloud) or again(cloud, "trunk", trunk)["revision_number"] == trunk["revision_number"]
    cloud.delete("trunk", trunk["id"])
    assert refusal(cloud.delete, "port", spare["id"]) is None


def test_groups_and_rules(cloud):
    group, naming = (cloud.create("security_group", name="twin", description="mark") for _ in range(2))
    templates = [rule for rule in cloud.list("default_security_group_rule") if rule["used_in_non_default_sg"]]
    for rules in (group["security_group_rules"], templates):
        assert sorted(pick(rule, "direction", "ethertype") for rule in rules) == [
            ("egress", "IPv4"),
            ("egress", "IPv6"),
        ]

    def add(*rules):
        bodies = [{"security_group_id": group["id"], "direction": "ingress", **rule} for rule in rules]
        return cloud.request("POST", "neutron", "/security-group-rules", {"security_group_rules": bodies})

    [rule] = add({"protocol": "tcp", "port_range_min": 1, "port_range_max": 65535})["security_group_rules"]
    assert pick(rule, "protocol", "port_range_min", "port_range_max") == ("tcp", None, None)
    same = {"protocol": "6", "remote_ip_prefix": "0.0.0.0/0"}
    assert refusal(add, {"protocol": "udp"}, same) == (409, "SecurityGroupRuleExists")
    now = again(cloud, "security_group", group)
    assert len(now["security_group_rules"]) == 3 and now["revision_number"] > group["revision_number"]
    cloud.remove("security_group_rule", rule)

    port, reference = cloud.create_port(security_groups=[group["id"]]), name_in_rule(cloud, naming, group)
    assert ids(*cloud.list("port", security_groups=group["id"])) == ids(port)
    assert ids(*cloud.list("security_group_rule", remote_group_id=group["id"])) == ids(reference)
    assert cloud.list("rbac_policy", object_id=group["id"]) == []
    assert refusal(cloud.delete, "security_group", group["id"]) == (409, "SecurityGroupInUse")
    cloud.delete("port", port["id"])
    cloud.delete("security_group", group["id"])
    assert cloud.get("security_group_rule", reference["id"]) is None
    assert cloud.update("security_group", naming["id"], name="renamed")["name"] == "renamed"


def test_quotas(cloud):
    used = len(cloud.floating_ips())
    cloud.set_quota(floatingip=used)
    quota = cloud.request("GET", "neutron", f"/quotas/{cloud.project_id}/details")["quota"]
    assert pick(quota["floatingip"], "used", "limit") == (used, used) and quota["trunk"]["limit"] == -1
    assert refusal(cloud.create_floating_ip) == (409, "OverQuota")
    cloud.set_quota(floatingip=-1)
