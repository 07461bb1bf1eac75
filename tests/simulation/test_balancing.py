"""The writes to Octavia and Designate: each kill followed by a teardown alone, and two runs that meet."""

import pytest

from tests.integration.balancing.helpers import names, serving
from tests.integration.faults import test_balancing as table
from tests.simulation import seeds
from tests.simulation.referee.requests import FRESH_SECONDS

MEETINGS = {
    "same": ({}, {}),
    "teardown": ({}, None),
    "two-rebuilds": ({"rebuild": "web-1"}, {"rebuild": "web-1"}),
    "rebuild-and-rerun": ({"rebuild": "web-1"}, {}),
    "replace-and-teardown": ({"replace": "web-1"}, None),
    "release-and-rerun": ({"floating_ip": False}, {}),
}


@pytest.mark.parametrize(
    ("scenario", "kind", "nth", "fault"), [case for case in table.CASES if case.values[3] == "killed"]
)
def test_a_teardown_takes_what_a_killed_run_left(cloud, run_module, scenario, kind, nth, fault):
    stage = table.Stage(cloud, run_module, scenario)
    table.go_wrong(stage, kind, nth, fault)
    stage.tear_down()


def is_excused(text, results, second):
    if "outlasts its address" in text:
        # OpenStack has no compare-and-delete, so a record that is written after the last look for one is missed.
        writes = [write for write in results[0].writes + results[-1].writes if write.arrived]
        named, released = (
            [w.arrived for w in writes if w.matches(one)] for one in ("P* /zones/*", "DELETE /floatingips/*")
        )
        return any(abs(one - other) < FRESH_SECONDS for one in named for other in released)
    # One run writes its name on a member that the other has drained. A teardown drains only what it has seen.
    return "is still being changed" in text or second is None


@pytest.mark.parametrize("number", range(seeds.scaled(3)))
@pytest.mark.parametrize("meeting", MEETINGS)
def test_two_runs_meet(simulation, cloud, run_module, meeting, number):
    first, second = MEETINGS[meeting]
    stage = table.Stage(cloud, run_module, table.Scenario(meeting, {}, {}, stands=bool(first)))
    stage.watcher.watch()
    runs = [stage.shop.start(**table.standing(stage.zone, **first))]
    simulation.scheduler.suspend(simulation.random.uniform(0, 4 * (number % 3 + 1) ** 2))
    if second is None:
        stage.shop.absent(prune=True, drain_time=1)
    else:
        runs.append(stage.shop.start(**table.standing(stage.zone, **second)))
    results = [run.wait() for run in runs]

    stage.watcher.broken = [text for text in stage.watcher.broken if not is_excused(text, results, second)]
    assert second is None or first.get("floating_ip") is False or not any(result.failed for result in results), results
    stage.play().ok()
    assert serving(cloud) == ["web-1-web"] and len(names(cloud)) == 2 and len(cloud.own("load_balancer")) == 1
    stage.tear_down()
