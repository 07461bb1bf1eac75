"""One instance goes through a seeded series of declarations. After each, the cloud holds that and nothing else."""

import os
import random

import pytest

SEED = int(os.environ.get("WALK_SEED", "7"))
STEPS = int(os.environ.get("WALK_STEPS", "6"))
SUBNETS = {"app-v4": "10.10.", "db-v4": "10.20.", "multi-v4a": "10.30.0.", "multi-v4b": "10.30.1."}


def random_port(rng):
    port = {
        "subnet": rng.choice(list(SUBNETS)),
        "security_groups": rng.sample(["a", "b"], rng.randint(0, 2)),
        "allowed_address_pairs": rng.sample(["192.0.2.1", "192.0.2.2"], rng.randint(0, 2)),
        "tags": rng.sample(["x", "y"], rng.randint(0, 2)),
    }
    if port["subnet"] != "db-v4" and rng.random() < 0.4:
        port["floating_ip"] = "public"
    if rng.random() < 0.3:
        port["trunk"] = {
            "subports": [{"network": "db", "segmentation_id": n} for n in rng.sample([5, 6], rng.randint(0, 2))]
        }
    return port


def random_declaration(rng):
    ports = [random_port(rng) for _ in range(rng.randint(1, 3))]
    rng.choice(ports)["primary"] = True
    rules = [{"protocol": "tcp", "port": number} for number in rng.sample([22, 80, 443], rng.randint(0, 2))]
    return {
        "managed_security_groups": ["a", "b"],
        "ports": ports,
        "security_group_rules": rules if rng.random() < 0.6 else None,
        "metadata": dict.fromkeys(rng.sample(["k", "l"], rng.randint(0, 2)), str(rng.random())),
        "tags": rng.sample(["s", "t"], rng.randint(0, 2)),
    }


def assert_cloud_matches(cloud, declared, instance):
    [server] = cloud.servers()
    assert {key: value for key, value in server["metadata"].items() if ":" not in key} == declared["metadata"]
    assert set(server["tags"]) == {"portkeeper:shop", *declared["tags"]}
    groups = {group["id"]: group for group in cloud.security_groups()}
    own = [] if declared["security_group_rules"] is None else ["web-1"]
    assert [group["name"] for group in groups.values()] == [f"shop-{name}" for name in ("a", "b", *own)]
    if own:
        rules = cloud.find("security_group", "shop-web-1")["security_group_rules"]
        assert {rule["port_range_min"] for rule in rules} - {None} == {
            r["port"] for r in declared["security_group_rules"]
        }

    ports = {port["id"]: port for port in cloud.ports()}
    trunks = {trunk["port_id"]: trunk["sub_ports"] for trunk in cloud.trunks()}
    linked = [address["port_id"] for address in cloud.floating_ips()]
    for wanted, returned in zip(declared["ports"], instance["ports"], strict=True):
        port = ports.pop(returned["id"])
        [fixed] = port["fixed_ips"]
        assert port["device_id"] == server["id"] and fixed["ip_address"].startswith(SUBNETS[wanted["subnet"]])
        assert {groups[key]["name"][5:] for key in port["security_groups"]} == {*wanted["security_groups"], *own}
        assert {pair["ip_address"] for pair in port["allowed_address_pairs"]} == set(wanted["allowed_address_pairs"])
        assert set(port["tags"]) == set(wanted["tags"])
        if wanted.get("primary"):
            assert instance["primary_ip"] == fixed["ip_address"]
        if "floating_ip" in wanted:
            linked.remove(port["id"])
        if "trunk" in wanted:
            subports = trunks.pop(port["id"])
            assert {item["segmentation_id"] for item in subports} == {
                s["segmentation_id"] for s in wanted["trunk"]["subports"]
            }
            for item in subports:
                del ports[item["port_id"]]
    assert (ports, trunks, linked) == ({}, {}, [])


@pytest.mark.thorough
def test_the_cloud_matches_each_declaration_of_a_random_series(shop, cloud):
    before, rng = cloud.snapshot(), random.Random(SEED)
    server_ids = set()
    for _ in range(STEPS):
        declared = random_declaration(rng)
        instance = shop.converge(**declared, prune=True)["instance"]
        assert_cloud_matches(cloud, declared, instance)
        server_ids.add(instance["id"])
    assert len(server_ids) == 1
    shop.tear_down()
    assert cloud.snapshot() == before
