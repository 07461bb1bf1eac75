"""One region's Nova knows nothing of another's servers."""

import json
from functools import partial

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.mistakes.helpers import PAST_RIVALS
from tests.support import faults
from tests.support.messages import Reply


def second_region(first_for):
    """The same services under another name, listed first for these types."""

    def add(reply):
        for service in reply["token"]["catalog"]:
            copies = [endpoint | {"region": "Two", "region_id": "Two"} for endpoint in service["endpoints"]]
            position = 0 if service["type"] in first_for else len(copies)
            service["endpoints"][position:position] = copies

    return faults.rewrite(add)


@pytest.fixture
def cleanup(cloud, run_module):
    unset = {"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}
    return lambda **options: run_module(plant.MODULE, {"auth": cloud.auth, "min_age": 0, **options}, env=unset)


@pytest.mark.parametrize("first_for", [{"compute"}, ()], ids=["mixed", "in order"])
def test_one_of_several_regions_has_to_be_named(cloud, proxy, cleanup, first_for):
    proxy.on("POST /auth/tokens", second_region(first_for), times=None)
    unnamed = cleanup()
    assert unnamed.failed and "region_name: is required" in unnamed.msg and "RegionOne, Two" in unnamed.msg
    assert {request.service for request in unnamed.requests} == {"keystone"}
    assert not cleanup(region_name="Two").ok().warnings


def test_an_active_port_is_never_an_orphan(cloud, shop, proxy, cleanup):
    provision = partial(shop.present, ports=[{"network": "app", "floating_ip": "public"}])
    provision().ok()
    cloud.wait_for("port", cloud.ports()[0], "ACTIVE")

    def another_regions_nova(request, _forward):
        if request.path in {"/servers", "/servers/detail"}:
            return Reply.of(200, b'{"servers": []}')
        return Reply.of(404, json.dumps({"itemNotFound": {"code": 404, "message": "not found"}}).encode())

    proxy.always(PAST_RIVALS)
    proxy.on("GET /servers*", another_regions_nova, times=None)
    swept = cleanup().ok()
    assert not swept.writes and all("is ACTIVE" in item["detail"] for item in swept["kept"])
    for run in (shop.absent, partial(provision, timeout=60)):
        result = run()
        assert result.failed and not result.writes and "is ACTIVE" in result.msg
