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
