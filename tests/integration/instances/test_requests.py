"""What waiting and looking cost, and that the short cuts decide nothing wrongly."""

from collections import Counter

from tests.support import faults, quirks


def asks_for_one_server(request):
    return request.method == "GET" and request.path.startswith("/servers/") and request.path != "/servers/detail"


def asked_for_one_server(result):
    return list(filter(asks_for_one_server, result.requests))


def test_boots_and_deletions_are_awaited_without_details_or_a_request_per_server(shop, cloud, proxy):
    def until_all_are_up(_request):
        cloud.wait_until(lambda: len(cloud.servers(status="ACTIVE")) == 4)

    proxy.on(lambda request: request.query.get("status") == ["BUILD"], faults.before(until_all_are_up))
    made = shop.present(instances="web-[1:4]").ok()

    checks = [request.query["device_id"] for request in made.sent("GET /ports") if "device_id" in request.query]
    assert Counter(key for check in checks for key in check) == Counter(server["id"] for server in cloud.servers())
    assert len(checks) < 4
    assert len(made.sent("GET /servers/detail")) == 2  # before and after
    assert asked_for_one_server(made) == []

    statuses = []
    proxy.on(asks_for_one_server, faults.rewrite(lambda reply: statuses.append(reply["server"]["status"])), times=None)
    removed = shop.absent(instances="web-[1:4]").ok()

    assert len(removed.sent("GET /servers/detail")) == 2
    # For each server, the second look and Nova's own word that it is gone. A poll may also meet its last moment.
    assert [status for status in statuses if status != "DELETED"] == ["ACTIVE"] * 4
    assert [request.status for request in asked_for_one_server(removed)].count(404) == 4
    assert (cloud.servers(), cloud.ports()) == ([], [])


def test_a_rerun_has_its_servers_listed_once_and_still_sees_a_copy_without_the_tag(shop, cloud, proxy):
    shop.present().ok()
    [server] = cloud.servers()
    copy, listed = cloud.boot(server["name"], metadata=server["metadata"]), []
    proxy.on("GET /servers", faults.rewrite(lambda reply: listed.extend(reply["servers"])), times=None)

    result = shop.present().ok()

    assert [one["id"] for one in listed] == [copy["id"]]
    assert copy["id"] in str(result["warnings"]) and not result.writes


def test_a_boot_is_noticed_while_slow_writes_take_up_the_concurrency(shop, cloud, proxy):
    def until_the_first_is_checked(_request):
        cloud.wait_until(lambda: any("device_id" in request.query for request in proxy.requests))

    slow = proxy.on("POST /servers", faults.before(until_the_first_is_checked), nth=2)
    shop.present(instances=[{"name": "a", "metadata": {"lab:spawn_seconds": "3"}}, "b"], concurrency=1).ok()
    assert slow.hits and len(cloud.servers(status="ACTIVE")) == 2


def test_a_failed_check_of_one_boot_fails_no_other(shop, cloud, proxy):
    # The shared check, and then the quick instance's own.
    refusal = proxy.on(lambda request: "device_id" in request.query, faults.refuse(403), times=2)
    result = shop.present(instances=["quick", {"name": "slow", "metadata": {"lab:spawn_seconds": "20"}}])
    assert len(refusal.hits) == 2 and result.msg.startswith("instance quick: server: Neutron answered 403")
    assert [port["name"] for port in cloud.ports()] == ["slow-app"]


def test_ports_are_not_cleared_on_a_listing_of_servers_that_may_be_older(shop, cloud, proxy):
    """As if another run's server, not yet bound to its ports, was requested between the two listings."""
    shop.present().ok()
    before = cloud.snapshot()

    def unbind(body):
        for port in body["ports"]:
            port.update(device_id="", device_owner="")

    proxy.always(quirks.skew_date(3600))
    proxy.on("GET /ports", faults.rewrite(unbind), times=None)
    stale = [
        proxy.on(path, faults.rewrite(lambda _: {"servers": []})) for path in ("GET /servers", "GET /servers/detail")
    ]
    result = shop.present(check_mode=True).ok()

    assert all(rule.hits for rule in stale)
    assert result["instance"]["id"] == cloud.servers()[0]["id"]
    assert {action["action"] for action in result["actions"]} == {"attach"}
    assert cloud.snapshot() == before
