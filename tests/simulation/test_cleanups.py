"""Scheduled cleanups across projects, with owners who act between the runs, and restorations that meet."""

import pytest

from tests.integration.cleanup import waste
from tests.integration.cleanup.helpers import MODULE, group
from tests.simulation import seeds
from tests.support import faults

DAY, GRACE = waste.DAY, 7


@pytest.mark.parametrize("number", range(seeds.scaled(12)))
def test_nothing_goes_before_it_has_been_an_orphan_at_every_look_for_the_whole_grace(
    simulation, cloud, tenants, run_module, number
):
    """The model knows only what an owner has done. What holds a port holds its group."""
    random, members = simulation.random, [tenants.new(name) for name in ("one", "two")]
    ports = {}
    for member in members:
        for _ in range(3):
            web = group(member, "web")
            port = member.create_port(name="port", security_groups=[web["id"]])
            ports[port["id"]] = member, web["id"]
    options = {"all_projects": True, "select": [{"name": "port"}, {"name": "web"}], "grace": f"{GRACE}d", "min_age": 0}
    holds, orphan_since, day = {}, {}, 0
    for _ in range(9):
        key = random.choice(sorted(ports)) if ports else None
        member, undo = ports.get(key, (None,))[0], holds.pop(key, None)
        if undo:
            undo()
        elif member and random.random() < 0.4:
            waste.tag(member, "ports", {"id": key}, "keep")
            holds[key] = lambda key=key, member=member: member.request("DELETE", "neutron", f"/ports/{key}/tags/keep")
        elif member and random.random() < 0.6:
            server = member.boot("user", [key])
            holds[key] = lambda server=server, member=member: member.remove("server", server)
        orphan_since = {key: orphan_since.get(key, day) for key in ports.keys() - holds.keys()}
        due = {key for key, since in orphan_since.items() if day - since >= GRACE}

        result = run_module(MODULE, options, cloud=cloud.admin).ok()

        assert {item["id"] for item in result["deleted"]} == due | {ports[key][1] for key in due}
        ports = {key: value for key, value in ports.items() if key not in due}
        for key, (member, web) in ports.items():
            found = (waste.notices(member, kind, {"id": one}) for kind, one in (("port", key), ("security_group", web)))
            assert [*map(len, found)] == [key not in holds] * 2
        days = random.randint(1, 4)
        simulation.scheduler.suspend(days * DAY)
        day += days


@pytest.mark.parametrize("number", range(seeds.scaled(12)))
def test_two_restorations_meet(simulation, cloud, run_module, number):
    waste.restorable(cloud)
    before = waste.but_for_ids(cloud)
    deleted = run_module(MODULE, {"select": [{"name": "waste-*"}], "min_age": 0}).ok()["deleted"]

    first = run_module.start("orphan_restore", {"from": deleted})
    simulation.scheduler.suspend(simulation.random.uniform(0, 0.05) * (number % 4) ** 2)
    run_module("orphan_restore", {"from": deleted})
    first.wait()

    run_module("orphan_restore", {"from": deleted}).ok()
    assert waste.but_for_ids(cloud) == before and len(cloud.security_groups()) == 2


def test_a_notice_that_is_written_long_after_the_listing_stands(simulation, cloud, run_module, proxy):
    for name in "abc":
        cloud.create_port(name=name)
    options = {"select": [{"name": "?"}], "grace": "1d", "min_age": 0, "concurrency": 1, "api_timeout": 100}
    proxy.on("PUT /ports/*", faults.before(lambda _: simulation.scheduler.suspend(90)), times=3)
    run_module(MODULE, options).ok()
    simulation.scheduler.suspend(DAY + 1)
    assert len(run_module(MODULE, options).ok()["deleted"]) == 3
