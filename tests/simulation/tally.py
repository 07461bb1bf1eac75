"""Counts what the suites have run, for pytest's summary."""

from collections import Counter

from tests.simulation.harness.simulation import Simulation


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, suite: str, simulation: Simulation) -> None:
        self.counts.update({f"cases of {suite}": 1, "cases in all": 1})
        self.counts.update(runs=len(simulation.run_module.runs), requests=len(simulation.proxy.requests))
