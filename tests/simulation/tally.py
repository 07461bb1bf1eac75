"""Counts what the suites have run, for pytest's summary."""

from collections import Counter
from collections.abc import Sequence

from tests.simulation.harness.simulation import Simulation
from tests.simulation.known import bug_behind


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, suite: str, simulation: Simulation, violations: Sequence[str] = ()) -> None:
        self.counts.update({f"cases of {suite}": 1, "cases in all": 1})
        self.counts.update(runs=len(simulation.run_module.runs), requests=len(simulation.proxy.requests))
        self.counts.update({f"cases that met a KNOWN BUG: {bug}" for bug in filter(None, map(bug_behind, violations))})
