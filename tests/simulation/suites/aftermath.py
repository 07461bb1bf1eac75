"""Whatever has happened, the next run puts it right."""

from tests.simulation.referee.marks import KINDS, is_kept, is_ours, label
from tests.simulation.referee.referee import Referee

from .scenarios import EVERYTHING


def tear_down(referee: Referee) -> None:
    """It has to succeed, and the referee sees to it that a success leaves nothing of ours."""
    store = referee.store
    names = [server["name"] for _, server in store.all("server") if "portkeeper:protect" in server["metadata"]]
    referee.succeed(EVERYTHING | ({"unprotect": names} if names else {}))
    for kind, record in store.all(*KINDS):
        is_stray = record["id"] not in store.made_by_hand and not is_ours(record) and record.get("name") != "default"
        referee.require(not is_stray or is_kept(record), f"promise 1: {label(kind, record)} is left without a mark")
