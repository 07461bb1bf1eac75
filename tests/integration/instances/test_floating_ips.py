"""Floating IPs that are kept, and ports that have several."""

from itertools import count

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.support import faults, quirks

KEPT, GIVEN_UP = ({"network": "public", "keep": keep} for keep in (True, False))
FIRST, SECOND = "10.10.3.1", "10.10.3.2"


def links(cloud):
    return {address["floating_ip_address"]: address["fixed_ip_address"] for address in cloud.floating_ips()}


def with_two(*floating_ips):
    return {"ports": [{"network": "app", "fixed_ips": [FIRST, SECOND], "floating_ips": list(floating_ips)}]}


def test_a_kept_address_outlasts_its_instance_and_every_cleanup_until_a_run_gives_it_up(cloud, shop, run_module):
    grouped = {"managed_security_groups": ["web"], "security_groups": ["web"]}
    address = shop.converge(floating_ip=KEPT, **grouped)["instance"]["access_ip"]
    assert f"{address} stays: it is set to keep" in shop.tear_down(prune=True)["plan_text"]
    for sweep in ({}, {"deployment": "shop"}, {"select": [{"kind": "floating_ip"}]}):
        assert not run_module("orphan_port_cleanup", {"min_age": 0, **sweep}).ok().writes
    info = run_module("deployment_info", {}).ok()
    assert [kept["name"] for kept in info["kept_floating_ips"]] == [address] and not info["leftovers"]
    assert links(cloud) == {address: None} and not cloud.security_groups()

    assert shop.present(floating_ip="public", flavor="spawn-fails").failed and links(cloud) == {address: None}
    assert shop.converge(floating_ip="public")["instance"]["access_ip"] == address
    shop.refused("is no longer declared, and would be taken off")
    assert shop.converge(floating_ip=False)["instance"]["ports"][0]["floating_ip"] is None
    assert shop.converge(floating_ip=GIVEN_UP)["instance"]["access_ip"] == address
    shop.tear_down()
    assert links(cloud) == {}


def test_a_teardown_obeys_the_keep_that_it_is_given(cloud, shop):
    address = shop.present(floating_ip="public").ok()["instance"]["access_ip"]
    assert "did you mean keep?" in shop.absent(floating_ip={"network": "public", "keeep": True}).msg
    shop.tear_down(ports=[{"network": "app", "floating_ip": KEPT}])
    assert not shop.absent(prune=True).ok().writes and links(cloud) == {address: None}
    shop.tear_down(floating_ip=GIVEN_UP)
    assert links(cloud) == {}


def test_a_rollback_takes_the_kept_address_that_its_run_made(cloud, shop, proxy):
    proxy.on("POST /servers/*/metadata", faults.refuse(403))
    assert shop.present(floating_ip=KEPT).failed and links(cloud) == {}


def test_a_kept_address_comes_off_a_borrowed_port(cloud, shop):
    cloud.create_port(name="lent")
    address = shop.present(ports=[{"existing": "lent", "floating_ip": KEPT}]).ok()["instance"]["access_ip"]
    shop.tear_down()
    assert links(cloud) == {address: None}


def test_each_managed_port_gets_its_own_address_back(cloud, shop):
    def declared(*names):
        return {"instances": [], "managed_ports": [{"name": n, "network": "app", "floating_ip": KEPT} for n in names]}

    def addresses(result):
        return {name: port["floating_ip"] for name, port in result["shared"]["managed_ports"].items()}

    first = addresses(shop.converge(**declared("www", "mail")))
    shop.tear_down(prune=True)
    again = addresses(shop.converge(**declared("other", "mail", "www")))
    assert again.pop("other") not in first.values() and again == first
    shop.tear_down(prune=True, managed_ports=[{"name": "www", "floating_ip": GIVEN_UP}])
    assert links(cloud) == {}


def test_each_address_of_a_port_can_have_its_own(cloud, shop):
    second = KEPT | {"fixed_ip_address": SECOND}
    instance = shop.converge(**with_two(second, KEPT))["instance"]
    public = instance["ports"][0]["floating_ips"]
    assert links(cloud) == {public[FIRST]: FIRST, public[SECOND]: SECOND} and instance["access_ip"] == public[FIRST]
    shop.tear_down()
    assert shop.converge(**with_two(second, KEPT))["instance"]["ports"][0]["floating_ips"] == public

    shop.refused("let it go with prune: true", **with_two(second))
    shop.converge(**with_two(GIVEN_UP, second))
    shop.converge(**with_two(second), prune=True)
    assert links(cloud) == {public[SECOND]: SECOND}
    shop.converge(**with_two(second | {"fixed_ip_address": FIRST}))
    assert links(cloud) == {public[SECOND]: FIRST}


def test_what_cannot_be_linked_is_refused(shop):
    shop.refused("two are for the first address", **with_two("public", "public"))
    shop.refused(f"two floating IPs are for {FIRST}", **with_two("public", KEPT | {"fixed_ip_address": FIRST}))
    shop.refused("the port lacks 10.10.3.3", **with_two(KEPT | {"fixed_ip_address": "10.10.3.3"}))
    shop.refused("several as floating_ips", floating_ip=["public", "public"])
    shop.refused("cannot be false beside address", floating_ip={"address": "198.18.0.9", "keep": False})


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_keep_is_stored_whichever_write_fails(cloud, shop, proxy, fault):
    for position in count(1):
        rule = proxy.on_write(position, FAULTS[fault])
        shop.present(floating_ip=KEPT)
        proxy.clear()
        proxy.always(quirks.skew_date(120))
        address = shop.present(floating_ip=KEPT).ok()["instance"]["access_ip"]
        shop.absent().ok()
        proxy.clear()
        assert links(cloud) == {address: None}
        shop.absent(floating_ip=GIVEN_UP).ok()
        if not rule.hits:
            assert position > 4
            return
