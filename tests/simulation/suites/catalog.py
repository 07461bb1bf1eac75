"""Every case, in groups that each make one test."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.simulation import seeds
from tests.simulation.referee.task import INSTANCE

from . import approvals, faults, interleavings, meddling, meetings, work
from .cases import Case
from .scenarios import SCENARIOS

# By the number of runs.
INTERLEAVINGS = {2: 250, 3: 100}

GROUPS: dict[str, Callable[[Path], Iterator[Case]]] = {
    **{f"faults/{name}": partial(faults.cases, scenario) for name, scenario in SCENARIOS.items()},
    **{f"meddling/{name}": partial(meddling.cases, SCENARIOS[name]) for name in meddling.REMOVALS},
    **{
        f"approvals/{name}": partial(approvals.cases, scenario)
        for name, scenario in SCENARIOS.items()
        if scenario.module == INSTANCE and not (scenario.trigger or scenario.fails)
    },
    **{f"work/{name}": partial(work.cases, name, seeds.scaled(work.SEQUENCES)) for name in work.MOVES},
    **{f"meetings/{name}": partial(meetings.cases, name) for name in meetings.PAIRS},
    **{
        f"interleavings/{size}": partial(interleavings.cases, size, seeds.scaled(number))
        for size, number in INTERLEAVINGS.items()
    },
}
