"""The number of requests of each main journey. One more has to be worth its cost on a cloud with a rate limit."""

import pytest

from tests.benchmarks.contenders import instance_options
from tests.benchmarks.floor import CIDRS, PUBLIC_KEY

WHOLE = {
    "deployment": "shop",
    **instance_options("small"),
    "floating_ip": "public",
    "key_name": "deploy",
    "server_group": "spread",
    "managed_networks": [{"name": name, "subnets": [{"name": f"{name}-v4", "cidr": c}]} for name, c in CIDRS.items()],
    "managed_routers": [{"name": "edge", "external_network": "public", "subnets": ["app-v4"]}],
    "managed_key_pairs": [{"name": "deploy", "public_key": PUBLIC_KEY}],
    "managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}],
}


def besides_polls(result):
    """How often a run polls depends on how long the cloud takes."""
    return sum("status" not in request.query for request in result.ok().requests)


def test_each_journey_of_one_instance(cloud, run_module):
    def run(**options):
        return besides_polls(run_module("instance_with_ports", WHOLE | {"name": "web", **options}))

    cloud.create_image("newer")
    cleanup = {"deployment": "shop", "instances": ["web"]}
    assert {
        "provision": run(),
        "rerun": run(),
        "cleanup": besides_polls(run_module("orphan_port_cleanup", cleanup)),
        "resize": run(flavor="medium", on_drift="resize"),
        "rebuild": run(flavor="medium", image="newer", on_drift="rebuild"),
        "teardown": besides_polls(
            run_module("instance_with_ports", {"deployment": "shop", "state": "absent", "prune": True})
        ),
    } == {"provision": 76, "rerun": 16, "cleanup": 7, "resize": 38, "rebuild": 35, "teardown": 85}


def test_members_of_a_group_are_not_polled_while_several_wait_for_their_turn(run_module):
    requests = run_module("instance_with_ports", WHOLE | {"instances": "web-[1:6]"}).ok().requests
    boots = [number for number, request in enumerate(requests) if request.matches("POST /servers")]
    polls = [number for number, request in enumerate(requests) if "status" in request.query]
    assert len(boots) == 6 and boots[-2] < polls[0]


@pytest.mark.parametrize(("deployment", "filtered"), [("shop", [True, False]), ("shop(1)", [False])])
def test_the_names_of_all_servers_are_listed_once_for_an_instance_without_one(run_module, deployment, filtered):
    options = {"deployment": deployment, "name": "web", **instance_options("small"), "ports": ["app"]}
    requests = run_module("instance_with_ports", options, check_mode=True).ok().requests
    assert ["not-tags" in request.query for request in requests if request.matches("GET /servers")] == filtered


@pytest.mark.parametrize("count", [3, 9])
def test_a_rerun_takes_as_many_for_a_fleet_as_for_one(run_module, count):
    options = WHOLE | {"instances": f"web-[1:{count}]"}
    run_module("instance_with_ports", options).ok()
    assert besides_polls(run_module("instance_with_ports", options)) == 16
