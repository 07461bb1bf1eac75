"""Replies that are late, stale or hollow."""

import json
import re
import time

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import opening
from tests.integration.faults.world import is_empty
from tests.integration.mistakes.helpers import DATA, WITH_ADDRESS
from tests.support import faults, quirks
from tests.support.messages import Reply

EVERYTHING = {
    "ports": WITH_ADDRESS,
    "volumes": DATA,
    "managed_security_groups": [{"name": "web", "rules": opening(22)}],
    "security_groups": ["web"],
}


def test_a_replica_that_lags_makes_no_twin_and_no_failure(cloud, shop, proxy):
    proxy.always(quirks.replica_lag(2))
    instance = shop.present(**EVERYTHING).ok()["instance"]
    assert [len(records) for records in cloud.snapshot().values()] == [1, 1, 2, 1, 0, 1] + [0] * 6
    assert instance["access_ip"] == cloud.floating_ips()[0]["floating_ip_address"]
    time.sleep(2)
    shop.absent().ok()
    assert is_empty(cloud)


def test_a_replica_that_lags_hides_nothing_from_a_rollback(cloud, shop, proxy):
    proxy.always(quirks.replica_lag(2))
    proxy.on("POST /servers", faults.refuse(403))
    result = shop.present(**EVERYTHING)
    assert result.failed and "403" in result.msg and is_empty(cloud)


@pytest.mark.parametrize(("request_", "noun"), [("POST /servers", "server"), ("POST /ports", "port")])
def test_a_create_that_may_land_after_the_timeout_is_said(shop, proxy, request_, noun):
    proxy.on(request_, faults.hang())
    result = shop.present(timeout=10)
    assert result.failed and f"a request for a {noun} went unanswered, and may still be carried out" in result.msg
    assert result["instance"]["status"] == ("UNKNOWN" if noun == "server" else "ABSENT")


@pytest.mark.parametrize("hollow", [None, {}, "none", [None], [{}]], ids=json.dumps)
def test_a_hollow_listing_is_an_error_and_proves_nothing(cloud, shop, proxy, run_module, hollow):
    shop.present().ok()
    for path, key in (("/servers*", "servers"), ("/ports", "ports")):
        proxy.clear()
        reply = json.dumps({key: hollow}).encode()
        proxy.on(f"GET {path}", lambda *_, reply=reply: Reply.of(200, reply), times=None)
        assert not run_module(plant.MODULE, {"min_age": 0}).writes
        for result in (shop.present(), shop.absent()):
            assert not result.writes
            assert result.failed and re.search("sent .* (without|no records)", result.msg), result
    assert cloud.servers(status="ACTIVE") and cloud.ports()


def test_a_public_clouds_rate_limit(cloud, shop, proxy):
    proxy.always(quirks.rate_limit(per_second=3))
    result = shop.present(instances=["a", "b", "c"], ports=WITH_ADDRESS).ok()
    assert 429 in {request.status for request in result.requests}
    assert len(cloud.servers(status="ACTIVE")) == len(cloud.ports()) == len(cloud.floating_ips()) == 3
    assert len(result.sent("POST /auth/tokens")) == 1
    shop.absent(prune=True).ok()
    assert is_empty(cloud)
