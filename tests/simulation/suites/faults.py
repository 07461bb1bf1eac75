"""Every fault at every write of every scenario, pairs of them, and reads that fail."""

import signal
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from random import Random
from typing import TypeVar

from tests.simulation import seeds
from tests.simulation.referee.marks import picture
from tests.simulation.referee.referee import Referee
from tests.simulation.referee.task import Task
from tests.support import faults

from .aftermath import tear_down
from .cases import Case
from .scenarios import Scenario, title

FAULTS = {
    "refused": faults.refuse(403),
    "lost": faults.drop_reply(),
    "killed": faults.done_then(faults.kill()),
    "unsent": faults.disconnect(),
    "interrupted": faults.interrupt(signal.SIGTERM),
}
READS_PER_SCENARIO = 6
PAIRS_PER_SCENARIO = 10

T = TypeVar("T")


def _undisturbed(scenario: Scenario, referee: Referee) -> None:
    arguments = scenario.arm(referee)
    result = (referee.run if scenario.trigger else referee.predict_and_run)(arguments, scenario.module)
    referee.require(result.failed == bool(scenario.trigger or scenario.fails), f"it ended with {result!r}")
    if result.failed:
        referee.clean_up_as_the_role_does(arguments, result)
    else:
        again = referee.succeed(arguments, scenario.module)
        referee.require(scenario.renews or not again.writes, "a second run had something to write")
    tear_down(referee)


def _at_a_write(scenario: Scenario, position: int, fault: str, referee: Referee) -> None:
    rule, before = referee.proxy.on_write(position, FAULTS[fault]), picture(referee.store)
    arguments = scenario.arm(referee)
    # After a kill, the next run starts while the cloud is still at work.
    result = referee.run(arguments, scenario.module, settle=fault != "killed")
    assert rule.hits, "the fault never fired"
    if fault == "lost" and not (scenario.trigger or scenario.fails):
        referee.require(not result.failed, f"a lost reply failed the run: {result.msg}")
    if fault == "refused":
        referee.require(result.failed, "a refused write did not fail the run")
    if picture(referee.store) == before and not result.killed:
        return
    # Either of the two has to cope with what is left.
    if result.failed and (scenario.fails or Random(f"{seeds.BASE} {position} {fault}").random() < 0.3):
        tear_down(referee)
        return
    again = referee.succeed(arguments, scenario.module)
    is_settled = scenario.renews or not again.writes
    referee.require(result.failed or is_settled, "the run succeeded, and left the next something to write")


def _lost_then_refused(scenario: Scenario, lost: int, refused: int, referee: Referee) -> None:
    """Writes count as they are sent, so the repetition of the first may be what is refused."""
    referee.proxy.on_write(lost, FAULTS["lost"])
    referee.proxy.on_write(refused, FAULTS["refused"])
    referee.run(scenario.arm(referee), scenario.module)


def _at_a_read(scenario: Scenario, position: int, referee: Referee) -> None:
    referee.proxy.on("GET *", FAULTS["refused"], nth=position)
    referee.run(scenario.arm(referee), scenario.module)


def cases(scenario: Scenario, collections: Path) -> Iterator[Case]:
    case, requests = partial(scenario.case, "faults"), scenario.requests(collections)
    writes = dict(enumerate((request for request in requests if request.is_write), 1))
    reads = dict(enumerate((request for request in requests if not request.is_write), 1))
    # The writes up to the refused one are those of another scenario.
    first = next((position for position, write in writes.items() if write.status == 403), 0) + 1
    positions = range(first, len(writes) + 1)
    yield case("none", partial(_undisturbed, scenario))
    for position in positions:
        # Any other write that gets no answer is sent again, whether or not the cloud saw it.
        is_sent_once = writes[position].method == "POST" and not writes[position].path.endswith("/metadata")
        for fault in (fault for fault in FAULTS if is_sent_once or fault != "unsent"):
            yield case(f"{title(position, writes[position])}/{fault}", partial(_at_a_write, scenario, position, fault))
    pairs = list(combinations(positions, 2)) if Task(scenario.module, scenario.arguments).provisions else []
    for lost, refused in _sample(scenario, pairs, PAIRS_PER_SCENARIO):
        name = f"{title(lost, writes[lost])}/lost-then-{refused}-refused"
        yield case(name, partial(_lost_then_refused, scenario, lost, refused))
    for position in _sample(scenario, list(reads), READS_PER_SCENARIO):
        yield case(f"{title(position, reads[position])}/refused", partial(_at_a_read, scenario, position))


def _sample(scenario: Scenario, items: list[T], size: int) -> list[T]:
    shuffled = Random(f"{seeds.BASE} {scenario.name}").sample(items, len(items))
    return shuffled[: seeds.scaled(size)]
