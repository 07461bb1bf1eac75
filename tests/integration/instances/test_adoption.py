import pytest


def test_an_unmarked_server_is_untouched_until_it_is_adopted(shop, cloud):
    app, db, spare = (cloud.create_port(network, name=f"old-{network}") for network in ("app", "db", "multi"))
    address = cloud.create_floating_ip(app)
    server = cloud.boot("web-1", [db, app, spare], metadata={"theirs": "1"}, imageRef=cloud.create_image("old")["id"])
    before = cloud.snapshot()
    ports = [{"network": "app", "floating_ip": "public"}, {"existing": "old-db"}]

    shop.refused(server["id"], "adopt: true", ports=ports)
    left = shop.absent(adopt=True).ok()
    assert not left.changed and "adopt: true" in left.warnings[0]
    shop.refused("adoption changes no address", adopt=True, ports=[{"network": "app", "ip_address": "10.10.0.3"}])
    assert cloud.snapshot() == before

    result = shop.converge(adopt=True, ports=ports, image="old", on_drift="fail")
    cloud.delete("image", cloud.id("image", "old"))
    assert not shop.present(ports=ports, image="old", on_drift="fail").ok().changed
    instance = result["instance"]
    assert (instance["id"], instance["access_ip"]) == (server["id"], address["floating_ip_address"])
    assert instance["primary_ip"] == app["fixed_ips"][0]["ip_address"] and instance["metadata"] == {"theirs": "1"}
    adopted = {item["id"] for item in result["actions"] if item["action"] == "adopt"}
    assert adopted == {server["id"], app["id"], address["id"]}
    assert not any(write.matches("POST /servers/*/action") or "os-interface" in write.path for write in result.writes)

    shop.tear_down()
    assert [port["name"] for port in cloud.ports()] == ["old-db", "old-multi"]
    assert [(kept["id"], kept["port_id"]) for kept in cloud.floating_ips()] == [(address["id"], None)]


@pytest.mark.thorough
def test_what_nova_would_delete_with_the_server_stays_when_declared_existing(shop, cloud):
    volume = cloud.create_volume("data")
    device = {
        "uuid": volume["id"],
        "source_type": "volume",
        "destination_type": "volume",
        "delete_on_termination": True,
    }
    root = {
        "uuid": cloud.id("image", "lab-image"),
        "source_type": "image",
        "destination_type": "local",
        "boot_index": 0,
    }
    cloud.boot("web-1", block_device_mapping_v2=[root, device])
    [port] = cloud.ports()
    options = {"adopt": True, "image": None, "flavor": None, "ports": [{"existing": port["id"]}]}
    shop.refused("declare it as existing", volumes=[{"name": "data", "size": 1}], **options)
    result = shop.converge(volumes=[{"existing": "data"}], **options)
    assert not result.warnings
    shop.refused("would delete on detaching", **{**options, "ports": ["db"]})
    shop.present(**{**options, "ports": ["db"]}, on_drift="warn").ok()
    assert cloud.get("port", port["id"])["device_id"]
    assert result["instance"]["ports"][0]["network"] == "app" and cloud.get("port", port["id"])["description"] == ""
    shop.present(**options, prune=True).ok()
    assert not shop.tear_down().warnings
    assert [left["id"] for left in cloud.ports()] == [port["id"]] and cloud.wait_for("volume", volume, "available")


@pytest.mark.thorough
def test_adoption_needs_exactly_one_unmarked_server(shop, cloud):
    shop.refused("flavor: is required, since there is no server to adopt", adopt=True, flavor=None)
    twins = [cloud.boot("web-1", wait=False)["id"] for _ in range(2)]
    shop.refused(*twins, adopt=True)
