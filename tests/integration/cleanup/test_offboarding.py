"""One approved run clears all that a deleted project left."""

from tests.integration.balancing.helpers import their_balancer
from tests.support import faults

from .helpers import MODULE, address
from .waste import NAMED, attach, boot_disk, names, restorable, snapshot, stopped

EVERYTHING = [{"project_gone": True}, {"project_gone": True, "kind": NAMED}]


def left(tenants, member):
    admin, scope = tenants.admin, {"all_tenants": 1, "project_id": member.project_id}
    others = [one for kind in ("server", "volume", "volume_snapshot") for one in admin.list(kind, **scope)]
    others += [*tenants.owned(member, "load_balancer"), *tenants.record_sets(member)]
    return tenants.remaining(member) | {one["id"] for one in others}


def review(tenants, run_module, member, select=EVERYTHING):
    options = {"projects": [member.project_id], "select": select, "min_age": 0}
    plan = run_module(MODULE, options, check_mode=True, cloud=tenants.admin).ok()
    return plan, lambda: run_module(MODULE, options | {"approved": plan["deleted"]}, cloud=tenants.admin)


def test_all_goes_in_the_right_order(tenants, run_module):
    gone = tenants.new("gone")
    tenants.route(gone)
    restorable(gone)
    port, zone = gone.create_port(name="web"), gone.create_zone()
    server = gone.boot("web", [port], **boot_disk(gone, "root"))
    snapshot(gone, "backup", attach(gone, server, gone.create_volume("data")), force=True)
    stopped(gone, "old")
    front = their_balancer(gone, [{"address": address(port), "protocol_port": 80}], subnet="app")
    for label, its_port in (("www", front["vip_port_id"]), ("ssh", port)):
        gone.create_record_set(zone, label, gone.create_floating_ip(its_port)["floating_ip_address"])
    gone.create_record_set(zone, "note", '"hello"', type="TXT")
    tenants.delete(gone)

    unnamed, _ = review(tenants, run_module, gone, EVERYTHING[:1])
    assert {item["kind"] for item in unnamed["deleted"]} == {"port", "security_group", "trunk"}

    plan, apply = review(tenants, run_module, gone)
    assert not plan["kept"] and {(item["reason"], item["undo"]) for item in plan["deleted"]} == {
        ("project_gone", False)
    }
    result = apply().ok()
    assert not result["kept"], "\n".join(item["detail"] for item in result["kept"])
    assert names(result["deleted"]) == names(plan["deleted"]) and not left(tenants, gone)
    order = [request.path.strip("/").split("/")[0] for request in result.sent("DELETE *")]
    assert [*dict.fromkeys(order)] == [
        *("zones", "servers", "lbaas", "floatingips", "trunks", "ports", "snapshots", "volumes"),
        *("routers", "subnets", "networks", "security-groups"),
    ]


def test_a_server_that_stays_keeps_all_that_it_has(tenants, run_module, proxy):
    gone = tenants.new("gone")
    tenants.route(gone)
    port = gone.create_port(name="web")
    attach(gone, gone.boot("web", [port]), gone.create_volume("data"))
    gone.create_floating_ip(port)
    tenants.delete(gone)
    before, (_, apply) = left(tenants, gone), review(tenants, run_module, gone)

    proxy.on("DELETE /servers/*", faults.refuse(403))
    assert apply().failed and left(tenants, gone) == before
    apply().ok()
    assert not left(tenants, gone)


def test_a_load_balancer_whose_members_are_a_living_projects_stays(cloud, tenants, run_module):
    gone = tenants.new("gone")
    member = {"address": address(cloud.create_port("shared")), "protocol_port": 80}
    their_balancer(gone, [member], "front", subnet="shared-v4")
    tenants.delete(gone)

    plan, _ = review(tenants, run_module, gone)
    assert "outside its project" in next(item["detail"] for item in plan["kept"] if item["name"] == "front")
