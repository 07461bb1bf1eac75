"""Every write of every scenario, times every way in which a write can fail. See docs/development/faults.md."""

from collections import Counter

import pytest

from tests.integration.faults.extent import sample
from tests.integration.faults.leaks import refuse_and_quote
from tests.integration.faults.scenarios import PROVISION, ROLLBACK, SCENARIOS, SWEEP, TEARDOWN, kind_of
from tests.support import faults

FAULTS = {"refused": refuse_and_quote(403), "lost": faults.drop_reply(), "killed": faults.done_then(faults.kill())}
REMOVALS = (ROLLBACK, TEARDOWN, SWEEP)
CASES = [
    pytest.param(scenario, kind, nth, fault, id=f"{scenario.name}-{kind.replace(' /', '-')}-{nth}-{fault}")
    for scenario in SCENARIOS
    for kind, count in scenario.writes.items()
    for nth in range(1, count + 1)
    for fault in FAULTS
    if not (fault == "lost" and scenario in REMOVALS)
]


def name_of(scenario):
    return scenario.name


@pytest.mark.thorough
@pytest.mark.parametrize("scenario", [s for s in SCENARIOS if s not in REMOVALS], ids=name_of)
def test_the_list_of_writes_is_complete(trial, scenario):
    trial.prepare(scenario)
    result, writes = trial.play(scenario)
    assert Counter(map(kind_of, writes)) == scenario.writes
    assert_the_goal_is_reached_or_all_is_undone(trial, scenario, result)
    trial.tear_down()


@pytest.mark.thorough
@pytest.mark.parametrize("scenario", REMOVALS, ids=name_of)
def test_a_removal_loses_the_reply_to_each_of_its_writes_and_their_list_is_complete(trial, proxy, scenario):
    seen = set()

    def is_first_try(request):
        if not request.is_write or (request.method, request.path) in seen:
            return False
        seen.add((request.method, request.path))
        return not scenario.trigger or any(write.status == 403 for write in proxy.writes)

    trial.prepare(scenario)
    rule = proxy.on(is_first_try, faults.drop_reply(), times=None)
    result, _ = trial.play(scenario)
    assert Counter(map(kind_of, rule.hits)) == scenario.writes
    assert result.failed == bool(scenario.trigger) and "the rollback left" not in result.msg, result.msg
    assert trial.snapshot == trial.world.start


def go_wrong(trial, proxy, scenario, kind, nth, fault):
    trial.prepare(scenario)
    earlier = len(proxy.writes)

    def counts(request):
        is_due = not scenario.trigger or any(write.status == 403 for write in proxy.writes[earlier:])
        return is_due and kind_of(request) == kind

    rule = proxy.on(counts, FAULTS[fault], nth=nth)
    result, writes = trial.play(scenario)
    assert rule.hits and rule.hits[0] in writes, "the fault never fired"
    assert result.killed == (fault == "killed")
    if fault == "refused":
        assert result.failed and "Injected fault" in result.msg + str(result.get("errors"))
    if fault == "refused" and scenario is PROVISION:
        assert trial.snapshot == trial.world.start
    if fault == "lost":
        assert_the_goal_is_reached_or_all_is_undone(trial, scenario, result)
    assert_the_server_stays(scenario, result)
    return result


def assert_the_goal_is_reached_or_all_is_undone(trial, scenario, result):
    if scenario.trigger:
        assert result.failed and "the rollback left" not in result.msg, result.msg
        assert not trial.run(scenario.module, scenario.standing).ok().writes
    else:
        assert result.ok().changed
        trial.assert_state(scenario.goal)


def assert_the_server_stays(scenario, result):
    if scenario.is_change:
        assert not {"POST /servers", "DELETE /servers/ID"}.intersection(map(kind_of, result.writes))


@pytest.mark.parametrize(("scenario", "kind", "nth", "fault"), sample(CASES, 3))
def test_write(trial, proxy, scenario, kind, nth, fault):
    result = go_wrong(trial, proxy, scenario, kind, nth, fault)
    if trial.as_it_began:
        return  # from here, running again is the run without a fault
    if scenario is ROLLBACK and fault == "refused":
        trial.tear_down()  # provisioning on top of leftovers is the killed case
        return

    # Running again uses up the half-done state. For teardown alone it is made anew, or else teardown is predicted.
    repeats = fault == "killed" and scenario not in REMOVALS
    if result.failed and not repeats and scenario is not TEARDOWN:
        trial.assert_teardown_would_take_everything()
    again = trial.run(scenario.module, scenario.arguments).ok()
    trial.assert_state(scenario.goal)
    assert result.failed or not again.writes
    assert_the_server_stays(scenario, again)
    trial.tear_down()
    if repeats and again.writes:
        go_wrong(trial, proxy, scenario, kind, nth, fault)
        trial.tear_down()
