import struct
from contextlib import contextmanager

REPLACING = {"config_drive": True, "on_drift": "replace"}
WHOLE = {
    "floating_ip": "public",
    "user_data": "#!/bin/sh\necho canary-in-the-user-data\n",
    "volumes": [{"name": "data", "size": 1}],
    "security_group_rules": [{"protocol": "tcp", "port": 22}],
    "ports": [
        "multi",
        {"network": "multi", "primary": True, "dns_name": "www"},
        {"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": 7}]}},
    ],
}


def surroundings(cloud):
    """All that has to outlast a change to a server."""
    # A shelved server's volumes are reserved. Any other server's have to be in use.
    alike = {"reserved": "in-use"} if any(s["status"].startswith("SHELVED") for s in cloud.servers()) else {}
    data = [volume for volume in cloud.volumes() if not volume["name"].endswith("-boot")]
    return {
        "ports": sorted(
            (p["id"], p["mac_address"], sorted(map(str, p["fixed_ips"])), bool(p["device_id"])) for p in cloud.ports()
        ),
        "addresses": sorted((a["floating_ip_address"], a["port_id"]) for a in cloud.floating_ips()),
        "trunks": sorted((trunk["id"], len(trunk["sub_ports"])) for trunk in cloud.trunks()),
        "data": sorted((v["id"], alike.get(v["status"], v["status"])) for v in data),
        "groups": sorted(group["id"] for group in cloud.security_groups()),
    }


def the_server(cloud):
    [server] = cloud.servers()
    return server


def flavor_of(server):
    return server["flavor"]["original_name"]


def sent(result, action):
    return [write for write in result.sent("POST /servers/*/action") if action in write.body]


def actions_on(cloud, server, name):
    listed = cloud.request("GET", "nova", f"/servers/{server['id']}/os-instance-actions")["instanceActions"]
    return [entry for entry in listed if entry["action"] == name]


@contextmanager
def private_flavor(cloud, name, extra_specs=None, disk=1):
    """Yield its name. All projects share one space of names."""
    admin, private = cloud.admin, {"os-flavor-access:is_public": False}
    name = f"{name}-{cloud.project}"
    for left in (flavor for flavor in admin.list("flavor") if flavor["name"] == name):  # by a test that was killed
        admin.delete("flavor", left["id"])
    flavor = admin.create("flavor", name=name, ram=512, vcpus=1, disk=disk, **private)
    path = f"/flavors/{flavor['id']}"
    try:
        admin.request("POST", "nova", f"{path}/action", {"addTenantAccess": {"tenant": cloud.project_id}})
        admin.request("POST", "nova", f"{path}/os-extra_specs", {"extra_specs": extra_specs or {}})
        yield flavor["name"]
    finally:
        admin.delete("flavor", flavor["id"])


def sparse_image(cloud, name):
    """A qcow2 file of 1 MiB, whose header says that it unpacks to 2 GiB."""
    image = cloud.create("image", name=name, disk_format="qcow2", container_format="bare")
    header = struct.pack(">4sIQIIQ", b"QFI\xfb", 3, 0, 0, 16, 2 * 2**30)
    cloud.request("PUT", "glance", f"/images/{image['id']}/file", header.ljust(2**20, b"\0"))
    return image


def limit_members(cloud, limit):
    quota = {"quota_set": {"server_group_members": limit}}
    cloud.admin.request("PUT", "nova", f"/os-quota-sets/{cloud.project_id}", quota)
