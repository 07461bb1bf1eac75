"""A plan is approved, then something happens, and then the plan is applied."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from tests.simulation import seeds
from tests.simulation.referee.referee import Referee
from tests.support import faults

from .cases import Case
from .edits import EDITS
from .scenarios import Scenario, title

EDITS_PER_SCENARIO = 6


def _with_no_surprise(scenario: Scenario, lost: int | None, referee: Referee) -> None:
    """Planning again after a lost reply must not look like other work."""
    arguments = scenario.arm(referee)
    approved = referee.predict(arguments)
    if lost:
        referee.proxy.on_write(lost, faults.drop_reply())
    result = referee.run_approved(arguments, approved)
    referee.require(not result.failed, f"promise 8: the plan was approved, and the run failed: {result.msg}")


def _after_an_edit(scenario: Scenario, number: int, referee: Referee) -> None:
    arguments, random = scenario.arm(referee), Random(f"{seeds.BASE} {scenario.name} {number}")
    approved = referee.predict(arguments)

    def edit(_request: object = None) -> None:
        if possible := [name for name, edit in EDITS.items() if edit.targets(referee)]:
            name = random.choice(possible)
            EDITS[name].apply(referee, name, random.randrange(6))

    if number % 2:
        referee.proxy.on_write(random.randint(1, 5), faults.before(edit))
    else:
        edit()
        referee.store.scheduler.settle()
    referee.run_approved(arguments, approved)


def cases(scenario: Scenario, collections: Path) -> Iterator[Case]:
    case = partial(scenario.case, "approvals")
    yield case("none", partial(_with_no_surprise, scenario, None))
    for position, write in enumerate((request for request in scenario.requests(collections) if request.is_write), 1):
        # Any other write is simply sent again.
        if write.method == "POST" and not write.path.endswith("metadata"):
            yield case(f"{title(position, write)}/lost", partial(_with_no_surprise, scenario, position))
    for number in range(seeds.scaled(EDITS_PER_SCENARIO)):
        yield case(f"edit-{number}", partial(_after_an_edit, scenario, number))
