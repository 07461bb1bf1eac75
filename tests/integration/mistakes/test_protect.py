"""protect guards all that an instance has, with or without its server, and what a deployment shares."""

from tests.compatibility import releases
from tests.integration.infrastructure.helpers import EDGE, INNER, picture
from tests.integration.mistakes.helpers import DATA, refused
from tests.integration.playbooks.helpers import names
from tests.integration.shop import Shop
from tests.support import quirks

WHOLE = {"ports": ["app", "db"], "floating_ip": "public", "volumes": DATA}


def test_a_protected_instance_loses_no_port_and_no_address(cloud, shop):
    lent, address = cloud.create_port(name="lent"), cloud.create_floating_ip()["floating_ip_address"]
    ports = ["app", "db", {"existing": "lent", "floating_ip": address}]
    whole = {"ports": ports, "floating_ip": "public"}
    shop.converge(**whole, protect=True)

    for slip in (
        {"floating_ip": False},
        {"floating_ip": None, "prune": True},
        {"floating_ip": False, "protect": False},
        {"ports": [ports[0], ports[2]]},
        {"ports": [*ports[:2], {"existing": "lent"}]},
        {"ports": ports[:2]},
        {"ports": ["app", {"network": "db", "fixed_ips": []}, ports[2]]},
    ):
        refused(shop.present, "protect: ", "unprotect", **whole | slip)

    assert shop.converge(floating_ip=False, unprotect="web-1")["instance"]["protected"]
    assert names(cloud.ports()) == ["lent", "web-1-app"] and not cloud.get("port", lent["id"])["device_id"]
    assert [kept["floating_ip_address"] for kept in cloud.floating_ips()] == [address]


def test_protection_outlasts_a_server_that_someone_deletes(cloud, shop, run_module, proxy):
    before = shop.present(**WHOLE, protect=True).ok()["instance"]
    cloud.remove("server", before["id"])
    cloud.wait_for("volume", cloud.volumes()[0], "available")
    proxy.always(quirks.skew_date(3600))

    refused(shop.present, "instance web-1: protect", name="other", prune=True)
    refused(shop.absent, "instance web-1: protect", prune=True)
    refused(shop.present, "protect: it would lose", **WHOLE | {"ports": ["app", {"network": "db", "fixed_ips": []}]})
    dropping = shop.present(**WHOLE | {"ports": ["app"]}, unprotect="web-1", check_mode=True).ok()
    assert [item["name"] for item in dropping["actions"] if item["action"] == "delete"] == ["web-1-db"]
    swept = run_module("orphan_port_cleanup", {"deployment": "shop"}).ok()
    assert not swept.writes and {item["reason"] for item in swept["kept"]} == {"protected"}

    after = shop.converge(**WHOLE)["instance"]
    assert after["protected"] and after["id"] != before["id"]
    assert (after["ports"], after["volumes"]) == (before["ports"], before["volumes"])

    shop.converge(**WHOLE, protect=False)
    cloud.remove("server", after["id"])
    shop.absent().ok()
    assert (cloud.ports(), cloud.floating_ips(), cloud.volumes()) == ([], [], [])


def test_prune_does_not_guess_whether_an_earlier_releases_server_was_protected(cloud, shop, modules_of):
    server = Shop(modules_of(releases.SECOND)).present(volumes=DATA, protect=True).ok()["instance"]
    cloud.remove("server", server["id"])
    cloud.wait_for("volume", cloud.volumes()[0], "available")
    refused(shop.present, "web-1-data", "name it in unprotect", name="other", prune=True)
    shop.present(name="other", prune=True, unprotect="web-1").ok()
    assert cloud.volumes() == []


def test_without_its_server_a_protected_instance_guesses_no_primary_address(cloud, shop):
    before = shop.present(ports=["app", "app"], protect=True).ok()["instance"]
    cloud.remove("server", before["id"])
    unsure = shop.present(ports=["app", "app"])
    assert unsure.failed and not unsure.writes and "ports[0].ip_address" in unsure.msg
    ports = [{"network": "app", "ip_address": before["primary_ip"]}, "app"]
    assert shop.present(ports=ports).ok()["instance"]["ports"] == before["ports"]


def test_what_is_shared_takes_the_tasks_protect_or_its_own(cloud, shop):
    start = picture(cloud)
    vip = {"name": "vip", "network": "app", "floating_ip": "public"}
    loose = {"name": "loose", "network": "app", "protect": False}
    shared = {"instances": [], "managed_networks": [INNER], "managed_routers": [EDGE], "managed_ports": [vip, loose]}
    shop.present(**shared).ok()
    unstored = [vip | {"protect": True, "floating_ip": False}]
    refused(shop.present, "name vip in unprotect", instances=[], managed_ports=unstored)
    shop.converge(**shared, protect=True)
    shared = {key: value for key, value in shared.items() if key != "instances"} | {"prune": True}

    refused(shop.present, "name vip in unprotect", **shared | {"managed_ports": [loose]}, protect=True, max_deletions=0)
    refused(shop.present, "floating IP", **shared | {"managed_ports": [vip | {"floating_ip": False}, loose]})
    moved = [vip | {"floating_ip": None}, loose | {"floating_ip": "public"}]
    refused(shop.present, "would lose an address", "name vip in unprotect", **shared | {"managed_ports": moved})
    refused(shop.absent, "name loose in unprotect", prune=True, managed_ports=[loose | {"protect": True}])
    refused(shop.present, "name shop-edge in unprotect", **shared | {"managed_routers": []})
    refused(shop.absent, "name shop-inner in unprotect", prune=True, unprotect=["vip", "edge"])

    shop.present(**shared | {"managed_ports": [vip], "managed_routers": [EDGE | {"protect": False}]}).ok()
    shop.absent(prune=True, unprotect=["vip", "inner"]).ok()
    assert picture(cloud) == start
