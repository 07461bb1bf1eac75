"""What is built side by side, and what becomes of the rest when one part fails."""

import pytest

from tests.integration.infrastructure.helpers import picture
from tests.support import faults

ROUTED = {
    "managed_networks": [{"name": "inner", "subnets": [{"name": "inner-v4", "cidr": "10.7.0.0/24"}]}],
    "managed_routers": [{"name": "edge", "external_network": "public", "subnets": ["inner-v4"]}],
    "ports": ["inner"],
    "floating_ip": "public",
    "instances": "web-[1:2]",
}
SPREAD = {"server_group": "spread", "managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}]}


def once_the_servers_are_requested(cloud, fault):
    def wait(request, forward):
        cloud.wait_until(lambda: len(cloud.servers()) == 2)
        return fault(request, forward)

    return wait


def test_the_router_is_built_while_the_servers_boot(empty_cloud, shop, proxy):
    late = proxy.on("POST /routers", once_the_servers_are_requested(empty_cloud, faults.before(lambda _: None)))
    made = shop.present(**ROUTED).ok()
    assert late.hits and len(empty_cloud.floating_ips()) == 2
    assert {one["access_ip"] for one in made["instances"]} == {
        a["floating_ip_address"] for a in empty_cloud.floating_ips()
    }
    assert not shop.present(**ROUTED).ok().writes


@pytest.mark.parametrize("write", ["POST /routers", "PUT /routers/*/add_router_interface"])
def test_a_router_that_fails_takes_the_servers_back(empty_cloud, shop, proxy, write):
    proxy.on(write, once_the_servers_are_requested(empty_cloud, faults.refuse(403, "no router for you")))
    result = shop.present(**ROUTED)
    assert result.failed and "no router for you" in result.msg
    assert not any(picture(empty_cloud).values())


def test_a_floating_ip_that_was_made_during_a_failed_boot_is_released(cloud, shop):
    result = shop.present(floating_ip="public", metadata={"lab:spawn_seconds": "3", "lab:spawn_fail": "abort"})
    assert result.failed and result.sent("POST /floatingips")
    assert (cloud.servers(), cloud.ports(), cloud.floating_ips()) == ([], [], [])


def test_no_member_of_a_group_is_requested_before_the_last_has_a_host(cloud, shop, proxy):
    unplaced = []

    def look(_request):
        unplaced.extend(server["name"] for server in cloud.servers() if not server["hostId"])

    proxy.on("POST /servers", faults.before(look), times=None)
    group = [{"name": "spread", "policy": "soft-anti-affinity"}]
    shop.present(instances="web-[1:6]", server_group="spread", managed_server_groups=group).ok()
    assert unplaced == [] and len(cloud.servers(status="ACTIVE")) == 6


@pytest.mark.parametrize("held_back", ["floating IP", "second member"])
def test_a_members_floating_ip_and_the_next_member_do_not_wait_for_each_other(cloud, shop, proxy, held_back):
    if held_back == "floating IP":
        late = proxy.on("POST /floatingips", once_the_servers_are_requested(cloud, faults.before(lambda _: None)))
    else:
        wait = faults.before(lambda _: cloud.wait_until(cloud.floating_ips))
        late = proxy.on(lambda request: request.matches("POST /servers") and cloud.servers(), wait)
    made = shop.present(**ROUTED, **SPREAD).ok()

    assert late.hits and made["changed"]
    assert {address["port_id"] for address in cloud.list("floating_ip")} == {
        port["id"] for port in cloud.ports() if port["name"].startswith("web-")
    }


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_member_makes_its_floating_ip_while_it_waits_for_its_turn(cloud, shop, proxy, is_refused):
    addresses = []

    def comes_with_an_address(request):
        """Any member may: which ones work ahead depends on how quickly the lab places the others."""
        if request.matches("POST /servers") and not addresses:
            addresses.extend(cloud.floating_ips(port_id=request.body["server"]["networks"][0]["port"]))
            return bool(addresses)
        return False

    proxy.on(comes_with_an_address, faults.refuse(403) if is_refused else faults.before(lambda _: None))
    made = shop.present(**SPREAD, floating_ip="public", instances="web-[1:6]")

    assert len(addresses) == 1 and made.failed == is_refused
    assert len(cloud.servers()) == len(cloud.ports()) == len(cloud.floating_ips()) == 6 - is_refused
    assert (addresses[0]["floating_ip_address"] in [one["access_ip"] for one in made["instances"]]) != is_refused
