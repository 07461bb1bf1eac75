"""A limited run changes only what its instances use."""

from tests.integration.infrastructure.helpers import KEY, picture


def declared(turn):
    """Everything that is shared differs from turn to turn."""

    def network(name, number):
        return {"name": name, "mtu": 1300 + turn, "subnets": [{"name": f"{name}-v4", "cidr": f"10.{number}.0.0/24"}]}

    def group(name, **remote):
        return {"name": name, "rules": [{"protocol": "tcp", "port": 1000 + turn, **remote}]}

    def vip(name, network):
        return {"name": name, "network": network, "tags": [f"turn-{turn}"]}

    def instance(name, network):
        port = {"network": network, "allowed_address_pairs": [{"port": f"{name}-vip"}]}
        return {"name": f"{name}1", "security_groups": [name], "ports": [port]}

    return {
        "managed_networks": [network("front", 7), network("back", 8), network("spare", 9)],
        "managed_routers": [{"name": "edge", "subnets": ["front-v4", "back-v4"], "tags": [f"turn-{turn}"]}],
        "managed_security_groups": [group("web"), group("db", remote_group="web"), group("unused")],
        "managed_ports": [vip("web-vip", "front"), vip("db-vip", "back")],
        "managed_key_pairs": [{"name": "web", "public_key": KEY}],
        "instances": [instance("web", "front") | {"key_name": "web"}, instance("db", "back")],
    }


def touched(result):
    return {action["name"] for action in result["actions"] if action["instance"] is None}


def test_it_makes_what_is_needed_and_edits_only_what_is_used(cloud, shop):
    made = touched(shop.converge(**declared(0), limit="db1"))
    assert {"shop-db", "shop-web", "shop-front", "shop-edge", "db-vip"} <= made
    assert not made & {"shop-unused", "shop-spare", "web-vip"} and not cloud.own("keypair")
    shop.converge(**declared(0))

    result = shop.converge(**declared(1), limit="db1", prune=True)
    assert touched(result) == {"shop-db", "shop-back", "shop-edge", "db-vip"} and not result["instances"][0]["changed"]
    assert result["shared"]["managed_ports"].keys() == {"web-vip", "db-vip"}
    assert result["shared"]["managed_networks"]["spare"]["subnets"][0]["cidr"] == "10.9.0.0/24"
    before = picture(cloud)
    assert not shop.present(**declared(1), limit="db1").ok().writes and picture(cloud) == before
    assert touched(shop.converge(**declared(1), limit="*1")) == {
        "shop-web",
        "shop-unused",
        "shop-front",
        "shop-spare",
        "web-vip",
    }
