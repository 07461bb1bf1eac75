"""Whatever has happened, the next run puts it right."""

from tests.lab.api import Record
from tests.simulation.cloud import Store
from tests.simulation.referee.marks import KINDS, is_kept, is_ours, label, mark_on
from tests.simulation.referee.referee import Referee

from .scenarios import EVERYTHING


def _is_protected(record: Record) -> bool:
    key = "portkeeper:protect"
    return key in record.get("tags", ()) or record.get("metadata", {}).get(key, "false") != "false"


def _name_to_unprotect(record: Record) -> str:
    """That of its instance, or its own if it is shared."""
    instance = mark_on(record).partition(" ")[2].partition("/")[2]
    return instance or str(record.get("floating_ip_address") or record["name"])


def protected_names(store: Store) -> list[str]:
    return sorted({_name_to_unprotect(record) for _, record in store.all(*KINDS) if _is_protected(record)})


def tear_down(referee: Referee) -> None:
    """It has to succeed, and the referee sees to it that a success leaves nothing of ours."""
    store = referee.store
    names = protected_names(store)
    referee.succeed(EVERYTHING | ({"unprotect": names} if names else {}))
    for kind, record in store.all(*KINDS):
        is_stray = record["id"] not in store.made_by_hand and not is_ours(record) and record.get("name") != "default"
        referee.require(not is_stray or is_kept(record), f"promise 1: {label(kind, record)} is left without a mark")
