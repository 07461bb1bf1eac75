import uuid

MODULE = "orphan_port_cleanup"
EVERYTHING = [{"name": "*"}, {"kind": "floating_ip"}]


def mark(owner):
    return f"portkeeper/1 {owner}"


def ids(*records):
    return {record["id"] for record in records}


def reasons(items):
    return {item["id"]: item["reason"] for item in items}


def remaining(cloud):
    return ids(*cloud.ports(), *cloud.security_groups(), *cloud.floating_ips(), *cloud.trunks(), *cloud.volumes())


def address(port):
    return port["fixed_ips"][0]["ip_address"]


def group(cloud, name, description="", naming=None):
    created = cloud.create("security_group", name=name, description=description)
    if naming:
        name_in_rule(cloud, created, naming)
    return created


def name_in_rule(cloud, owner, named):
    return cloud.create(
        "security_group_rule", security_group_id=owner["id"], remote_group_id=named["id"], direction="ingress"
    )


def trunk(cloud, parent, subport, **fields):
    subports = [{"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 100}]
    return cloud.create("trunk", port_id=parent["id"], sub_ports=subports, **fields)


def stale_port(cloud, **fields):
    """A port that names a server which does not exist."""
    return cloud.admin.create_port(device_id=str(uuid.uuid4()), device_owner="compute:nova", **fields)


def volume(cloud, owner, *, keep="false", served="false", wait=True, **knobs):
    metadata = {
        "portkeeper:mark": mark(owner),
        "portkeeper:deployment": owner.partition("/")[0],
        "portkeeper:keep": keep,
        "portkeeper:served": served,
        **knobs,
    }
    return cloud.create_volume(metadata=metadata) if wait else cloud.create("volume", size=1, metadata=metadata)
