"""A case: a name, a prepared project, and what then happens in it."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.simulation import seeds
from tests.simulation.harness.simulation import Simulation
from tests.simulation.referee.referee import Broken, Referee
from tests.support.runs import COLLECTIONS

Play = Callable[[Referee], object]


@dataclass(frozen=True)
class Verdict:
    name: str
    violations: list[str]
    simulation: Simulation


@cache
def _prepared(prepare: Play, project: str, collections: Path) -> bytes:
    """Made once, from a seed of its own, so that it is the same whichever case asks first."""
    with Simulation(f"{seeds.BASE} preparation", collections, project) as simulation:
        referee = Referee(simulation)
        try:
            prepare(referee)
        except Broken:
            raise AssertionError(f"the preparation failed: {referee.violations}\n{simulation.trace()}") from None
        simulation.scheduler.settle()
        return pickle.dumps(simulation.store.state())


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Play
    play: Play
    # Cases with one seed send the same requests at the same times, until something differs.
    seed: str
    project: str = "test"

    @contextmanager
    def stage(self, collections: Path = COLLECTIONS) -> Iterator[Referee]:
        state = pickle.loads(_prepared(self.prepare, self.project, collections))
        with Simulation(f"{seeds.BASE} {self.seed}", collections, self.project, state) as simulation:
            yield Referee(simulation)

    def run(self, collections: Path = COLLECTIONS) -> Verdict:
        with self.stage(collections) as referee:
            try:
                with suppress(Broken):
                    self.play(referee)
            except Exception as error:
                error.add_note(f"{seeds.trace(referee.simulation)}\nreplay: {seeds.replay_case(self.name)}")
                raise
            return Verdict(self.name, referee.violations, referee.simulation)
