"""Whatever an import can write, provision reads as what is there."""

import ast
from pathlib import Path

import yaml

from ansible_collections.portkeeper.openstack.plugins.modules import instance_with_ports
from tests.integration.importing.helpers import disk, group_with, imported, skipped, tcp, there_and_back
from tests.support import faults

MODULE_UTILS = Path(__file__).parents[3] / "plugins/module_utils"
WITH_THE_BALANCING = {"load_balancer", "dns_record"}
SOURCES = [
    *MODULE_UTILS.glob("_importing/*.py"),
    *(path for path in MODULE_UTILS.glob("_kinds/*/importing.py") if path.parent.name not in WITH_THE_BALANCING),
    MODULE_UTILS / "_instance/importing/declaration.py",
]
# With the subnet pools, with Kubernetes, and with the load balancers.
TESTED_ELSEWHERE = {"subnet_pool", "ignore_changes", "dns_records", "member_of"}
POOL = [{"start": "10.7.0.100", "end": "10.7.0.200"}]
ROUTES = [{"destination": "10.99.0.0/24", "nexthop": "10.7.0.9"}]
SPACED = {"motd": "one\ntwo\n", "prompt": "$ ", "empty": ""}


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def options_named_in(path):
    """The options of provision that this source has as a key, or among several words."""

    def names(options):
        return set(options).union(*(names(option.get("suboptions", {})) for option in options.values()))

    words = set()
    for node in ast.walk(ast.parse(path.read_text())):
        parts = {ast.Dict: "keys", ast.Tuple: "elts"}.get(type(node))
        found = getattr(node, parts) if parts else [node.slice] if isinstance(node, ast.Subscript) else ()
        words.update(part.value for part in found if isinstance(part, ast.Constant))
    return words & names(yaml.safe_load(instance_with_ports.DOCUMENTATION)["options"])


def own_networks(cloud):
    inner = cloud.create("network", name="inner", port_security_enabled=False, dns_domain="inner.example.")
    unusual = {"gateway_ip": "10.7.0.254", "allocation_pools": POOL, "dns_nameservers": ["192.0.2.53"]}
    slaac = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    subnets = [
        cloud.create("subnet", **{"network_id": inner["id"], "ip_version": 4, **fields})
        for fields in (
            {"name": "inner-a", "cidr": "10.7.0.0/24", "host_routes": ROUTES, **unusual},
            {"name": "inner-b", "cidr": "10.7.1.0/24", "enable_dhcp": False},
        )
    ]
    edge = cloud.create("router", name="edge", external_gateway_info={"network_id": cloud.id("network", "public")})
    theirs = cloud.create("router", name="theirs")
    elsewhere = cloud.create_network("elsewhere", {"elsewhere-v4": "10.8.0.0/24"})
    for router, subnet in ((edge, subnets[0]), (theirs, subnets[1]), (theirs, cloud.find("subnet", "elsewhere-v4"))):
        cloud.join_router(router["id"], subnet_id=subnet["id"])
    cloud.update("router", edge["id"], routes=ROUTES)
    second, link = (
        cloud.create("router", name="second"),
        cloud.create_port("inner", fixed_ips=[{"ip_address": "10.7.0.2"}]),
    )
    cloud.join_router(second["id"], port_id=link["id"])
    # Only now, or the link would get an address there too, and no declaration could describe it.
    cloud.create("subnet", network_id=inner["id"], name="inner-v6", cidr="2001:db8:7::/64", **slaac)
    cloud.create_port(elsewhere["name"], name="someone else's")
    cloud.request("PUT", "neutron", f"/networks/{inner['id']}/tags/blue")
    return subnets


def own_groups(cloud):
    twin, other = (group_with(cloud, "twin", stateful=False) for _ in range(2))
    for rule in cloud.get("security_group", other["id"])["security_group_rules"]:
        cloud.delete("security_group_rule", rule["id"])
    ping = {"protocol": "icmp", "port_range_min": 3, "port_range_max": 4}
    peers = tcp(22, ethertype="IPv6", remote_group_id=twin["id"], description="peers\nonly ")
    office = tcp(22, remote_address_group_id=cloud.create("address_group", name="office", addresses=[])["id"])
    front = group_with(cloud, "front", tcp(443, remote_ip_prefix="192.0.2.0/24"), ping, peers, office, stateful=False)
    cloud.create("security_group_rule", security_group_id=front["id"], direction="egress", protocol="udp")
    return [group["id"] for group in (twin, other, front)]


def own_servers(cloud, subnets, groups):
    def on(subnet, address=None):
        return {"subnet_id": subnets[subnet]["id"], **({"ip_address": address} if address else {})}

    secured = {"port_security_enabled": True, "security_groups": groups}
    nic = cloud.create_port(
        "inner",
        name="nic",
        fixed_ips=[on(0)],
        allowed_address_pairs=[{"ip_address": "10.7.0.5", "mac_address": "00:00:5e:00:01:05"}],  # OVN takes only VRRP's
        extra_dhcp_opts=[{"opt_name": "bootfile-name", "opt_value": "a b ", "ip_version": 4}],
        qos_policy_id=cloud.id("qos_policy", "lab-qos"),
        dns_domain="nic.example.",
        **secured,
    )
    cloud.request("PUT", "neutron", f"/ports/{nic['id']}/tags/green")
    line = cloud.create_port("inner", fixed_ips=[on(1)], dns_name="line", admin_state_up=False, **secured)
    cloud.update("port", line["id"], security_groups=groups[:1], **{"binding:vnic_type": "direct"})
    subports = [{"port_id": line["id"], "segmentation_type": "vlan", "segmentation_id": 7}]
    cloud.create("trunk", port_id=nic["id"], name="lines", sub_ports=subports)
    cloud.create_floating_ip(nic)
    root = cloud.create_volume("system", imageRef=cloud.id("image", "lab-image"), description="do not lose")
    devices = [disk(root, 0), disk(cloud.create_volume("")), disk(cloud.create_volume("data", volume_type="ssd"))]
    spread = cloud.create("server_group", name="spread", policy="soft-anti-affinity")
    cloud.create_keypair("deploy")
    web = {
        "name": "web-{1..3}",
        "flavorRef": cloud.id("flavor", "small"),
        "imageRef": "",
        "networks": [{"port": nic["id"]}],
        "block_device_mapping_v2": devices,
        "metadata": SPACED,
        "availability_zone": "nova",
        "key_name": "deploy",
        "config_drive": True,
        "description": " front ",
        "tags": ["red"],
    }
    made = cloud.request("POST", "nova", "/servers", {"server": web, "os:scheduler_hints": {"group": spread["id"]}})
    cloud.wait_for("server", made["server"], "ACTIVE")
    ports = [
        cloud.create_port("db", name="a", security_groups=[]),
        cloud.create_port("inner", name="b", fixed_ips=[on(0, "10.7.0.20")]),
        cloud.create_port("inner", name="c", fixed_ips=[on(0, "10.7.0.21"), on(0, "10.7.0.22"), on(1, "10.7.1.21")]),
    ]
    cloud.create_port("db", name="someone else's")
    cloud.create_floating_ip(ports[1])
    for address in ("10.7.0.21", "10.7.0.22"):
        cloud.create_floating_ip(ports[2], fixed_ip_address=address)
    cloud.create_port("inner", fixed_ips=[on(0, "10.7.0.5")], mac_address="52:54:00:00:00:05")
    return cloud.boot("db", ports)


def test_every_option_that_an_import_can_write_makes_the_round_trip(cloud, proxy, run_module, shop):
    database = own_servers(cloud, own_networks(cloud), own_groups(cloud))
    [vip] = shop.present(instances=[], deployment="other", managed_ports=[{"name": "vip", "network": "app"}]).ok()[
        "managed_ports"
    ]
    attachment = {"interfaceAttachment": {"port_id": vip["id"]}}
    cloud.request("POST", "nova", f"/servers/{database['id']}/os-interface", attachment)
    second_zone = {"zoneName": "far", "zoneState": {"available": True}}
    proxy.on("GET /os-availability-zone", faults.rewrite(lambda r: r["availabilityZoneInfo"].append(second_zone)))

    arguments = imported(run_module)

    subnet = arguments["managed_networks"][0]["subnets"][0]
    assert (subnet["allocation_pools"], subnet["gateway_ip"], subnet["host_routes"]) == (POOL, "10.7.0.254", ROUTES)
    web = arguments["instances"][1]
    assert (web["metadata"], web["description"]) == (SPACED, " front ")
    assert web["ports"][0]["port_security_enabled"] and web["ports"][0]["extra_dhcp_opts"][0]["opt_value"] == "a b "
    parts = {
        "network": [arguments["managed_networks"], arguments["managed_routers"]],
        "security_group": arguments["managed_security_groups"],
        "port": [
            arguments["managed_ports"],
            [{key: entry.get(key) for key in ("ports", "floating_ip")} for entry in arguments["instances"]],
        ],
    }
    for path in SOURCES:
        assert options_named_in(path) - TESTED_ELSEWHERE - keys_in(parts.get(path.parent.name, arguments)) == set(), (
            path
        )
    assert not there_and_back(cloud, run_module, arguments).warnings


def test_what_provision_would_refuse_is_borrowed_and_named(cloud, run_module):
    network = cloud.create("network", name="odd")
    cloud.create("subnet", network_id=network["id"], ip_version=4, cidr="10.7.0.0/24", gateway_ip="10.7.9.1")
    wordy = group_with(cloud, "wordy", description="\N{CJK UNIFIED IDEOGRAPH-8A9E}" * 255)
    cloud.request("PUT", "neutron", f"/security-groups/{wordy['id']}/tags", {"tags": [f"t{n}" for n in range(49)]})
    cloud.boot("web-1", [cloud.create_port("odd", security_groups=[wordy["id"]])])

    arguments = imported(run_module)

    assert not arguments.keys() & {"managed_networks", "managed_security_groups"}
    why = skipped(run_module)
    assert "10.7.9.1 is outside" in why[network["id"]] and "no room" in why[wordy["id"]]
    assert sorted(a["kind"] for a in there_and_back(cloud, run_module, arguments)["actions"]) == ["port", "server"]
