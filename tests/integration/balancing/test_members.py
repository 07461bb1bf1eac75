"""member_of: members follow their instances, and those of others stay."""

from tests.integration.importing.helpers import RELEASE
from tests.integration.shop import MODULE
from tests.support import faults, quirks

from .helpers import BALANCED, FRONT, WEB, add_member, edit_member, front, names, places, serving, their_balancer

SWEEP = {"deployment": "shop", "min_age": 0}


def test_they_follow_through_edits_moves_prune_expiry_and_release(cloud, shop, proxy, run_module, zone, watcher):
    declared = BALANCED | {"dns_records": [zone]}
    leased = {"name": "job", "expires_in": "1h"}
    shop.present(**declared, instances=["web-[1:3]", leased]).ok()
    theirs = add_member(cloud, weight=7, backup=True)

    shop.converge(**declared, instances=[{"name": "web-1", "member_of": [{"listener": "web", "port": 80}]}])
    shop.refused("member_of: is empty text", **declared | {"member_of": ""}, name="web-2")
    [moved] = [one["id"] for one in cloud.members() if one["name"] == "web-2-web"]
    shop.converge(**declared, instances=[{"name": "www", "moved_from": "web-2"}])
    assert [one["id"] for one in cloud.members() if "portkeeper/1 shop/www" in one["tags"]] == [moved]
    shop.converge(**declared, instances=["www"], prune_except=["web-1", "job"], prune=True)
    assert places(cloud) == [("job-web", 443), ("theirs", 443), ("web-1-web", 80), ("www-web", 443)]
    assert sorted(name for name, _ in names(cloud)) == ["job", "web-1", "www"]

    proxy.always(quirks.skew_date(7200))
    shop.tear_down(expired=True, drain_time=1)
    shop.converge(name="web-1", drain_time=1)
    assert places(cloud) == [("theirs", 443), ("www-web", 443)] and [*names(cloud)] == [("www", "A")]

    run_module(MODULE, RELEASE).ok()
    assert "portkeeper" not in str(cloud.snapshot())
    assert [(one["id"], one["weight"], one["backup"]) for one in cloud.members()] == [
        (theirs["id"], 7, True),
        (moved, 1, False),
    ]


def test_the_address_is_that_on_the_balancers_network_or_else_the_primary(cloud, shop, watcher):
    def addresses():
        return [member["address"] for member in cloud.members()]

    both = shop.converge(**BALANCED, ports=["db", "app"])["instance"]
    assert addresses() == [both["ports"][1]["ipv4"]]
    shop.converge(**BALANCED, ports=["db", {"network": "app", "ip_address": "10.10.1.248"}])
    assert addresses() == ["10.10.1.248"]
    shop.converge(**BALANCED, ports=["db"])
    assert addresses() == [both["primary_ip"]] and cloud.members()[0]["subnet_id"] == cloud.id("subnet", "db-v4")


def test_a_member_of_someone_elses_pool_goes_with_its_instance_and_its_network(cloud, shop, watcher):
    their_balancer(cloud, [{"name": "theirs", "address": "10.10.1.247", "protocol_port": 80}])
    joining = {"member_of": [{"pool": "their-pool", "port": 80}], "drain_time": 1}
    shop.refused(
        "is not this instance's; adopt: all", **joining, ports=[{"network": "app", "ip_address": "10.10.1.247"}]
    )
    before, inner = cloud.snapshot(), [{"name": "inner", "subnets": [{"name": "inner-v4", "cidr": "10.7.0.0/24"}]}]

    shop.converge(**joining, ports=["inner"], managed_networks=inner)
    assert places(cloud) == [("theirs", 80), ("web-1-their-pool", 80)]
    shop.tear_down(prune=True, drain_time=1)

    assert places(cloud) == [("theirs", 80)] and not cloud.own("network", name="shop-inner")
    assert cloud.snapshot()["ports"] == before["ports"]


def test_a_server_that_stays_keeps_its_member_and_its_name(cloud, shop, zone):
    declared = BALANCED | {"dns_records": [zone]}
    server = shop.present(**declared).ok()["instance"]["id"]
    cloud.act(server, "lock")
    for check_mode in (True, False):
        result = shop.absent(check_mode=check_mode)
        assert "is locked" in result.msg and not result.writes
    cloud.act(server, "unlock")
    shop.present(**declared, protect=True).ok()
    shop.refused("it would lose member", **declared | {"member_of": []})
    shop.refused("it would lose DNS record", **declared | {"dns_records": []})


def test_a_member_that_octavia_fails_is_rolled_back_or_mended(cloud, shop, proxy, zone):
    shop.present(**BALANCED, dns_records=[zone]).ok()
    tags = cloud.members()[0]["tags"]
    edit_member(cloud, "web-1-web", tags=[*tags, "lab:update_fail=1", "lab:delete_fail=1"])
    assert cloud.members()[0]["provisioning_status"] == "ERROR"
    shop.converge(**BALANCED, dns_records=[zone])
    assert cloud.members()[0]["provisioning_status"] == "ACTIVE"

    result = shop.absent(drain_time=0)
    assert "Octavia left it in ERROR" in result.msg and "stays with member web-1-web" in result.msg
    assert cloud.servers(status="ACTIVE") and names(cloud)
    shop.absent().ok()
    assert not (cloud.members() or cloud.servers() or names(cloud))


def test_the_leftovers_of_a_server_that_vanished_go_before_its_addresses(cloud, shop, proxy, run_module, zone, watcher):
    declared = BALANCED | {"dns_records": [zone], "floating_ip": "public"}
    shop.present(**declared, instances="web-[1:4]").ok()
    for server in cloud.servers()[1:]:
        cloud.remove("server", server)
    info = run_module("deployment_info", {}).ok()
    assert {one["kind"] for one in info["leftovers"]} == {"port", "floating_ip", "member", "dns_record"}
    second = SWEEP | {"instances": ["web-2"]}

    kept = run_module(
        "orphan_port_cleanup",
        second | {"exclude": [{"kind": "dns_record"}], "resources": ["floating_ip", "dns_record"]},
    ).ok()
    assert len(cloud.floating_ips()) == 4 and "has the address of DNS record" in str(kept["kept"])
    rule = proxy.on("designate *", faults.refuse(400), times=None)
    assert not run_module("orphan_port_cleanup", second).sent("neutron DELETE *")
    assert not shop.absent(name="web-2").writes
    rule.times = len(rule.hits)
    run_module("orphan_port_cleanup", second).ok()
    shop.tear_down(name="web-3")
    proxy.always(quirks.skew_date(120))
    new = shop.converge(**declared, name="web-4")["instance"]

    assert places(cloud) == [("web-1-web", 443), ("web-4-web", 443)]
    assert cloud.members()[1]["address"] == new["primary_ip"] and len(names(cloud)) == 2
    # With nothing else left of its instance.
    cloud.remove("server", new["id"])
    cloud.delete("floating_ip", cloud.floating_ips(floating_ip_address=new["access_ip"])[0]["id"])
    cloud.delete("port", new["ports"][0]["id"])
    swept = run_module("orphan_port_cleanup", {"min_age": 0}).ok()
    assert sorted(one["kind"] for one in swept["deleted"]) == ["dns_record", "member"]
    assert serving(cloud) == ["web-1-web"] and cloud.own("load_balancer")


def test_a_limit_changes_only_the_balancer_that_its_instances_use(cloud, shop):
    back = {"name": "back", "network": "db", "listeners": [WEB | {"name": "sql"}]}
    fleet = [{"name": "web-1", "member_of": ["web"]}, {"name": "db-1", "member_of": ["sql"]}]
    shop.converge(managed_load_balancers=[FRONT, back], instances=fleet, limit="web-1")
    assert [one["name"] for one in cloud.own("load_balancer")] == ["shop-front"] and len(cloud.ports()) == 2


def test_a_copy_of_the_tags_is_not_ours(cloud, shop):
    shop.present(**front()).ok()
    add_member(cloud, tags=cloud.members()[0]["tags"])
    assert not shop.present(**BALANCED).ok().writes
    shop.absent(drain_time=0).ok()
    assert places(cloud) == [("theirs", 443)]
