"""Waste of every kind, beside what only looks like it."""

import json

from tests.integration.balancing.helpers import their_balancer
from tests.support import quirks

from .helpers import address, group, trunk

DAY = 86400
NAMED = ["load_balancer", "volume", "snapshot", "server", "network", "router", "dns_record"]
CSI_KEY = "cinder.csi.openstack.org/cluster"
OF_KUBERNETES = "Kubernetes external service default/web from cluster {}"


def go_to(proxy, days):
    """So many days from now, by the cloud's clock."""
    proxy.clear()
    proxy.always(quirks.skew_date(days * DAY))


def names(items):
    return sorted(item["name"] for item in items)


def by_name(items):
    return {item["name"]: item["reason"] for item in items}


def tag(cloud, path, record, *tags):
    for one in tags:
        cloud.request("PUT", "neutron", f"/{path}/{record['id']}/tags/{one}")


def notices(cloud, kind, record):
    """Wherever the kind carries them."""
    now = cloud.get(kind, record["id"]) if kind != "record_set" else cloud.own(kind, id=record["id"])[0]
    texts = [*now.get("tags", ()), *now.get("metadata", ()), *(now.get("description") or "").split()]
    return [text for text in texts if "portkeeper:due" in text]


def stopped(cloud, name, *ports, **fields):
    server = cloud.boot(name, ports, **fields)
    cloud.act(server, "os-stop")
    return cloud.wait_for("server", server, "SHUTOFF")


def snapshot(cloud, name, volume, **fields):
    made = cloud.create("volume_snapshot", name=name, volume_id=volume["id"], **fields)
    return cloud.wait_for("volume_snapshot", made, "available")


def attach(cloud, server, volume, **fields):
    body = {"volumeAttachment": {"volumeId": volume["id"], **fields}}
    cloud.request("POST", "nova", f"/servers/{server['id']}/os-volume_attachments", body)
    return cloud.wait_for("volume", volume, "in-use")


def boot_disk(cloud, name):
    """The arguments for a server that takes its boot volume with it."""
    disk = cloud.create_volume(name, imageRef=cloud.id("image", "lab-image"))
    ends = {"source_type": "volume", "destination_type": "volume", "delete_on_termination": True}
    return {"imageRef": "", "block_device_mapping_v2": [{"boot_index": 0, "uuid": disk["id"], **ends}]}


def image_of(cloud, name, its_snapshot):
    """As Nova describes the image of a server that boots from a volume."""
    disks = [{"source_type": "snapshot", "snapshot_id": its_snapshot["id"], "boot_index": 0}]
    return cloud.create_image(name, block_device_mapping=json.dumps(disks))


def routed(cloud, name, cidr):
    network = cloud.create_network(name, {name: cidr})
    router = cloud.create("router", name=name, external_gateway_info={"network_id": cloud.id("network", "public")})
    cloud.join_router(router["id"], subnet_id=cloud.id("subnet", name))
    return network, router


def balancer(cloud, name, *addresses, subnet="app-v4", **fields):
    members = [{"address": one, "protocol_port": 80} for one in addresses]
    return their_balancer(cloud, members, name, subnet=subnet, **fields)


def dangling(cloud, zone, label="old", **fields):
    return cloud.create_record_set(zone, label, cloud.spare_address, **fields)


def restorable(cloud):
    """Ports, groups and a trunk with all that they can have."""
    peers = group(cloud, "waste-peers", "the others")
    web = group(cloud, "waste-web", "front", naming=peers)
    rule = {
        "direction": "ingress",
        "protocol": "tcp",
        "port_range_min": 80,
        "port_range_max": 81,
        "description": "http",
    }
    cloud.create("security_group_rule", security_group_id=web["id"], remote_ip_prefix="192.0.2.0/24", **rule)
    cloud.create("security_group_rule", security_group_id=peers["id"], remote_group_id=web["id"], direction="ingress")
    cloud.delete("security_group_rule", next(r["id"] for r in web["security_group_rules"] if r["ethertype"] == "IPv6"))
    parent = cloud.create_port(
        name="waste-parent",
        description="{{ 6 * 7 }} ü",
        security_groups=[web["id"]],
        allowed_address_pairs=[{"ip_address": "192.0.2.9"}],
        extra_dhcp_opts=[{"opt_name": "mtu", "opt_value": "1400", "ip_version": 4}],
        dns_name="parent",
    )
    child = cloud.create_port(name="waste-child", port_security_enabled=False, admin_state_up=False)
    made = trunk(cloud, parent, child, name="waste-trunk", description="vlans")
    for path, record in (("ports", parent), ("security-groups", web), ("trunks", made)):
        tag(cloud, path, record, "team-a")
    return parent


def but_for_ids(cloud):
    """The ports, groups, trunks, floating IPs and records, with names in place of their IDs."""
    kinds = ("port", "security_group", "trunk", "floating_ip", "record_set")
    records = [one for kind in kinds for one in cloud.own(kind) if one.get("name") or kind == "floating_ip"]
    moving = ("created_at", "updated_at", "revision_number", "status", "action", "version", "links", "port_details")

    def plain(value):
        if isinstance(value, dict):
            left_out = (*moving, "standard_attr_id", *["id"] * ("direction" in value))
            return {key: plain(item) for key, item in value.items() if key not in left_out}
        if isinstance(value, list):
            return sorted((plain(item) for item in value if "portkeeper:due" not in str(item)[:14]), key=str)
        return labels.get(value, value)

    labels = {one["id"]: one.get("name") or one["floating_ip_address"] for one in records}
    return {labels[one["id"]]: json.loads(json.dumps(plain(one), sort_keys=True)) for one in records}


def fill(cloud, subnet):
    """Return the names of the waste. All else in the project only looks like some."""
    restorable(cloud)
    live = cloud.create_port(name="live")
    running, zone = cloud.boot("prod-node-1", [live]), cloud.create_zone()
    cloud.boot("waste-failed", flavor="unschedulable")
    stopped(cloud, "waste-stopped", **boot_disk(cloud, "root"))
    stopped(cloud, "asleep", tags=["keep"])
    snapshot(cloud, "waste-snapshot", cloud.create_volume("waste-volume"))
    snapshot(cloud, "backup", attach(cloud, running, cloud.create_volume("attached")), force=True)
    cloud.create_volume("claim", metadata={CSI_KEY: "prod"})
    cloud.create_volume("waste-claim", metadata={CSI_KEY: "gone"})
    image_of(cloud, "golden", snapshot(cloud, "golden", cloud.create_volume("golden-source")))
    balancer(cloud, "waste-broken", subnet=subnet, tags=["lab:create_fail"])
    balancer(cloud, "serving", address(live), subnet=subnet)
    routed(cloud, "waste-net", "10.61.0.0/24")
    dangling(cloud, zone, "waste-name", description="the old shop", ttl=60)
    cloud.create_record_set(zone, "shop", cloud.create_floating_ip()["floating_ip_address"])
    cloud.create_record_set(zone, "office", "192.0.2.80")
    plain = "peers web parent child trunk failed stopped snapshot volume claim broken net net net"
    return sorted([*(f"waste-{name}" for name in plain.split()), f"waste-name.{zone['name'][:-1]}", ""])
