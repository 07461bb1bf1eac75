"""Two or three runs at once. The seed chooses the runs, when each starts, which requests are slow, and the faults."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from tests.lab.api import Record
from tests.simulation import seeds
from tests.simulation.referee.referee import Referee
from tests.simulation.referee.task import CLEANUP, INSTANCE

from .cases import Case
from .company import FAULTS, Meeting, Player, Standing
from .scenarios import ADDRESSED, BASE, DATA, VIP, opening, sharing

SHAPES: list[Record] = [
    {},
    {"ports": ADDRESSED},
    {"volumes": DATA},
    {"ports": ["app", "db"], "security_group_rules": opening(22)},
    {"ports": [{"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": 5}]}}]},
]
SHARING: list[Record] = [sharing(22, 443), sharing(22, 443) | {"managed_ports": [VIP | ADDRESSED[0]]}]


def _cast(random: Random, size: int, standing: Standing) -> Iterator[Player]:
    """All who provision an instance declare it alike, so that no result excuses another."""
    shared = random.choice(SHARING) if standing.shares else {}
    declared = {name: BASE | shared | random.choice(SHAPES) | {"name": name} for name in "ab"}
    for number in range(size):
        name, is_last = random.choice("aab"), number == size - 1
        role = (
            random.choices(["provision", "teardown", "prune", "cleanup"], [10, 3, 1, 1])[0] if number else "provision"
        )
        mishap = random.choice([*FAULTS, "unschedulable"]) if random.random() < (0.1 if is_last else 0.7) else None
        by_role: dict[str, Record] = {
            "provision": declared[name],
            "prune": declared[name] | {"prune": True},
            "teardown": {"deployment": "shop", "name": name, "state": "absent"},
            "cleanup": {"deployment": "shop"},
        }
        arguments = by_role[role]
        if mishap == "unschedulable" and "flavor" in arguments:
            arguments = arguments | {"flavor": mishap}
        strike = random.randint(1, 7)
        # The writes around a fault are those of the most interest.
        cue = random.choice([0, random.randint(1, 7), strike, strike + 1, strike + random.randint(1, 4)])
        pace = random.choice([0, 0.3, 3, 12, 12]), random.choice([0, 0.03, 0.1])
        yield Player(CLEANUP if role == "cleanup" else INSTANCE, arguments, mishap, strike, cue, *pace)


def _play(size: int, standing: Standing, referee: Referee) -> None:
    Meeting(referee, list(_cast(referee.random, size, standing))).play()


def cases(size: int, count: int, _collections: Path) -> Iterator[Case]:
    for number in range(count):
        name = f"interleavings/{size}/{number}"
        random = Random(f"{seeds.BASE} {name}")
        standing = Standing(random.choice([(), (), ("a",), ("b",), ("b",), ("a", "b")]), random.random() < 0.6)
        yield Case(name, standing, partial(_play, size, standing), name)
