"""Two runs whose order matters: the second starts before each write of the first, which is held back meanwhile."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.simulation.referee.referee import Referee
from tests.simulation.referee.task import CLEANUP, INSTANCE
from tests.simulation.suites.scenarios import FOUNDED

from .cases import Case
from .company import FAULTS, Meeting, Player, Standing
from .scenarios import ADDRESSED, BASE, DATA, VIP, sharing, title


class Pair(NamedTuple):
    standing: Standing
    first: Player
    second: Player


SHARED = BASE | sharing(22, 443) | {"managed_ports": [VIP | ADDRESSED[0]]}
A = BASE | {"name": "a", "volumes": DATA, "ports": ADDRESSED}
NOBODY, ONLY_A, ONLY_B = Standing((), False), Standing(("a",), False), Standing(("b",), True)

RESIZED, REPLACED = A | {"flavor": "medium", "on_drift": "resize"}, A | {"config_drive": True, "on_drift": "replace"}
PAIRS = {
    "two_founders": Pair(NOBODY, Player(INSTANCE, FOUNDED | {"name": "a"}), Player(INSTANCE, FOUNDED | {"name": "b"})),
    "two_resizes": Pair(ONLY_A, Player(INSTANCE, RESIZED), Player(INSTANCE, RESIZED)),
    "two_replacements": Pair(ONLY_A, Player(INSTANCE, REPLACED), Player(INSTANCE, REPLACED)),
    "replacement_and_rerun": Pair(ONLY_A, Player(INSTANCE, REPLACED), Player(INSTANCE, A)),
    "replacement_and_cleanup": Pair(ONLY_A, Player(INSTANCE, REPLACED), Player(CLEANUP, {"deployment": "shop"})),
    "failed_boot_and_sharer": Pair(
        ONLY_B,
        Player(INSTANCE, SHARED | {"name": "a", "flavor": "unschedulable"}, "unschedulable"),
        Player(INSTANCE, SHARED | {"name": "c", "ports": [{"existing": "vip"}]}),
    ),
    "interrupted_boot_and_rerun": Pair(NOBODY, Player(INSTANCE, A, "interrupted", strike=4), Player(INSTANCE, A)),
    "interrupted_change_and_rerun": Pair(ONLY_A, Player(INSTANCE, A, "interrupted", strike=4), Player(INSTANCE, A)),
    "boot_and_teardown_of_the_last_other": Pair(
        ONLY_B,
        Player(INSTANCE, A | sharing(22)),
        Player(INSTANCE, {"deployment": "shop", "name": "b", "state": "absent"}),
    ),
    "teardown_of_the_last_other_and_boot": Pair(
        ONLY_B,
        Player(INSTANCE, {"deployment": "shop", "name": "b", "state": "absent"}),
        Player(INSTANCE, A | sharing(22)),
    ),
}


def _alone(player: Player, referee: Referee) -> None:
    if player.mishap in FAULTS:
        referee.proxy.on_write(player.strike, FAULTS[player.mishap])
    referee.run(player.arguments)


def _play(pair: Pair, cue: int, referee: Referee) -> None:
    Meeting(referee, [replace(pair.first, cue=cue), replace(pair.second)]).play()


def cases(name: str, collections: Path) -> Iterator[Case]:
    pair = PAIRS[name]
    alone = Case(name, pair.standing, partial(_alone, pair.first), name).run(collections)
    for cue, write in enumerate(alone.simulation.proxy.writes, 1):
        yield Case(f"meetings/{name}/{title(cue, write)}", pair.standing, partial(_play, pair, cue), name)
