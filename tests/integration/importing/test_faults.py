"""Adoption, a move and release, each stopped at each of its writes, swept, and run again."""

from itertools import count

import pytest

from tests.integration.faults.test_every_write import FAULTS
from tests.integration.importing.helpers import imported, marks, one_of_each
from tests.integration.importing.test_moves import ids
from tests.integration.shop import MODULE


def journey(run_module):
    adoption = imported(run_module)
    [entry] = adoption["instances"]
    # The group stays with the first deployment, and the second borrows it.
    moved = {"name": "www", "moved_from": {"deployment": "shop", "name": "web-1"}}
    volumes = {"volumes": [volume | {"cloud_name": "web-1-data"} for volume in entry["volumes"]]}
    move = {"deployment": "store", "instances": [entry | moved | volumes], "on_drift": "fail"}
    back = {"instances": [entry | volumes | {"moved_from": {"deployment": "store", "name": "www"}}]}
    return [
        (adoption, ["shop", *["shop/web-1"] * 7]),
        (move, ["shop", *["store/www"] * 7]),
        (adoption | back, ["shop", *["shop/web-1"] * 7]),
        (adoption | {"state": "released"}, []),
    ]


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_is_lost_at_any_write(cloud, run_module, proxy, fault):
    one_of_each(cloud)
    start, steps = cloud.snapshot(), journey(run_module)
    for position in count(1):
        hits = 0
        for arguments, expected in steps:
            rule = proxy.on_write(position, FAULTS[fault])
            result = run_module(MODULE, arguments)
            proxy.clear()
            hits += len(rule.hits)
            assert (result.failed or result.killed) == (bool(rule.hits) and fault != "lost"), result
            assert not run_module("orphan_port_cleanup", {"min_age": 0}).ok().writes
            again = run_module(MODULE, arguments).ok()
            assert result.failed or result.killed or not again.writes
            assert marks(now := cloud.snapshot()) == expected and ids(now) == ids(start)
        assert cloud.snapshot() == start
        if not hits:
            assert position > 10
            return


@pytest.mark.thorough
def test_two_runs_at_once_do_what_one_does(cloud, run_module):
    one_of_each(cloud)
    start = cloud.snapshot()
    for arguments, expected in journey(run_module):
        for run in [run_module.start(MODULE, arguments) for _ in range(2)]:
            run.wait().ok()
        assert not run_module(MODULE, arguments).ok().writes
        assert marks(cloud.snapshot()) == expected
    assert cloud.snapshot() == start
