"""managed_load_balancers: made beside the servers, changed in place, and removed whole."""

import pytest

from tests.integration.infrastructure.helpers import NETWORKING, picture
from tests.integration.shop import actions
from tests.support import faults, quirks

from .helpers import BALANCED, FRONT, WEB, add_member, as_if_ovn, by_hand, front, names, places, serving

DNS = {"name": "dns", "port": 53, "protocol": "udp"}
ALONE = {"instances": [], "member_of": None}


def test_one_task_builds_it_with_its_members_and_names_and_one_takes_it_back(cloud, shop, zone, watcher, run_module):
    start = picture(cloud), cloud.snapshot()
    balancer = {"network": "inner", "floating_ip": "public", "dns_records": [{"zone": zone, "name": "shop"}]}
    declared = front(**balancer, listeners=[WEB, DNS], tags=["live"]) | NETWORKING
    declared |= {"instances": "web-[1:2]", "ports": ["inner"], "dns_records": [zone]}

    result = shop.converge(**declared | {"member_of": [{"listener": "web", "port": 8443}, "dns"]})

    [made], [address] = cloud.own("load_balancer"), cloud.floating_ips()
    assert (made["name"], made["description"], made["provisioning_status"]) == (
        "shop-front",
        "portkeeper/1 shop",
        "ACTIVE",
    )
    assert "live" in made["tags"] and address["port_id"] == made["vip_port_id"]
    assert [monitor["type"] for monitor in cloud.own("health_monitor")] == ["UDP-CONNECT", "TCP"]
    assert places(cloud) == [("web-1-dns", 53), ("web-1-web", 8443), ("web-2-dns", 53), ("web-2-web", 8443)]
    assert [one["address"] for one in cloud.members()][::2] == [one["primary_ip"] for one in result["instances"]]
    assert names(cloud) == {
        ("shop", "A"): [address["floating_ip_address"]],
        **{(one["name"], "A"): [one["primary_ip"]] for one in result["instances"]},
    }
    [told] = result["managed_load_balancers"]
    assert [told[key] for key in ("name", "id", "ip_address", "floating_ip")] == [
        *("front", made["id"], made["vip_address"], address["floating_ip_address"])
    ]
    assert result["shared"]["managed_load_balancers"] == {"front": told} and result["managed_ports"] == []
    assert len(result.sent("octavia POST *")) == 1
    info = run_module("deployment_info", {"deployment": "shop"}).ok()
    assert [len(info[key]) for key in ("managed_load_balancers", "members", "dns_records", "leftovers")] == [1, 4, 3, 0]

    removed = shop.tear_down(prune=True)

    assert [request.method for request in removed.writes if request.service == "octavia"] == ["DELETE"]
    assert (picture(cloud), cloud.snapshot()) == start


def test_it_is_built_while_the_servers_boot_and_their_members_share_its_lock(cloud, shop, proxy):
    def until_all_run(_request):
        cloud.wait_until(lambda: len(cloud.servers(status="ACTIVE")) == 4)

    # Its first poll is held up, so a run that waited for it before the boots would never end.
    proxy.on("GET /lbaas/loadbalancers/*", faults.before(until_all_run))
    proxy.on("GET /lbaas/loadbalancers/*", quirks.latency(8))
    result = shop.present(**BALANCED, instances="web-[1:4]").ok()
    assert len(serving(cloud)) == 4 and len(result.sent("PUT /lbaas/pools/*/members")) <= 2
    few, many = (shop.present(**BALANCED, instances=f"web-[1:{count}]").ok() for count in (1, 4))
    assert len(few.requests) == len(many.requests)


def test_a_deployment_without_them_asks_neither_service_and_needs_neither(cloud, shop, proxy):
    for service in ("octavia", "designate"):
        proxy.on(f"{service} *", faults.refuse(503), times=None)
    shop.present(floating_ip="public").ok()
    assert not {"octavia", "designate"} & {
        request.service for request in shop.present(floating_ip="public", prune=True).ok().requests
    }
    assert "nothing says that there is any" in str(shop.absent(prune=True).ok().warnings)
    assert not (cloud.ports() or cloud.floating_ips())


def test_listeners_change_in_place_and_the_rest_is_drift(cloud, shop):
    shop.present(**BALANCED).ok()
    [first], member_ids = cloud.own("load_balancer"), [one["id"] for one in cloud.members()]
    edited = WEB | {"allowed_cidrs": "192.0.2.0/24", "algorithm": "least_connections", "idle_timeout": "5m"}

    shop.converge(
        **front(listeners=[edited | {"health_check": "/healthz"}, DNS], cloud_name="www", floating_ip="public")
    )

    listener, pool, monitor = (cloud.find(kind, "shop-web") for kind in ("listener", "pool", "health_monitor"))
    assert (listener["allowed_cidrs"], listener["timeout_client_data"]) == (["192.0.2.0/24"], 300_000)
    assert (pool["lb_algorithm"], monitor["type"], monitor["url_path"]) == ("LEAST_CONNECTIONS", "HTTP", "/healthz")
    assert cloud.find("load_balancer", "www")["id"] == first["id"] and len(cloud.own("listener")) == 2

    renamed = front(listeners=[WEB | {"name": "site", "allowed_cidrs": [], "health_check": False}], floating_ip=False)
    shop.converge(**renamed | {"member_of": ["site"]})

    assert [(one["name"], one["allowed_cidrs"] or None) for one in cloud.own("listener")] == [("shop-site", None)]
    assert not (cloud.own("health_monitor") or cloud.floating_ips())
    assert [one["id"] for one in cloud.members()] == member_ids
    site = WEB | {"name": "site", "health_check": False}
    for change, words in (
        ({"ip_address": "10.10.1.249"}, f"ip_address is {first['vip_address']}, not 10.10.1.249"),
        ({"network": "db"}, "only a new load balancer could have it"),
        ({"provider": "other"}, "provider is amphora, not other"),
        ({"listeners": [site | {"port": 444}]}, "listener site: port is 443, not 444"),
        ({"listeners": [WEB | {"protocol": "http"}]}, "remove that in an earlier run"),
    ):
        shop.refused(words, **front(**{"listeners": [site], **change}) | ALONE)
    shop.refused("is held by member web-1-web", **front(listeners=[]) | ALONE)
    assert not shop.present(**front(listeners=[site], ip_address="10.10.1.249") | ALONE, on_drift="warn").ok().writes


def test_what_was_deleted_or_edited_by_hand_is_put_back(cloud, shop, proxy):
    shop.present(**BALANCED).ok()
    [member], [listener], [monitor] = cloud.members(), cloud.own("listener"), cloud.own("health_monitor")
    by_hand(cloud, "DELETE", f"/listeners/{listener['id']}")
    by_hand(cloud, "PUT", f"/healthmonitors/{monitor['id']}", {"healthmonitor": {"delay": 9}})
    assert [one[1:3] for one in actions(shop.converge(**BALANCED))] == [
        ("create", "listener"),
        ("update", "health_monitor"),
    ]
    assert cloud.members(cloud.own("listener")[0]["default_pool_id"])[0]["id"] == member["id"]

    [old] = cloud.own("load_balancer")
    cloud.request("DELETE", "octavia", f"/loadbalancers/{old['id']}?cascade=true")
    cloud.wait_gone("load_balancer", old)
    proxy.always(quirks.skew_date(120))
    shop.converge(**BALANCED)
    assert cloud.own("load_balancer")[0]["vip_address"] == old["vip_address"] and serving(cloud) == ["web-1-web"]


def test_one_that_octavia_cannot_build_is_rolled_back_or_cleared(cloud, shop, proxy, zone, watcher):
    start = cloud.snapshot()
    failing = front(tags=["lab:create_fail"], floating_ip="public", dns_records=[zone])
    result = shop.present(**failing)
    assert "is in ERROR" in result.msg and "the rollback left" not in result.msg
    assert cloud.snapshot() == start

    # Beside an instance that stands, what is shared stays.
    assert "is in ERROR" in shop.present(**failing | {"member_of": None}).msg
    [failed], addresses = cloud.own("load_balancer"), names(cloud)
    proxy.always(quirks.skew_date(120))
    cleared = shop.converge(**front(floating_ip="public", dns_records=[zone]))
    assert {"id": failed["id"], "reason": "never_ran"}.items() <= cleared["actions"][0].items()
    assert cloud.own("load_balancer")[0]["vip_address"] == failed["vip_address"] and names(cloud) == addresses


def test_a_refused_request_leaves_no_port(cloud, shop, proxy):
    start = cloud.snapshot()
    proxy.on("POST /lbaas/loadbalancers", faults.before(lambda _: cloud.set_quota(listener=0)))
    assert "Quota has been met" in shop.present(**BALANCED).msg
    assert cloud.snapshot() == start
    shop.refused("the quota for listeners is too low: 0 of 0 are in use", **BALANCED)
    cloud.set_quota(listener=5, member=1)
    shop.refused("the quota for members is too low", **BALANCED, instances="web-[1:2]")


def test_what_others_have_on_it_keeps_it_whole(cloud, shop, zone):
    shop.present(**front(floating_ip="public", dns_records=[zone])).ok()
    theirs, before = add_member(cloud), names(cloud)
    for check_mode in (True, False):
        result = shop.absent(prune=True, drain_time=0, check_mode=check_mode)
        assert f"is held by member theirs ({theirs['id']})" in result.msg
    assert places(cloud) == [("theirs", 443)] and not cloud.servers()
    assert names(cloud) == before and cloud.floating_ips()[0]["port_id"] and cloud.own("health_monitor")
    by_hand(cloud, "DELETE", f"/pools/{cloud.own('pool')[0]['id']}/members/{theirs['id']}")
    shop.tear_down(prune=True)
    assert not (cloud.own("load_balancer") or cloud.ports() or cloud.floating_ips() or names(cloud))


def test_protect_guards_it_and_prune_takes_it(cloud, shop, zone, watcher):
    guarded = {"protect": True, "floating_ip": "public", "dns_records": [zone]}
    shop.present(**front(**guarded)).ok()
    assert "name shop-front in unprotect" in shop.absent(prune=True).msg
    shop.refused("would lose listener", **front(**guarded, listeners=[]) | {"member_of": []})
    shop.refused("would lose DNS record", **front(**guarded | {"dns_records": []}))
    without = {"managed_load_balancers": [], "member_of": [], "drain_time": 0, "prune": True}
    shop.refused("is protected", **without)
    # Neither a list of managed ports nor a task that is silent on them takes its port.
    assert not shop.present(member_of=["web"], managed_ports=[], prune=True).ok().writes
    shop.refused("is the port of a load balancer", name="other", ports=[{"existing": "shop-front-vip"}])

    shop.converge(**without, unprotect="front")
    assert [port["name"] for port in cloud.ports()] == ["web-1-app"]
    assert not (cloud.own("load_balancer") or cloud.floating_ips() or names(cloud))


def test_a_deletion_that_fails_once_is_repeated(cloud, shop):
    shop.present(**front(tags=["lab:delete_fail=1"]) | ALONE).ok()
    assert len(shop.absent(prune=True).ok().sent("DELETE /lbaas/loadbalancers/*")) == 2
    assert not (cloud.own("load_balancer") or cloud.ports())


def test_with_ovn_it_is_requested_bare_and_members_are_drained_by_their_state(cloud, shop, proxy, zone, watcher):
    start = picture(cloud), cloud.snapshot()
    proxy.on("octavia *", as_if_ovn, times=None)
    for lacking in (
        {"protocol": "http"},
        {"allowed_cidrs": ["192.0.2.0/24"]},
        {"health_check": "http"},
        {"algorithm": "round_robin"},
    ):
        shop.refused(f"the provider ovn has no {next(iter(lacking))}", **front(listeners=[WEB | lacking]))
    named = [{"zone": zone}, {"zone": zone, "name": "inside", "address": "primary"}]
    declared = front(network="inner", floating_ip="public", dns_records=named) | NETWORKING | {"ports": ["inner"]}

    [made] = shop.converge(**declared)["managed_load_balancers"]

    assert names(cloud) == {("front", "A"): [made["floating_ip"]], ("inside", "A"): [made["ip_address"]]}
    shop.converge(**declared, power_state="stopped")
    assert [(one["weight"], one["admin_state_up"]) for one in cloud.members()] == [(1, False)]
    shop.converge(**declared, power_state="running")
    assert serving(cloud) == ["web-1-web"]
    shop.converge(**declared | front(network="inner", floating_ip=False, dns_records=named))
    assert names(cloud)["front", "A"] == [made["ip_address"]] and not cloud.floating_ips()
    shop.tear_down(prune=True)
    assert (picture(cloud), cloud.snapshot()) == start


def test_an_approved_plan_holds_from_nothing_to_a_rebuild(cloud, shop, zone):
    declared = front(floating_ip="public", dns_records=[zone]) | {"dns_records": [zone]}
    for step in ({}, {"floating_ip": "public"}, {"floating_ip": "public", "replace": "web-1"}):
        plan = shop.present(**declared | step, check_mode=True).ok()["plan"]
        shop.present(**declared | step, approved_plan=plan).ok()
    plan = shop.absent(prune=True, check_mode=True).ok()["plan"]
    shop.present(**declared, name="web-2").ok()
    assert "destroy member web-2-web" in shop.absent(prune=True, approved_plan=plan).msg
    shop.absent(name="web-2", drain_time=0).ok()
    shop.absent(prune=True, approved_plan=plan).ok()
    assert not (cloud.own("load_balancer") or names(cloud))


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"member_of": ["webs"]}, "there is no listener 'webs' that this project can use; did you mean web?"),
        ({"member_of": [{"pool": "none", "port": 80}]}, "there is no pool 'none'"),
        ({"member_of": [{"pool": "none"}]}, "port: is required beside pool"),
        ({"member_of": ["web", {"listener": "web", "port": 443}]}, "two entries mean port 443 in web"),
        (front(listeners=[WEB, WEB | {"name": "other"}]), "two are on port 443"),
        ({"managed_load_balancers": [FRONT, FRONT | {"name": "back"}]}, "two listeners are called 'web'"),
        (front(provider="ovn"), "there is no load balancer provider 'ovn'"),
        (front(flavor="large"), "there is no load balancer flavor 'large'"),
        (front(availability_zone="far"), "there is no load balancer zone 'far'"),
        (front(network="ap"), "managed_load_balancers[0].network: there is no network 'ap'"),
        (front(listeners=[WEB | {"algorithm": "source_ip_port"}]), "has no algorithm source_ip_port"),
        (front(listeners=[WEB | {"protocol": "terminated_https"}]), "certificate: is required"),
        (front(listeners=[WEB | {"allowed_cidrs": ["fd00::/8"]}]), "cannot reach its IPv4 address"),
        (front(listeners=[WEB | {"allowed_cidrs": ""}]), "allowed_cidrs: must not be empty"),
        (front(listeners=[WEB | {"health_check": "udp"}]), "udp cannot check a listener of protocol tcp"),
        (front(listeners=[WEB | {"health_check": {"type": "tcp", "path": "/"}}]), "need type: http"),
        (front(listeners=[DNS | {"health_check": {"delay": 1}}]), "must be at least 3s for udp"),
        ({"managed_ports": [{"name": "shop-front-vip", "network": "app"}]}, "is the name of the port of"),
    ],
)
def test_a_mistake_is_refused_before_any_write(shop, declared, words):
    shop.refused(words, **BALANCED | declared)


@pytest.mark.lab_only("it takes a service out of Keystone's catalog")
def test_a_cloud_without_the_services_refuses_only_what_needs_them(cloud, shop, proxy):
    for service in ("octavia", "designate"):
        proxy.always(quirks.drop_service(service))
    shop.refused("managed_load_balancers: the cloud has no Octavia", **BALANCED)
    shop.refused("member_of: the cloud has no Octavia", member_of=[{"pool": "theirs", "port": 80}])
    shop.refused("dns_records: the cloud has no Designate", dns_records=["example.org"])
    shop.present(managed_load_balancers=[], member_of=[], dns_records=[]).ok()
    assert not shop.absent(prune=True).ok().warnings and not cloud.ports()


def test_a_user_whom_octavia_refuses_is_told_before_any_write(shop, proxy):
    proxy.on("octavia *", faults.refuse(403), times=None)
    shop.refused("Octavia answered 403", **BALANCED)


@pytest.mark.thorough
def test_runs_that_start_together_share_one(cloud, shop, zone):
    start, declared = cloud.snapshot(), front(floating_ip="public", dns_records=[zone]) | {"dns_records": [zone]}
    for run in [shop.start(**declared, name=f"web-{number}") for number in (1, 2, 2)]:
        run.wait().ok()
    assert [len(cloud.own(kind)) for kind in ("load_balancer", "floating_ip", "record_set")] == [1, 1, 3]
    assert serving(cloud) == ["web-1-web", "web-2-web"]
    shop.absent(prune=True).ok()
    assert cloud.snapshot() == start
