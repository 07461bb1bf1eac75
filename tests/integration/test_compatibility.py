"""What an earlier release made is recognised, whole, by today's code, and so are the plans that it saved."""

import json

import pytest

from tests.compatibility.releases import COLLECTION, FIRST, SECOND
from tests.docs.sources import documented
from tests.integration.infrastructure.helpers import KEY, ROUTE, picture
from tests.integration.mistakes.helpers import attach_volume
from tests.integration.playbooks.helpers import names
from tests.integration.playbooks.helpers import shop as variables
from tests.integration.shop import MODULE, Shop, actions

RULE = {"protocol": "tcp", "port": 22, "remote_ip_prefix": "192.0.2.0/24", "description": "SSH"}
RANGE = {"protocol": "udp", "port_range_min": 1, "port_range_max": 9, "direction": "egress", "ethertype": "IPv6"}
VLAN = {"network": "db", "segmentation_id": 7}
# They steer one run, and nothing of them is stored.
OF_ONE_RUN = {
    *("prune_except", "batch", "limit", "max_deletions", "unprotect", "approved_plan", "declared_instances"),
    "batch_size",
}
RESULTS = ("instances", "security_groups", "managed_ports", "managed_networks", "managed_routers", "managed_key_pairs")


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


def whole():
    """One of each kind, with the guards that are stored. The simulation has all of it."""
    inner = {"name": "inner", "subnets": [{"name": "inner-v4", "cidr": "10.7.0.0/24"}]}
    return {
        "managed_networks": [inner],
        "managed_routers": [{"name": "edge", "external_network": "public", "subnets": ["inner-v4"], "routes": [ROUTE]}],
        "managed_key_pairs": [{"name": "deploy", "public_key": KEY}],
        "managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}],
        "managed_security_groups": [{"name": "web", "rules": [RULE]}],
        "managed_ports": [{"name": "vip", "subnet": "inner-v4", "floating_ip": "public"}],
        "instances": [
            {
                "name": "db-1",
                "ports": [{"subnet": "inner-v4", "allowed_address_pairs": [{"port": "vip"}]}],
                "floating_ip": "public",
                "key_name": "deploy",
                "server_group": "spread",
                "security_groups": ["web"],
                "security_group_rules": [RANGE],
                "user_data": {"packages": ["postgresql"]},
                "metadata": {"tier": "db"},
                "boot_volume": {"size": 1},
                "volumes": [{"name": "data", "size": 1}],
                "protect": True,
            },
            {"name": "web-1", "ports": [{"network": "app", "trunk": {"subports": [VLAN]}}]},
        ],
    }


def with_every_option(cloud):
    """Each option that the second release added and that leaves a trace in the cloud. `old` is to exist."""
    theirs = cloud.create_network("theirs", {"theirs-v4": "10.6.0.0/24"})
    port, volume = cloud.create_port(name="nic"), cloud.create_volume("disk")
    server = cloud.boot("theirs", [port])
    attach_volume(cloud, server, volume)
    router = cloud.create("router", name="spare")
    group = cloud.create("security_group", name="theirs")
    options = whole()
    [inner], [edge], [db, web] = options["managed_networks"], options["managed_routers"], options["instances"]
    named = {"cloud_name": "inside", "tags": ["managed"]}
    inner.update(named, mtu=1400, port_security_enabled=True, dns_domain="shop.example.org.")
    inner["subnets"][0].update(named, gateway_ip="10.7.0.254", enable_dhcp=True, dns_nameservers=["192.0.2.53"])
    inner["subnets"][0].update(host_routes=[ROUTE], allocation_pools=[{"start": "10.7.0.100", "end": "10.7.0.200"}])
    inner["subnets"] += [
        {"name": "inner-v6", "cidr": "2001:db8:7::/64", "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"},
    ]
    pooled = {"name": "pooled-v4", "subnet_pool": "ranges", "prefix_length": 26, "router": "edge"}
    options["managed_networks"].append({"name": "pooled", "subnets": [pooled]})
    edge.update(named)
    adopted_subnet = {"name": "theirs-v4", "id": cloud.id("subnet", "theirs-v4"), "cidr": "10.6.0.0/24"}
    options["managed_networks"].append({"name": "theirs", "id": theirs["id"], "subnets": [adopted_subnet]})
    options["managed_routers"].append({"name": "spare", "id": router["id"]})
    options["managed_server_groups"].append({"name": "apart", "policy": "anti-affinity", "max_server_per_host": 2})
    options["managed_security_groups"] += [
        {"name": "plain", "cloud_name": "stateless", "stateful": False, "ignore_changes": ["rules"]},
        {"name": "theirs", "id": group["id"]},
    ]
    db["volumes"][0].update(cloud_name="pg", description="The tables")
    db.update(expires_in="1d", track_image=True, ignore_changes=["tags"])
    web.update(user_data_template={"fqdn": "%{name}.example.org"}, availability_zones=["nova"], power_state="stopped")
    web["ports"][0].update(floating_ip={"network": "public", "subnet": cloud.admin.id("subnet", "public-v4")})
    web["ports"][0].update(dns_domain="web.example.org.", admin_state_up=True, ignore_changes=["tags"])
    web["ports"][0].update(extra_dhcp_opts=[{"opt_name": "mtu", "opt_value": "1400", "ip_version": 4}])
    web["ports"][0]["trunk"]["cloud_name"] = "lines"
    volumes = [{"name": "data", "id": volume["id"], "size": 1, "keep": False}]
    options["instances"] += [
        {"name": "adopted", "id": server["id"], "volumes": volumes},
        {"name": "new", "moved_from": {"deployment": "shop", "name": "old"}},
    ]
    return options | {"adopt": "all"}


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


@pytest.fixture
def second_shop(modules_of):
    return Shop(modules_of(SECOND))


def assert_is_rerun_and_torn_down(cloud, shop, run_module, made, options, before):
    # Each run that gives a lease renews it.
    unleased = [entry | {"expires_in": None} for entry in options["instances"]]
    rerun = shop.present(**options | {"instances": unleased}).ok()
    assert (rerun.changed, rerun.writes, rerun.warnings) == (False, [], [])
    for key in RESULTS:
        assert_holds(rerun[key], made[key])
    assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().writes
    assert not shop.absent(expired=True).ok().writes

    refused = shop.absent(prune=True)
    assert refused.failed and not refused.writes and "db-1" in refused.msg and "protect" in refused.msg
    assert not shop.absent(prune=True, unprotect=["db-1"]).ok().warnings
    assert picture(cloud) == before and not (cloud.volumes() or cloud.trunks() or cloud.security_groups())


def test_a_deployment_of_the_second_release_is_rerun_and_torn_down(cloud, shop, second_shop, run_module):
    before, options = picture(cloud), whole()
    cloud.boot("adopted", [cloud.create_port(name="old")])
    options["instances"] += [{"name": "adopted", "adopt": True, "expires_in": "1d"}]
    assert_is_rerun_and_torn_down(cloud, shop, run_module, second_shop.present(**options).ok(), options, before)


@pytest.fixture
def subnet_pool(cloud, shop):
    fields = {"name": "ranges", "prefixes": ["10.128.0.0/16"]}
    pool = cloud.request("POST", "neutron", "/subnetpools", {"subnetpool": fields})["subnetpool"]
    yield
    shop.absent(prune=True, unprotect=["db-1"])
    cloud.request("DELETE", "neutron", f"/subnetpools/{pool['id']}")


@pytest.mark.thorough
@pytest.mark.usefixtures("subnet_pool")
@pytest.mark.lab_only("it needs a subnet pool, and the rarer fields of networks and ports")
def test_so_is_one_with_every_option_that_it_added(cloud, shop, second_shop, run_module, collections_of):
    before, options = picture(cloud), with_every_option(cloud)
    first, second = (
        set(offered(documented("module", collections_of(commit) / COLLECTION)[MODULE].documentation["options"]))
        for commit in (FIRST, SECOND)
    )
    assert second - first - set(used(options)) == OF_ONE_RUN
    second_shop.present(name="old").ok()
    assert_is_rerun_and_torn_down(cloud, shop, run_module, second_shop.present(**options).ok(), options, before)


def test_a_small_deployment_of_the_first_release_is_rerun_and_torn_down(cloud, shop, released_shop):
    """What the simulation can do of the whole one."""
    before = cloud.snapshot()
    options = {
        "ports": [{"network": "app", "floating_ip": {"network": "public"}, "trunk": {"subports": [VLAN]}}],
        "managed_security_groups": [{"name": "web", "rules": [RULE]}],
        "managed_ports": [{"name": "vip", "network": "app", "floating_ip": {"network": "public"}}],
        "security_groups": ["web"],
        "security_group_rules": [RANGE],
        "user_data": {"packages": ["nginx"]},
        "volumes": [{"name": "data", "size": 1}],
    }
    released_shop.present(**options).ok()
    rerun = shop.present(**options).ok()
    assert (rerun.changed, rerun.writes, rerun.warnings) == (False, [], [])
    assert not shop.absent(prune=True).ok().warnings
    assert cloud.snapshot() == before


def test_the_plans_of_the_second_release_are_carried_out(cloud, shop, second_shop):
    def carry_out(state, **options):
        saved = getattr(second_shop, state)(check_mode=True, **options).ok()
        done = getattr(shop, state)(approved_plan=json.dumps(saved["plan"]), **options).ok()
        assert actions(done) == actions(saved) != []

    before, options = picture(cloud), whole()
    carry_out("present", **options)
    assert names(cloud.servers(status="ACTIVE")) == ["db-1", "web-1"]

    db = options["instances"][0] | {"metadata": {"tier": "data"}, "security_group_rules": [RULE]}
    carry_out("present", **options | {"instances": [db, "web-2"], "prune": True})
    assert names(cloud.servers()) == ["db-1", "web-2"] and cloud.find("server", "db-1")["metadata"]["tier"] == "data"

    carry_out("absent", prune=True, unprotect=["db-1"])
    assert picture(cloud) == before and not cloud.volumes()


def test_so_is_the_file_that_its_playbook_saved(cloud, second_shop, playbooks_of, run_playbook, tmp_path):
    second_shop.present(name="old").ok()
    file, declared = str(tmp_path / "plan.json"), variables(instances=["web-1"], prune=True)
    playbooks_of(SECOND)("provision", declared | {"portkeeper_plan_file": file}, "--check").ok()
    run_playbook("provision", declared | {"portkeeper_approved_plan": file}).ok()
    assert names(cloud.servers()) == ["web-1"]


@pytest.mark.parametrize("options", [{"instances": ["web-1"]}, whole()], ids=["small", "whole"])
def test_an_unchanged_rerun_sends_at_most_two_more_requests_than_the_second_release(shop, second_shop, options):
    second_shop.present(**options).ok()
    for prune in (False, True):
        then, now = (one.present(prune=prune, **options).ok() for one in (second_shop, shop))
        assert not then.writes and not now.writes
        assert len(now.requests) <= len(then.requests) + 2
