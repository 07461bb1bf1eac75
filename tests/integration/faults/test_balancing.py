"""Each write to Octavia and Designate, times each way in which it can fail. See docs/development/faults.md."""

from collections import Counter
from itertools import count
from typing import NamedTuple

import pytest

from tests.integration.balancing.helpers import WEB, Watcher, front, names, serving
from tests.integration.shop import Shop
from tests.support import quirks

from .extent import sample
from .scenarios import kind_of
from .test_every_write import FAULTS

MEMBERS, RECORD = "PUT /lbaas/pools/ID/members", "/zones/ID/recordsets"
SECOND = {"name": "second", "port": 80}


class Scenario(NamedTuple):
    name: str
    # What differs from the standing declaration. None tears the instance down.
    change: dict | None
    writes: dict[str, int]
    stands: bool = True


def standing(zone, **changes):
    balancer = {"floating_ip": "public", "dns_records": [zone], "listeners": changes.pop("listeners", [WEB])}
    return front(**balancer | changes.pop("balancer", {})) | {"dns_records": [zone], "floating_ip": "public"} | changes


EDITED = WEB | {"connection_limit": 9, "algorithm": "source_ip", "health_check": WEB["health_check"] | {"path": "/up"}}
SCENARIOS = [
    Scenario("provision", {}, {"POST /lbaas/loadbalancers": 1, MEMBERS: 1, f"POST {RECORD}": 2}, stands=False),
    Scenario(
        "edit",
        {"listeners": [EDITED], "balancer": {"cloud_name": "www"}, "floating_ip": False},
        {
            **{f"PUT /lbaas/{kind}/ID": 1 for kind in ("loadbalancers", "listeners", "pools")},
            "DELETE /lbaas/healthmonitors/ID": 1,
            "POST /lbaas/healthmonitors": 1,
            f"PUT {RECORD}/ID": 1,
        },
    ),
    Scenario(
        "swap",
        {"listeners": [SECOND], "member_of": []},
        {
            **{f"POST /lbaas/{kind}": 1 for kind in ("listeners", "pools", "healthmonitors")},
            **{f"DELETE /lbaas/{kind}/ID": 1 for kind in ("listeners", "pools", "healthmonitors", "pools/ID/members")},
            MEMBERS: 1,
        },
    ),
    Scenario("rebuild", {"user_data": "#cloud-config\n", "on_drift": "rebuild"}, {MEMBERS: 3}),
    Scenario(
        "move",
        {"name": "www", "moved_from": "web-1"},
        {"PUT /lbaas/pools/ID/members/ID": 1, f"PUT {RECORD}/ID": 1, f"POST {RECORD}": 1, f"DELETE {RECORD}/ID": 1},
    ),
    Scenario("teardown", None, {"DELETE /lbaas/loadbalancers/ID": 1, f"DELETE {RECORD}/ID": 2}),
]
# A monitor goes with its pool, and a load balancer is tried again with what else is shared.
MADE_UP_FOR = {("swap", "DELETE /lbaas/healthmonitors/ID"), ("teardown", "DELETE /lbaas/loadbalancers/ID")}
CASES = [
    pytest.param(scenario, kind, nth, fault, id=f"{scenario.name}-{kind.replace(' /', '-')}-{nth}-{fault}")
    for scenario in SCENARIOS
    for kind, number in scenario.writes.items()
    for nth in range(1, number + 1)
    for fault in FAULTS
]


class Stage:
    """Runs a scenario under the eyes of a Watcher."""

    def __init__(self, cloud, run_module, scenario):
        self.cloud, self.proxy, self.shop, self.scenario = cloud, run_module.proxy, Shop(run_module), scenario
        self.zone = cloud.create_zone()["name"]
        self.start, self.watcher = cloud.snapshot(), Watcher(cloud, self.proxy)
        self._later = count(120, 120)
        if scenario.stands:
            self.shop.present(**standing(self.zone)).ok()

    def play(self, *, tears_down=False):
        """The proxy's rules last for this one run."""
        # Nothing else runs here, so no run has to wait and see whether the one before it is still at work.
        self.proxy.always(quirks.skew_date(next(self._later)))
        self.watcher.watch()
        if tears_down or self.scenario.change is None:
            result = self.shop.absent(prune=True, drain_time=1)
        else:
            result = self.shop.present(**standing(self.zone, **self.scenario.change))
        self.proxy.clear()
        assert self.watcher.broken == []
        return result

    def tear_down(self):
        self.play(tears_down=True).ok()
        assert self.cloud.snapshot() == self.start


@pytest.mark.thorough
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_list_of_writes_is_complete(cloud, run_module, scenario):
    stage = Stage(cloud, run_module, scenario)
    writes = [request for request in stage.play().ok().writes if request.service in {"octavia", "designate"}]
    assert Counter(kind_of(request) for request in writes if request.status != 409) == scenario.writes
    stage.tear_down()


def go_wrong(stage, kind, nth, fault):
    rule = stage.proxy.on(lambda request: request.is_write and kind_of(request) == kind, FAULTS[fault], nth=nth)
    result = stage.play()
    assert rule.hits and result.killed == (fault == "killed")
    assert result.killed or result.failed == (fault == "refused" and (stage.scenario.name, kind) not in MADE_UP_FOR), (
        result
    )
    return result


@pytest.mark.parametrize(("scenario", "kind", "nth", "fault"), sample(CASES, 1))
def test_write(cloud, run_module, scenario, kind, nth, fault):
    stage = Stage(cloud, run_module, scenario)
    result = go_wrong(stage, kind, nth, fault)
    if fault == "refused" and not scenario.stands:
        assert cloud.snapshot() == stage.start
    if result.killed or result.failed:
        stage.play().ok()
    if scenario.change is not None:
        assert not stage.play().ok().writes
        assert len(names(cloud)) == 2 and len(serving(cloud)) == len(scenario.change.get("member_of", ["web"]))
    stage.tear_down()
