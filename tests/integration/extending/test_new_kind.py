"""A kind in one file, registered by one line, gets all that the engine does."""

from pathlib import Path

import pytest

from tests.integration.shop import Shop
from tests.support.messages import Reply

pytestmark = pytest.mark.lab_only("it registers a kind in the module's own process")

REGISTRATION = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.registry import register
from subnet_pool import Pools

register(Pools())
"""
RANGES = {"name": "ranges", "prefixes": ["10.80.0.0/16"]}


@pytest.fixture
def shop(run_module):
    return Shop(lambda *arguments, **options: run_module(*arguments, prelude=REGISTRATION, **options))


@pytest.fixture
def pools(cloud):
    """Lists the project's pools by name. The janitor does not know this kind."""

    def listed():
        found = cloud.request("GET", "neutron", f"/subnetpools?project_id={cloud.project_id}")["subnetpools"]
        return {pool["name"]: pool for pool in found}

    def remove_all():
        for pool in listed().values():
            for subnet in cloud.list("subnet", subnetpool_id=pool["id"]):
                cloud.delete("subnet", subnet["id"])
            cloud.request("DELETE", "neutron", f"/subnetpools/{pool['id']}")

    remove_all()
    yield listed
    remove_all()


def test_it_is_planned_shown_approved_changed_and_pruned(shop, pools):
    declared = {"instances": [], "managed_subnet_pools": [RANGES]}
    shop.refused("managed_subnet_pools[0].prefixes", instances=[], managed_subnet_pools=[{"name": "ranges"}])

    planned = shop.present(check_mode=True, **declared).ok()
    assert not pools() and "+ subnet pool" in planned["plan_text"] and "10.80.0.0/16" in planned["plan_text"]
    other = [{**RANGES, "prefixes": ["10.81.0.0/16"]}]
    shop.refused("another declaration", instances=[], managed_subnet_pools=other, approved_plan=planned["plan"])

    [made] = shop.present(approved_plan=planned["plan"], **declared).ok()["managed_subnet_pools"]
    assert (made["id"], made["prefixes"]) == (pools()["shop-ranges"]["id"], ["10.80.0.0/16"])

    wider = [{**RANGES, "prefixes": ["10.80.0.0/16", "10.90.0.0/16"]}]
    shop.converge(instances=[], managed_subnet_pools=wider)
    assert sorted(pools()["shop-ranges"]["prefixes"]) == wider[0]["prefixes"]

    shop.converge(managed_subnet_pools=[], prune=True)
    assert not pools()


def test_it_is_rolled_back(shop, pools):
    result = shop.present(flavor="unschedulable", managed_subnet_pools=[RANGES])

    assert result.failed and result.sent("POST /subnetpools") and not pools()


def test_its_teardown_is_guarded_blocked_and_verified(cloud, proxy, shop, pools):
    shop.present(instances=[], managed_subnet_pools=[{**RANGES, "protect": True}]).ok()
    assert "name shop-ranges in unprotect" in shop.absent(prune=True).msg
    everything = {"prune": True, "unprotect": "ranges"}

    network = cloud.create("network", name="theirs")
    subnet = cloud.create(
        "subnet", network_id=network["id"], subnetpool_id=pools()["shop-ranges"]["id"], prefixlen=24, ip_version=4
    )
    blocked = shop.absent(**everything)
    assert f"has given a range to subnet {subnet['id']}" in blocked.msg and not blocked.writes
    cloud.delete("subnet", subnet["id"])

    proxy.on("DELETE /subnetpools/*", lambda _request, _forward: Reply.of(204, b""))
    assert "is still there" in shop.absent(**everything).msg

    shop.tear_down(**everything)
    assert not pools()
