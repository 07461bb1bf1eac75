from tests.integration.importing.helpers import (
    ODD,
    RELEASE,
    disk,
    group_with,
    imported,
    marks,
    one_of_each,
    tcp,
    there_and_back,
)
from tests.integration.shop import MODULE
from tests.support import quirks


def test_every_kind_is_adopted_and_released(cloud, run_module):
    one_of_each(cloud)
    arguments = imported(run_module)
    adopted = there_and_back(cloud, run_module, arguments)
    kinds = ["floating_ip", "port", "port", "security_group", "server", "trunk", "volume", "volume"]
    assert sorted(action["kind"] for action in adopted["actions"]) == kinds
    assert [group["name"] for group in adopted["security_groups"]] == ["front"]
    [web] = arguments["instances"]
    assert (web["image"], web["flavor"], web["floating_ip"]) == (
        "lab-image",
        "small",
        {"network": "public", "keep": True},
    )
    assert web["boot_volume"]["cloud_name"] == "system" and web["boot_volume"]["keep"]
    assert [(volume["name"], volume["keep"]) for volume in web["volumes"]] == [("data", True)]


def test_what_is_common_is_a_default_and_what_others_use_is_borrowed(cloud, run_module):
    rules = [tcp(port, remote_ip_prefix=prefix) for port in (80, 443) for prefix in ("10.1.0.0/16", "10.2.0.0/16")]
    web, ssh, known = (group_with(cloud, name, *rules) for name in ("web", "ssh", "known"))
    group_with(cloud, "database", tcp(5432, remote_group_id=known["id"]))
    for number in (1, 2, 3):
        port = cloud.create_port(security_groups=[web["id"], ssh["id"], known["id"]])
        metadata = {"team": "shop", "n": str(number)}
        cloud.boot(f"web-{number}", [port], flavor="medium" if number == 3 else "small", metadata=metadata)
    cloud.boot("other", [cloud.create_port(security_groups=[ssh["id"]])])

    arguments = imported(run_module, servers="web-*")

    assert arguments["defaults"] == {
        "adopt": "all",
        "image": "lab-image",
        "flavor": "small",
        "metadata": {"team": "shop"},
        "ports": ["app"],
        "security_groups": ["known", "ssh", "web"],
    }
    assert arguments["instances"][2] == {"name": "web-3", "flavor": "medium", "metadata": {"n": "3"}}
    rule = {"protocol": "tcp", "port": [80, 443], "remote_ip_prefix": ["10.1.0.0/16", "10.2.0.0/16"]}
    assert arguments["managed_security_groups"] == [{"name": "web", "cloud_name": "web", "rules": [rule]}]
    there_and_back(cloud, run_module, arguments)


def test_what_has_no_usable_name_goes_by_its_id(cloud, run_module):
    first, second = (group_with(cloud, "same", tcp(port)) for port in (1, 2))
    for rule in cloud.get("security_group", second["id"])["security_group_rules"]:
        cloud.delete("security_group_rule", rule["id"])
    for name, group in (("twin", first), ("twin", second), ("a, b [1:2]", first), (ODD, first)):
        ports = [cloud.create_port(name="nic", security_groups=[group["id"]]) for _ in range(2)]
        cloud.boot(name, ports, metadata={"note": ODD, "flag": "no"})
    image = {
        "uuid": cloud.id("image", "lab-image"),
        "source_type": "image",
        "destination_type": "local",
        "boot_index": 0,
    }
    cloud.boot("disks", block_device_mapping_v2=[image, *(disk(cloud.create_volume("")) for _ in range(2))])

    arguments = imported(run_module)

    assert [entry["name"] for entry in arguments["instances"]] == ["a- b -1:2-", ODD, "disks", "twin", "twin-2"]
    assert {group["id"] for group in arguments["managed_security_groups"]} == {first["id"], second["id"]}
    there_and_back(cloud, run_module, arguments)


def test_a_server_whose_image_and_key_are_gone_is_adopted_without_drift(cloud, run_module):
    image, key = cloud.create_image("old"), cloud.create_keypair("left")
    cloud.create_port(name="someone else's")
    cloud.boot("web-1", imageRef=image["id"], key_name=key["name"], metadata={"motd": "one\ntwo\n"})
    cloud.delete("image", image["id"])
    cloud.delete("keypair", key["name"])
    cloud.create_image("old")

    arguments = imported(run_module)

    [web] = arguments["instances"]
    assert (web["image"], web["key_name"], web["metadata"]) == (image["id"], "left", {"motd": "one\ntwo\n"})
    there_and_back(cloud, run_module, arguments)


def test_requests_grow_only_with_pages(cloud, run_module, proxy):
    counts = []
    for names in (["a"], ["b", "c", "d"]):
        for name in names:
            cloud.create_floating_ip(port := cloud.create_port(security_groups=[group_with(cloud, name)["id"]]))
            cloud.boot(name, [port])
        counts.append(len(run_module("declaration_info", {"deployment": "shop"}).ok().requests))
    assert counts[0] == counts[1]
    whole = imported(run_module)
    proxy.always(quirks.small_pages(2))
    assert imported(run_module) == whole


def test_an_import_says_what_it_leaves_out(cloud, shop, run_module):
    shop.present().ok()
    assert "there is none to import" in run_module("declaration_info", {"deployment": "shop"}).msg
    cloud.act(cloud.boot("frozen"), "lock")
    cloud.boot("free")
    typo = run_module("declaration_info", {"deployment": "shop", "servers": ["fre"]})
    assert typo.failed and "did you mean free?" in typo.msg
    result = run_module("declaration_info", {"deployment": "shop", "servers": "*"}).ok()
    assert result["instances"] == ["free"]
    assert "while it is locked" in result["text"] and "managed already" in result["text"]


def test_adoption_refuses_what_is_not_as_declared(cloud, shop):
    group = group_with(cloud, "front", tcp(443))
    cloud.boot("web-1", [cloud.create_port(security_groups=[group["id"]])])
    front = {"name": "front", "cloud_name": "front"}
    shop.refused("exists and is not ours; adopt: all", adopt=True, managed_security_groups=[front])
    shop.refused("adoption changes no rule", "443", adopt="all", managed_security_groups=[front | {"rules": []}])
    default = {"name": "d", "id": cloud.id("security_group", "default")}
    shop.refused("the cloud's own", adopt="all", managed_security_groups=[default])
    shop.refused("the server of this name has another ID", adopt="all", id=group["id"])
    cloud.request("PUT", "neutron", f"/security-groups/{group['id']}/tags", {"tags": [f"t{n}" for n in range(49)]})
    shop.refused("has to be kept in tags", adopt="all", managed_security_groups=[front])
    group_with(cloud, "front")
    shop.refused("2 security groups are called 'front'", adopt="all", managed_security_groups=[front])
    shop.refused("only one instance's", adopt="all", instances=["a", "b"], id=cloud.id("server", "web-1"))


def test_teardown_names_what_an_adopted_server_leaves_behind(cloud, shop):
    group = group_with(cloud, "theirs")
    ports = [cloud.create_port(network, name=network, security_groups=[group["id"]]) for network in ("db", "app")]
    address = cloud.create_floating_ip(ports[1])
    root = cloud.create_volume("system", imageRef=cloud.id("image", "lab-image"))
    cloud.boot("web-1", ports, imageRef="", block_device_mapping_v2=[disk(root, 0)])
    shop.converge(adopt="all", ports=["db"], boot_volume=1)

    result = shop.tear_down()

    kept = {item["id"]: item["reason"] for item in result["plan"]["kept"]}
    assert kept == {root["id"]: "keep", **dict.fromkeys((group["id"], ports[1]["id"], address["id"]), "borrowed")}
    assert (cloud.servers(), [port["name"] for port in cloud.ports()], len(cloud.volumes())) == ([], ["app"], 1)


def test_what_is_shared_is_released_with_the_last_instance_and_ports_only_with_prune(cloud, shop, run_module):
    sharing = {"managed_security_groups": ["web"], "security_groups": ["web"], "instances": ["a", "b"]}
    vip = {"managed_ports": [{"name": "vip", "network": "app", "floating_ip": "public"}]}
    first = shop.present(protect=True, **sharing, **vip).ok()
    assert "goes on using security group shop-web" in shop.converge(state="released", instances=["a"]).warnings[0]
    assert marks(cloud.snapshot()) == ["shop"] * 3 + ["shop/b"] * 2
    shop.converge(state="released", instances=["b"])
    assert marks(cloud.snapshot()) == ["shop"] * 3
    run_module(MODULE, RELEASE).ok()
    assert "portkeeper" not in str(cloud.snapshot())

    again = shop.converge(adopt="all", **sharing, **vip)

    assert {action["action"] for action in again["actions"]} == {"adopt"}
    assert again["managed_ports"] == first["managed_ports"]
    shop.tear_down(prune=True)
    assert not (cloud.servers() or cloud.ports() or cloud.security_groups())
    assert [address["floating_ip_address"] for address in cloud.floating_ips()] == [
        first["managed_ports"][0]["floating_ip"]
    ]


def test_a_server_that_nova_will_not_edit_is_not_half_released(cloud, shop):
    cloud.act(shop.present(security_groups=["web"], managed_security_groups=["web"]).ok()["instance"]["id"], "lock")
    for check_mode in (True, False):
        result = shop.present(state="released", check_mode=check_mode)
        assert result.failed and "while it is locked" in result.msg and not result.writes


def test_names_in_the_cloud_are_given_and_changed(cloud, shop):
    def declared(word):
        trunk = {"cloud_name": f"{word}-trunk", "subports": []}
        return {
            "managed_security_groups": [{"name": "web", "cloud_name": f"{word}-group"}],
            "security_groups": ["web"],
            "ports": [{"network": "app", "trunk": trunk}],
            "volumes": [{"name": "data", "size": 1, "cloud_name": f"{word}-disk", "description": word}],
        }

    def found():
        return [(r["id"], r["name"]) for r in (*cloud.security_groups(), *cloud.trunks(), *cloud.volumes())]

    shop.converge(**declared("old"))
    before = found()
    assert [name for _, name in before] == ["old-group", "old-trunk", "old-disk"]
    shop.converge(**declared("new"))
    assert found() == [(key, name.replace("old", "new")) for key, name in before]
    assert cloud.volumes()[0]["description"] == "new"
    for reference in ("web", "new-group"):
        shop.present(name="other", security_groups=[reference]).ok()
        assert cloud.find("port", "other-app")["security_groups"] == [before[0][0]]
    shop.tear_down(prune=True)
    assert found() == []
