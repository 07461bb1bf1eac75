"""The tables of faults, hand edits and approvals, and the interleavings. Each test runs one group of cases."""

import pytest

from tests.simulation import seeds
from tests.simulation.suites.catalog import GROUPS
from tests.support.runs import COLLECTIONS


@pytest.mark.parametrize("group", GROUPS)
def test_no_case_breaks_a_promise(group, tally):
    failures = []
    for case in GROUPS[group](COLLECTIONS):
        verdict = case.run()
        tally.add(group.partition("/")[0], verdict.simulation)
        if verdict.violations:
            failures.append("\n  ".join([case.name, *verdict.violations, f"replay: {seeds.replay_case(case.name)}"]))
    assert tally.counts, "the group has no case"
    if failures:
        pytest.fail("\n".join([f"{len(failures)} cases with seed {seeds.BASE}:", *failures[:10]]), pytrace=False)
