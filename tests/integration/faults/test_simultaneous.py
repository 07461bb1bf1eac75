"""Runs that meet each other, on the cloud's true clock."""

import random
import time
from datetime import datetime, timedelta

import pytest

from tests.integration.cleanup.helpers import mark, remaining
from tests.integration.faults.extent import ROUNDS
from tests.integration.faults.scenarios import ABSENT, CLEANUP, INSTANCE, SMALL, opening
from tests.integration.faults.world import is_empty
from tests.support import faults

in_rounds = pytest.mark.parametrize("round_number", ROUNDS)

GUARDED = SMALL | {"security_group_rules": opening(22)}
SHARING = SMALL | {"managed_security_groups": [{"name": "web", "rules": opening(443)}], "security_groups": ["web"]}


def assert_one_instance(cloud, ports=1, groups=1):
    [server] = cloud.servers()
    assert server["status"] == "ACTIVE"
    assert [port["device_id"] for port in cloud.ports()] == [server["id"]] * ports
    assert len(cloud.security_groups()) == groups
    return server


@in_rounds
def test_three_provisions_of_one_instance_make_one(cloud, run_module, round_number):
    # Without a group, the runs meet first at the ports.
    groups = round_number % 2
    arguments = (GUARDED if groups else SMALL) | {"ports": ["app", "db"]}
    results = [result.ok() for result in run_module.together(INSTANCE, *[arguments] * 3)]
    server = assert_one_instance(cloud, ports=2, groups=groups)
    assert {result["instance"]["id"] for result in results} == {server["id"]}
    assert len({result["instance"]["primary_ip"] for result in results}) == 1
    assert sum(len(result.sent("POST /servers")) for result in results) == 1


@pytest.mark.thorough
@in_rounds
def test_instances_that_share_a_managed_group_make_one_group(cloud, run_module, round_number):
    names = [f"web-{number}" for number in range(2 + round_number % 2)]
    for result in run_module.together(INSTANCE, *(SHARING | {"name": name} for name in names)):
        result.ok()
    [group] = cloud.security_groups()
    # A set, since Neutron can accept the same rule from two requests that arrive together.
    assert {rule["port_range_min"] for rule in group["security_group_rules"] if rule["protocol"]} == {443}
    assert [port["security_groups"] for port in cloud.ports()] == [[group["id"]]] * len(names)
    assert [server["name"] for server in cloud.servers(status="ACTIVE")] == names


@in_rounds
def test_cleanup_at_its_default_age_takes_nothing_from_a_provision(cloud, proxy, run_module, round_number):
    # One cleanup certainly runs while the ports have no server, and another starts at some other write.
    sweeps, free_running = [], []
    proxy.on("POST /servers", faults.before(lambda _: sweeps.append(run_module(CLEANUP))))
    proxy.on_write(1 + round_number % 4, faults.before(lambda _: free_running.append(run_module.start(CLEANUP))))
    run_module(INSTANCE, GUARDED).ok()
    assert {item["id"] for item in sweeps[0]["kept"]} == remaining(cloud)
    assert not sweeps[0].ok().writes and not free_running[0].wait().ok().writes
    assert_one_instance(cloud)


@pytest.mark.thorough
@in_rounds
def test_after_provision_beside_teardown_the_next_run_of_either_puts_it_right(cloud, proxy, run_module, round_number):
    teardowns = []

    def start_teardown(_request):
        teardowns.append(run_module.start(INSTANCE, ABSENT))
        time.sleep(random.Random(round_number).uniform(0, 1))

    proxy.on_write(4 - round_number // 2 % 4, faults.after(start_teardown))
    run_module(INSTANCE, GUARDED)
    teardowns[0].wait()
    if round_number % 2:
        run_module(INSTANCE, GUARDED).ok()
        assert_one_instance(cloud)
    else:
        run_module(INSTANCE, ABSENT).ok()
        assert is_empty(cloud)


def test_a_group_that_a_rival_is_about_to_withdraw_is_not_used(cloud, proxy, run_module):
    """The rival's group appears after our election, and sorts first, as one that is made in the same second may."""
    rival, sightings = {}, []

    def appear(_request):
        rival.update(cloud.create("security_group", name="shop-web", description=mark("shop")))

    def backdate_then_withdraw(reply):
        for group in reply["security_groups"]:
            if group["id"] == rival.get("id"):
                made = datetime.fromisoformat(group["created_at"]) - timedelta(seconds=20)
                group["created_at"] = made.strftime("%Y-%m-%dT%H:%M:%SZ")
                sightings.append(group)
                if len(sightings) == 2 and not cloud.ports():
                    cloud.delete("security_group", group["id"])

    proxy.on("POST /security-group-rules", faults.after(appear))
    proxy.on("GET /security-groups", faults.rewrite(backdate_then_withdraw), times=None)
    result = run_module(INSTANCE, SHARING).ok()
    assert sightings and not [write for write in result.writes if rival["id"].encode() in write.content]
    assert_one_instance(cloud)
