"""Ports that look unused and are not. The simulation has neither Octavia nor port forwarding."""

import uuid

import pytest

from tests.support import faults, quirks

from .helpers import EVERYTHING, MODULE, address, ids, mark, reasons, remaining

SWEEP = {"select": EVERYTHING, "min_age": 0}


def give_to_octavia(cloud, port):
    return cloud.create("load_balancer", name="front", vip_port_id=port["id"])


def forward(cloud, floating_ip, port, number=22):
    fields = {"internal_port_id": port["id"], "internal_ip_address": address(port), "protocol": "tcp"}
    body = {"port_forwarding": fields | {"internal_port": 22, "external_port": number}}
    cloud.request("POST", "neutron", f"/floatingips/{floating_ip['id']}/port_forwardings", body)


def without_amphorae(body):
    """An amphora's port lists the VIP as a pair, and only the network's owner can see that."""
    body["ports"] = [port for port in body["ports"] if not port["name"].startswith("octavia-lb-")]


def test_a_balancers_vip_stays_with_its_address(cloud, run_module, shop, proxy):
    declared = {"instances": [], "managed_ports": [{"name": "vip", "network": "app", "floating_ip": "public"}]}
    shop.present(**declared).ok()
    [managed], theirs = cloud.ports(), cloud.create_port(name="theirs")
    balancers = [give_to_octavia(cloud, port) for port in (managed, theirs)]
    cloud.create_floating_ip(theirs)
    for balancer in balancers:
        cloud.wait_for("load_balancer", balancer, "ACTIVE")
    in_use, orphan = remaining(cloud), cloud.create_port()
    proxy.on("neutron GET /ports", faults.rewrite(without_amphorae), times=None)
    proxy.on("octavia GET *", quirks.small_pages(1), times=None)

    for user, scope in ((cloud.admin, {"projects": [cloud.project]}), (cloud.admin, {}), (cloud, {})):
        plan = run_module(MODULE, SWEEP | scope, check_mode=True, cloud=user).ok()
        assert ids(*plan["deleted"]) == ids(orphan) and reasons(plan["kept"])[theirs["id"]] == "vip"
    pages = plan.sent("octavia GET /lbaas/loadbalancers")
    assert any("marker" in page.query for page in pages) and all("project_id" in page.query for page in pages)
    run_module(MODULE, SWEEP).ok()

    for check_mode in (True, False):
        teardown = shop.absent(prune=True, check_mode=check_mode)
        assert teardown.failed and not teardown.writes
        assert f"is the VIP of load balancer front ({balancers[0]['id']})" in teardown.msg
    assert remaining(cloud) == in_use

    cloud.remove("load_balancer", balancers[0])
    shop.absent(prune=True).ok()
    assert not cloud.get("port", managed["id"]) and [found["port_id"] for found in cloud.floating_ips()] == [
        theirs["id"]
    ]


@pytest.mark.lab_only("it needs Octavia")
def test_a_user_without_a_role_in_octavia_tears_down_all_but_a_vip(cloud, shop, proxy):
    shop.present(instances=[], managed_ports=[{"name": name, "network": "app"} for name in ("free", "vip")]).ok()
    cloud.create_load_balancer(vip_port_id=cloud.id("port", "vip"))
    proxy.on("octavia GET *", faults.refuse(403), times=None)

    result = shop.absent(prune=True)

    assert result.failed and "may be the VIP of a load balancer" in result.msg
    assert [port["name"] for port in cloud.ports(description=mark("shop"))] == ["vip"]


def test_an_octavia_that_does_not_answer_keeps_and_none_keeps_nothing(cloud, run_module, proxy):
    theirs, ours = cloud.create_port(), cloud.create_port(description=mark("shop/web-1"))

    for fault, kept in ((faults.html_page(404), ids(theirs, ours)), (faults.refuse(403), ids(theirs))):
        proxy.on("octavia GET *", fault, times=None)
        result = run_module(MODULE, SWEEP).ok()
        assert remaining(cloud) == kept and {reasons(result["kept"])[key] for key in kept} == {"unproven"}
        assert "may be the VIP of a load balancer" in " ".join(result.warnings)
        proxy.clear()

    proxy.always(quirks.drop_service("octavia"))
    assert not run_module(MODULE, SWEEP).ok().sent("octavia GET *") and not remaining(cloud)


def test_a_forwarding_keeps_its_floating_ip_and_its_port(cloud, run_module, shop, proxy):
    shop.present(instances=[], managed_ports=[{"name": "jump", "network": "app"}]).ok()
    [managed], theirs, ours = cloud.ports(), cloud.create_port(), cloud.create_port(description=mark("shop/web-1"))
    floating_ip = cloud.create_floating_ip()
    for number, port in enumerate((managed, theirs, ours), 2201):
        forward(cloud, floating_ip, port, number)
    in_use, orphan = remaining(cloud), cloud.create_port()

    def as_before_zed(body):
        for forwarding in (one for found in body["floatingips"] for one in found["port_forwardings"]):
            del forwarding["id"], forwarding["internal_port_id"]

    for user, scope in ((cloud.admin, {"projects": [cloud.project]}), (cloud, {})):
        plan = run_module(MODULE, SWEEP | scope, check_mode=True, cloud=user).ok()
        assert ids(*plan["deleted"]) == ids(orphan)
        assert {reasons(plan["kept"])[key] for key in ids(theirs, ours, floating_ip)} == {"in_use"}
    proxy.on("GET /floatingips", faults.rewrite(as_before_zed), times=None)
    assert run_module(MODULE, SWEEP).ok().sent("GET /floatingips/*/port_forwardings")
    assert remaining(cloud) == in_use

    # An instance takes its own port along, forwarding and all.
    teardown = shop.absent(prune=True)
    assert teardown.failed and f"port forwarding of floating IP {floating_ip['floating_ip_address']}" in teardown.msg
    assert remaining(cloud) == in_use - ids(ours)


def test_a_next_hop_and_a_name_server_stay(cloud, run_module):
    network = cloud.create_network("inner", {"inner": "10.70.0.0/24"})
    hop, resolver, orphan = (cloud.create_port("inner") for _ in range(3))
    subnet_id = cloud.id("subnet", "inner")
    router = cloud.create("router", name="inner")
    cloud.join_router(router["id"], subnet_id=subnet_id)
    cloud.update("router", router["id"], routes=[{"destination": "192.0.2.0/24", "nexthop": address(hop)}])
    cloud.update("subnet", subnet_id, dns_nameservers=[address(resolver)])
    cloud.create_network("twin", {"twin": "10.70.0.0/24"})
    namesake = cloud.create_port("twin", fixed_ips=[{"ip_address": address(hop)}])

    result = run_module(MODULE, SWEEP).ok()

    assert ids(*result["deleted"]) == ids(orphan, namesake)
    assert ids(*cloud.ports(network_id=network["id"], device_owner="")) == ids(hop, resolver)


def test_a_use_that_begins_after_the_plan_is_seen(cloud, run_module, proxy):
    vip, target, stacked, orphan = (cloud.create_port() for _ in range(4))
    first, forwarder = cloud.create_floating_ip(description="first"), cloud.create_floating_ip()

    def begin(_request):
        give_to_octavia(cloud, vip)
        forward(cloud, forwarder, target)
        resources = {"port": {"type": "OS::Neutron::Port", "external_id": stacked["id"]}}
        template = {"heat_template_version": "2018-08-31", "resources": resources}
        stack = cloud.create("stack", stack_name=f"late-{uuid.uuid4().hex}", template=template)
        cloud.wait_for("stack", stack, "CREATE_COMPLETE")

    proxy.on("DELETE /floatingips/*", faults.before(begin))
    proxy.on("neutron GET /ports", faults.rewrite(without_amphorae), times=None)
    select = [{"kind": "port"}, {"kind": "floating_ip", "description": "first"}]
    result = run_module(MODULE, {"select": select, "min_age": 0}).ok()

    assert ids(*result["deleted"]) == ids(first, orphan) and remaining(cloud) >= ids(vip, target, stacked)
    assert [reasons(result["kept"])[port["id"]] for port in (vip, target, stacked)] == ["vip", "in_use", "in_stack"]
