from tests.support.cloud import comparable

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
OTHER_KEY = KEY[:-4] + "AAAA"
V4 = {"name": "inner-v4", "cidr": "10.7.0.0/24"}
V6 = {"name": "inner-v6", "cidr": "2001:db8:7::/64", "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
INNER = {"name": "inner", "subnets": [V4]}
ROUTE = {"destination": "10.8.0.0/16", "nexthop": "10.7.0.9"}
EDGE = {"name": "edge", "external_network": "public", "subnets": ["inner-v4"]}
NETWORKING = {"managed_networks": [INNER], "managed_routers": [EDGE]}
WHOLE = {
    "managed_networks": [INNER | {"subnets": [V4, V6]}],
    "managed_routers": [EDGE | {"subnets": ["inner-v4", "inner-v6"], "routes": [ROUTE]}],
    "managed_key_pairs": [{"name": "deploy", "public_key": f"{KEY} someone@example.org\n"}],
    "managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}],
    "managed_ports": [{"name": "vip", "subnet": "inner-v4", "ip_address": "10.7.0.200"}],
    "ports": [{"subnet": "inner-v4"}],
    "floating_ip": "public",
    "key_name": "deploy",
    "server_group": "spread",
}
KINDS = ("network", "subnet", "router", "port", "floating_ip", "server", "keypair", "server_group")


def picture(cloud):
    """Without the ports that OVN keeps for itself."""
    found = {kind: cloud.own(kind) for kind in KINDS}
    found["port"] = [port for port in found["port"] if not port["device_id"].startswith("ovnmeta-")]
    for record in (record for records in found.values() for record in records):
        for moving in ("addresses", "status"):
            record.pop(moving, None)
    return comparable(found)


def census(cloud, start):
    """How many more there are of each kind."""
    now = picture(cloud)
    return {kind: len(now[kind]) - len(start[kind]) for kind in KINDS if len(now[kind]) != len(start[kind])}


def interfaces(cloud, router):
    ports = cloud.own("port", device_id=cloud.id("router", router))
    return sorted(port["fixed_ips"][0]["ip_address"] for port in ports)
