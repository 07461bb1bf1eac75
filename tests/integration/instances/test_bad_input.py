import socket

import pytest

from tests.support import quirks


def test_every_unknown_name_is_reported_at_once(shop):
    result = shop.refused(
        "instances web-1, web-2: image: there is no image 'no-image'",
        "flavor: there is no flavor 'no-flavor'",
        "key_name: there is no key pair 'no-key'",
        "availability_zone: there is no availability zone 'no-zone'",
        "server_group: there is no server group 'no-placement'",
        "security_groups: there is no security group 'no-group'",
        "ports[0].network: there is no network 'no-net'",
        "ports[1].subnet: there is no subnet 'no-subnet'",
        "ports[2].subnet: subnet 'db-v4' is not on network 'app'",
        "ports[3].ip_address: 10.99.0.1 is outside db-v4 (10.20.0.0/22)",
        "ports[4].existing: there is no port 'no-port'",
        "ports[5].floating_ip: network 'db' is not external",
        "ports[5].qos_policy: there is no QoS policy 'no-qos'",
        "ports[6].subnet: a floating IP needs an IPv4 address",
        "volumes.type: there is no volume type 'no-type'",
        instances=["web-[1:2]"],
        image="no-image",
        flavor="no-flavor",
        key_name="no-key",
        availability_zone="no-zone",
        server_group="no-placement",
        security_groups=["no-group"],
        volumes=[{"name": "data", "size": 1, "type": "no-type"}],
        ports=[
            "no-net",
            {"subnet": "no-subnet"},
            {"network": "app", "subnet": "db-v4"},
            {"subnet": "db-v4", "ip_address": "10.99.0.1"},
            {"existing": "no-port"},
            {"network": "app", "floating_ip": "db", "qos_policy": "no-qos"},
            {"subnet": "multi-v6", "floating_ip": "public"},
        ],
    )
    assert all("no-image" in instance["error"] for instance in result["instances"])


def test_an_ambiguous_name_lists_the_ids(shop, cloud):
    twins = [cloud.create("security_group", name="twin") for _ in range(2)]
    twins += [cloud.create_network("twin", {"twin-v4": f"10.7{n}.0.0/24"}) for n in range(2)]
    twins += [cloud.create_image("twin") for _ in range(2)]
    ids = [twin["id"] for twin in twins]
    ports = ["twin", {"subnet": "twin-v4"}]
    shop.refused(*ids, "2 subnets are called", image="twin", ports=ports, security_groups=["twin"])
    by_id = {"security_groups": [ids[0]], "ports": [{"network": ids[2], "subnet": "twin-v4"}], "image": ids[4]}
    assert shop.present(check_mode=True, **by_id).ok().changed


def test_what_can_serve_only_one_is_not_given_to_two(shop, cloud):
    cloud.create_port(name="legacy")
    ports = [{"existing": "legacy"}, {"network": "app", "ip_address": "10.10.0.77"}]
    shop.refused(
        "web-1, web-2: ports[0].existing: legacy", "10.10.0.77 is given 2", instances=["web-[1:2]"], ports=ports
    )


def test_malformed_options_are_reported_together_without_a_request(shop):
    result = shop.refused(
        "instance web-1: ports: only one port can be primary",
        "security_group_rules[0].port: needs a protocol",
        "'web-1' is listed more than once",
        instances=[
            {"name": "web-1", "ports": [{"network": "app", "primary": True}, {"network": "db", "primary": True}]},
            {"name": "web-1", "security_group_rules": [{"port": 22}]},
        ],
    )
    assert result.requests == []


def test_a_missing_extension_is_named_only_when_it_is_needed(shop, cloud, proxy):
    proxy.always(quirks.hide_extensions("trunk", "qos", "dns-integration", "allowed-address-pairs"))
    ports = [{"network": "app", "qos_policy": "lab-qos"}, {"network": "db", "trunk": {}}]
    shop.refused("ports[0].qos_policy: needs the Neutron extension qos", "ports[1].trunk: needs", ports=ports)
    shop.converge()
    assert len(cloud.servers()) == 1


def test_check_mode_goes_past_unresolved_names_only_when_asked(shop):
    ports = [{"network": "later", "subnet": "later-v4", "ip_address": "10.9.0.5", "floating_ip": "later-public"}]
    options = {
        "ports": [*ports, {"subnet": "alone-v4"}, {"existing": "later-port"}],
        "security_groups": ["later-group"],
    }
    shop.refused("there is no network 'later'", check_mode=True, **options)
    shop.refused("there is no network 'later'", plan_unresolved=True, **options)
    result = shop.present(check_mode=True, plan_unresolved=True, **options).ok()
    assert result.changed and result["instance"]["primary_ip"] == "10.9.0.5"
    assert set(result["unresolved"]) == {"later", "later-v4", "later-public", "alone-v4", "later-port", "later-group"}


def test_wrong_credentials_and_an_unreachable_cloud_get_short_errors(shop, cloud):
    refused = shop.refused("auth: Keystone refused the credentials", auth={**cloud.auth, "password": "wrong-secret"})
    assert "wrong-secret" not in refused.output
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v3"
        unreachable = shop.refused(f"cannot log in at {address}", auth={**cloud.auth, "auth_url": address})
    assert len(unreachable.msg) < 300


@pytest.mark.parametrize(
    ("args", "prelude", "message"),
    [
        ({"cloud": "nowhere"}, "", "Cloud nowhere was not found"),
        ({}, "import sys; sys.modules['openstack.config'] = None", "required Python library (openstacksdk>=4.0)"),
        ({}, "import importlib.metadata as m; m.version = lambda name: '1.5.0'", "openstacksdk 1.5.0 is too old"),
    ],
)
def test_an_unusable_setup_is_named(shop, run_module, args, prelude, message):
    result = run_module("instance_with_ports", shop.args(**args), prelude=prelude)
    assert result.failed and message in result.msg and result.requests == []
