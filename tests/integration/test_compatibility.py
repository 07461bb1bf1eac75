"""What release 1.0.0 made is recognised, whole, by today's code."""

import pytest

from tests.compatibility.releases import COLLECTION, FIRST
from tests.docs.sources import documented

RULE = {"protocol": "tcp", "port": 22, "remote_ip_prefix": "192.0.2.0/24", "description": "SSH"}
RANGE = {"protocol": "udp", "port_range_min": 1, "port_range_max": 9, "direction": "egress", "ethertype": "IPv6"}


def declaration(cloud, lent_address):
    front = {
        "name": "front",
        "network": "multi",
        "fixed_ips": [{"subnet": "multi-v4a", "ip_address": "10.30.0.40"}, {"subnet": "multi-v6"}],
        "primary": True,
        "device_tag": "front",
        "floating_ip": {"network": "public"},
        "security_groups": ["web", "default"],
        "allowed_address_pairs": [{"port": "vip"}, {"ip_address": "10.30.0.99", "mac_address": "00:00:5e:00:01:99"}],
        "mac_address": "fa:16:3e:00:00:40",
        "vnic_type": "normal",
        "binding_profile": {"note": "kept"},
        "dns_name": "front",
        "qos_policy": "lab-qos",
        "tags": ["edge"],
    }
    trunked = {
        "subnet": "db-v4",
        "ip_address": "10.20.0.40",
        "port_security_enabled": False,
        "trunk": {"subports": [{"network": "app", "segmentation_id": 7, "name": "vlan"}]},
    }
    web = {
        "name": "web-1",
        "ports": [trunked, front, {"existing": "lent", "floating_ip": {"address": lent_address}}],
        "security_groups": ["web"],
        "security_group_rules": [RULE, RANGE, {"remote_group": "web"}],
        "key_name": cloud.admin.create_keypair("deploy")["name"],
        "user_data": {"packages": ["nginx"]},
        "config_drive": True,
        "availability_zone": "nova",
        "server_group": cloud.create("server_group", name="apart", policy="soft-anti-affinity")["name"],
        "scheduler_hints": {"note": "kept"},
        "description": "The shop",
        "metadata": {"tier": "web"},
        "tags": ["shop"],
        "groups": ["web"],
        "boot_volume": {"size": 1},
        "volumes": [
            {"name": "data", "size": 1, "type": "ssd", "availability_zone": "nova", "keep": False},
            {"existing": "lent"},
        ],
    }
    return {
        "deployment": "shop",
        "state": "present",
        "image": "lab-image",
        "defaults": {"flavor": "small"},
        "instances": [
            web,
            {"name": "adopted", "adopt": True, "ports": ["app"]},
            {"name": "gate", "ports": [{"existing": "fixed", "floating_ip": {"network": "public"}}]},
        ],
        "managed_security_groups": [{"name": "web", "rules": [RULE], "default_rules": False, "tags": ["managed"]}],
        "managed_ports": [
            {"name": "vip", "subnet": "multi-v4a", "floating_ip": {"network": "public"}, "tags": ["managed"]},
            {"name": "fixed", "network": "app"},
        ],
        "prune": True,
        "expired": False,
        "on_failure": "rollback_all",
        "rollback_timeout": "4m",
        "on_drift": "fail",
        "plan_unresolved": True,
        "expires_in": "1d",
    }


def used(value, path=""):
    for entry in value if isinstance(value, list) else [value]:
        for key, item in entry.items() if isinstance(entry, dict) else ():
            yield path + key
            yield from used(item, "" if key in {"instances", "defaults"} else f"{path}{key}.")


def offered(options, path=""):
    for key, option in options.items():
        yield path + key
        yield from offered(option.get("suboptions", {}), f"{path}{key}.")


def assert_holds(now, then):
    """Today's result may have more keys, at any depth."""
    if isinstance(then, dict):
        for key in then.keys() - {"changed"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


@pytest.fixture
def service(cloud):
    """The admin, with the role that Neutron wants for a binding profile."""
    admin = cloud.admin
    [role] = admin.list("role", name="service")
    grant = f"/projects/{cloud.project_id}/users/{admin.user_id}/roles/{role['id']}"
    admin.request("PUT", "keystone", grant)
    yield admin
    admin.request("DELETE", "keystone", grant)


@pytest.mark.lab_only("it needs a role in Keystone, and device tags")
def test_a_deployment_of_the_first_release_is_rerun_and_torn_down(
    cloud, service, shop, released_shop, collections_of, run_module
):
    cloud.create_port(name="lent")
    cloud.create_volume("lent")
    options = declaration(cloud, cloud.create_floating_ip()["floating_ip_address"])
    before = cloud.snapshot()
    cloud.boot("adopted", [cloud.create_port(name="old")])
    module = documented("module", collections_of(FIRST) / COLLECTION)["instance_with_ports"]
    assert set(offered(module.documentation["options"])) <= set(used(options))

    made = released_shop.present(cloud=service, **options).ok()
    # Each run that gives a lease renews it.
    rerun = shop.present(cloud=service, **options | {"expires_in": None}).ok()
    assert (rerun.changed, rerun.writes, rerun.warnings) == (False, [], [])
    for key in ("instances", "managed_ports", "security_groups"):
        assert_holds(rerun[key], made[key])
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().writes
    assert run_module("deployment_info").ok()["leftovers"] == []

    assert not shop.tear_down(prune=True).warnings
    left = cloud.snapshot()
    assert {kind: records.keys() for kind, records in left.items()} == {k: r.keys() for k, r in before.items()}
    assert left["floating_ips"] == before["floating_ips"] and [port["device_id"] for port in cloud.ports()] == [""]
