"""Hand edits that take away the reason for a deletion, before a run and before each of its writes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests.simulation.referee.referee import Referee
from tests.support import faults

from .cases import Case
from .edits import EDITS
from .scenarios import Scenario, title

REMOVALS = (
    *("teardown", "prune", "teardown_of_all", "expiry", "cleanup"),
    *("after_a_failed_boot", "after_a_soft_deletion", "soft_teardown"),
)
VETOES = (
    *("keep", "protect", "delete_on_termination", "restore", "name_in_a_rule"),
    *("take_floating_ip", "take_port", "description_port", "description_floating_ip", "metadata_volume"),
)


def _before_the_run(scenario: Scenario, edit: str, referee: Referee) -> None:
    EDITS[edit].apply(referee, edit, -1)
    referee.predict_and_run(scenario.arm(referee), scenario.module)


def _before_a_write(scenario: Scenario, edit: str, position: int, referee: Referee) -> None:
    def meddle(_request: object) -> None:
        EDITS[edit].apply(referee, edit, -1)
        referee.store.scheduler.suspend(1)  # for the cloud to carry it out

    referee.proxy.on_write(position, faults.before(meddle))
    referee.run(scenario.arm(referee), scenario.module)


def _possible(scenario: Scenario, collections: Path) -> list[list[str]]:
    """The edits that have something to act on, before each write."""
    found: list[list[str]] = []

    def survey(referee: Referee) -> None:
        note = faults.before(lambda _: found.append([edit for edit in VETOES if EDITS[edit].targets(referee)]))
        referee.proxy.on_write(1, note, times=None)
        referee.run(scenario.arm(referee), scenario.module)

    scenario.case("", "", survey).run(collections)
    return found


def cases(scenario: Scenario, collections: Path) -> Iterator[Case]:
    case, possible = partial(scenario.case, "meddling"), _possible(scenario, collections)
    writes = [request for request in scenario.requests(collections) if request.is_write]
    for edit in possible[0]:
        yield case(f"0-start/{edit}", partial(_before_the_run, scenario, edit))
    for position, (write, edits) in enumerate(zip(writes, possible, strict=True), 1):
        # From here on, the edit could save nothing that this write does not take.
        is_too_late = not any(later.method == "DELETE" for later in writes[position:])
        for edit in () if is_too_late else edits:
            yield case(f"{title(position, write)}/{edit}", partial(_before_a_write, scenario, edit, position))
