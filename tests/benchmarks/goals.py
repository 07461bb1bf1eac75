"""What each row is held to."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .contenders import EMPTY_TASK, FLOOR, LIST, OURS, PEER, RELEASED, TOFU
from .measure import Figures

Medians = Mapping[str, Figures]


class Verdict(NamedTuple):
    goal: str
    figure: str
    met: bool


Goal = Callable[[Medians], Verdict]


def near_floor(factor: float, start_up: float = 0) -> Goal:
    def judge(row: Medians) -> Verdict:
        limit, wall = factor * row[FLOOR]["wall"] + start_up, row[OURS]["wall"]
        goal = f"at most {factor} times the floor" + (f" plus {start_up} s" if start_up else "")
        return Verdict(f"{goal}: {limit:.1f} s", f"{wall:.1f} s", wall <= limit)

    return judge


def beats_peer(factor: float, peer: str = PEER) -> Goal:
    def judge(row: Medians) -> Verdict:
        ratio = row[peer]["wall"] / row[OURS]["wall"]
        return Verdict(f"at least {factor} times as fast as {peer}", f"{ratio:.1f}", ratio >= factor)

    return judge


def at_most(limit: float, name: str, wording: str) -> Goal:
    return lambda row: Verdict(wording.format(limit), f"{round(row[OURS][name], 2):g}", row[OURS][name] <= limit)


def ratio_at_most(limit: float, name: str, who: str, base: str, wording: str) -> Goal:
    def judge(row: Medians) -> Verdict:
        ratio = row[who][name] / row[base][name]
        return Verdict(f"at most {limit} times {wording}", f"{ratio:.2f}", ratio <= limit)

    return judge


def same_requests(row: Medians) -> Verdict:
    crowded, empty = (row[label]["besides_polls"] for label in ("crowded", "empty"))
    return Verdict(f"the requests of an empty project, polls aside: {empty:g}", f"{crowded:g}", crowded == empty)


def near_the_list_form(row: Medians) -> Verdict:
    limit, cpu = 1.5 * row[LIST]["cpu"] + row[EMPTY_TASK]["cpu"], row[OURS]["cpu"]
    return Verdict(
        f"at most 1.5 times the CPU of a list, plus an empty task: {limit:.1f} s", f"{cpu:.1f} s", cpu <= limit
    )


def only_pages_grow(row: Medians) -> Verdict:
    large, small = (row[who]["besides_pages"] for who in (OURS, "a tenth"))
    return Verdict(f"the requests of a tenth the size, further pages aside: {small:g}", f"{large:g}", large <= small)


WAITING = [
    at_most(1, "listings_per_poll", "{} listing a poll"),
    at_most(0, "server_lookups", "{} requests for a single server"),
    at_most(1, "notice_share", "the latest notice of a boot, over 2 s or a tenth of the wait: at most {}"),
]
FEW_REQUESTS = [
    at_most(15, "task_requests", "at most {} requests a task"),
    at_most(1, "task_logins", "{} login a task"),
]
LINEAR = [
    ratio_at_most(12, "cpu", OURS, "a tenth", "the CPU of a tenth the size"),
    ratio_at_most(12, "memory", OURS, "a tenth", "the memory of a tenth the size"),
]
COSTS = {"wall": "time", "cpu": "CPU", "memory": "memory", "requests": "requests"}
CROWDED = [same_requests, ratio_at_most(1.2, "wall", "crowded", "empty", "the time in an empty project")]

GOALS: dict[str, list[Goal]] = {
    "provision": [near_floor(1.25, 3), beats_peer(2), *WAITING],
    "rerun": [beats_peer(7), *FEW_REQUESTS],
    "teardown": [near_floor(1.25, 3), beats_peer(3)],
    "provision-fleet": [near_floor(1.25), *WAITING],
    "rerun-fleet": [beats_peer(40), near_floor(1.5, 3), *FEW_REQUESTS],
    "rerun-hosts": [
        ratio_at_most(1, "requests", "hosts", "list", "the requests of the list form"),
        ratio_at_most(2, "wall", "hosts", "list", "the time of the list form"),
    ],
    "whole-provision": [near_floor(1.15, 2), beats_peer(2, TOFU), at_most(170, "requests", "at most {} requests")],
    "whole-rerun": [beats_peer(2.5, TOFU)],
    "whole-teardown": [near_floor(1.15, 2)],
    "whole-rerun-fleet": [beats_peer(12, TOFU)],
    "balanced": [near_floor(1.25, 3)],
    "resize": [near_floor(1.25, 3)],
    "rebuild": [near_floor(1.25, 3)],
    "import": [only_pages_grow],
    "survey": [
        near_floor(1.25, 3),
        at_most(300, "memory", "at most {} MiB"),
        only_pages_grow,
        *(ratio_at_most(10, name, OURS, "a tenth", f"the {word} of a tenth the size") for name, word in COSTS.items()),
    ],
    "inventory": [beats_peer(3)],
    "sweep": [near_floor(1.5, 3), at_most(200, "memory", "at most {} MiB"), *LINEAR],
    "orphans": [near_floor(1.5)],
    "notice": [ratio_at_most(1.2, "wall", OURS, "plain", "the time without notices and an undo file")],
    "check": [*LINEAR, ratio_at_most(0.5, "wall", OURS, RELEASED, f"the time of {RELEASED}")],
    "check-hosts": [near_the_list_form],
    "check-user-data": [at_most(300, "memory", "at most {} MiB")],
    "crowded-provision": CROWDED,
    "crowded-teardown": CROWDED,
    "stragglers": [ratio_at_most(1.25, "others_ready", "troubled", "calm", "as long until the healthy ones are up")],
}


def verdicts(kind: str, row: Medians) -> Iterator[Verdict]:
    """A goal is left out when a contender that it needs did not run."""
    for goal in GOALS[kind]:
        try:
            yield goal(row)
        except KeyError as missing:
            if missing.args[0] not in {FLOOR, OURS, PEER, TOFU, "crowded", "troubled"}:
                raise
