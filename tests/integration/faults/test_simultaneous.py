"""Runs that meet each other, on the cloud's true clock."""

import random
import time

import pytest

from tests.integration.cleanup.helpers import remaining
from tests.integration.faults.extent import ROUNDS
from tests.integration.faults.scenarios import ABSENT, CLEANUP, INSTANCE, SMALL, opening
from tests.integration.faults.world import is_empty
from tests.support import faults

pytestmark = pytest.mark.parametrize("round_number", ROUNDS)

GUARDED = SMALL | {"security_group_rules": opening(22)}


def assert_one_instance(cloud, ports=1, groups=1):
    [server] = cloud.servers()
    assert server["status"] == "ACTIVE"
    assert [port["device_id"] for port in cloud.ports()] == [server["id"]] * ports
    assert len(cloud.security_groups()) == groups
    return server


def test_three_provisions_of_one_instance_make_one(cloud, run_module, round_number):
    # Without a group, the runs meet first at the ports.
    groups = round_number % 2
    arguments = (GUARDED if groups else SMALL) | {"ports": ["app", "db"]}
    results = [result.ok() for result in run_module.together(INSTANCE, *[arguments] * 3)]
    server = assert_one_instance(cloud, ports=2, groups=groups)
    assert {result["instance"]["id"] for result in results} == {server["id"]}
    assert len({result["instance"]["primary_ip"] for result in results}) == 1
    assert sum(len(result.sent("POST /servers")) for result in results) == 1


def test_instances_that_share_a_managed_group_make_one_group(cloud, run_module, round_number):
    shared = SMALL | {"managed_security_groups": [{"name": "web", "rules": opening(443)}], "security_groups": ["web"]}
    names = [f"web-{number}" for number in range(2 + round_number % 2)]
    for result in run_module.together(INSTANCE, *(shared | {"name": name} for name in names)):
        result.ok()
    [group] = cloud.security_groups()
    assert [rule["port_range_min"] for rule in group["security_group_rules"] if rule["protocol"]] == [443]
    assert [port["security_groups"] for port in cloud.ports()] == [[group["id"]]] * len(names)
    assert [server["name"] for server in cloud.servers(status="ACTIVE")] == names


def test_cleanup_at_its_default_age_takes_nothing_from_a_provision(cloud, proxy, run_module, round_number):
    # One cleanup certainly runs while the ports have no server, and another starts at some other write.
    sweeps, free_running = [], []
    proxy.on("POST /servers", faults.before(lambda _: sweeps.append(run_module(CLEANUP))))
    proxy.on_write(1 + round_number % 4, faults.before(lambda _: free_running.append(run_module.start(CLEANUP))))
    run_module(INSTANCE, GUARDED).ok()
    assert {item["id"] for item in sweeps[0]["kept"]} == remaining(cloud)
    assert not sweeps[0].ok().writes and not free_running[0].wait().ok().writes
    assert_one_instance(cloud)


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
