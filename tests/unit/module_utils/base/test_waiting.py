import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.budget import time_budget
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import NoAnswer, Stopped
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.parallel import FairLimit
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.polling import SharedPoll, is_polling
from tests.support.cloud import wait_until


def first_listing(poll, key, seconds=600):
    with time_budget(seconds):
        return next(poll.listings("waiting", key))


def join_during_a_poll(fetch, budgets):
    """Each key of `budgets` starts waiting, in order, while a poll for `early` is under way."""
    begun, joined = threading.Event(), threading.Event()

    def held_fetch(ids):
        begun.set()
        joined.wait()
        return fetch(ids)

    poll = SharedPoll(held_fetch)
    with ThreadPoolExecutor(len(budgets) + 1) as pool:
        futures = {"early": pool.submit(first_listing, poll, "early")}
        begun.wait()
        for key, seconds in budgets.items():
            futures[key] = pool.submit(first_listing, poll, key, seconds)
            wait_until(lambda key=key: poll._next and key in poll._next[0], f"{key} to join")
        joined.set()
    return futures


def test_waiters_share_one_listing_that_began_after_they_asked():
    polls = []
    futures = join_during_a_poll(
        lambda ids: polls.append((sorted(ids), is_polling.get())) or len(polls), dict.fromkeys("abc", 600)
    )
    assert polls == [(["early"], True), (["a", "b", "c"], True)]
    assert [future.result() for future in futures.values()] == [1, 2, 2, 2]


def test_each_waiter_gets_an_error_of_its_own():
    def refuse(_ids):
        raise NoAnswer("Nova answered 503", 503)

    futures = join_during_a_poll(refuse, dict.fromkeys("ab", 600))
    first, second = futures["a"].exception(), futures["b"].exception()
    first.args = ("reworded for a",)
    assert (type(second), str(second), second.status) == (NoAnswer, "Nova answered 503", 503)


def test_a_leader_whose_time_is_up_stops_nobody_else():
    futures = join_during_a_poll(sorted, {"spent": 0, "patient": 600})
    with pytest.raises(Stopped):
        futures["spent"].result()
    assert futures["patient"].result() == ["patient"]


def test_a_leaver_queues_behind_those_who_waited():
    limit, order = FairLimit(1), []

    def enter(name):
        with limit:
            order.append(name)

    with ThreadPoolExecutor(2) as pool:
        with limit:
            for count, name in enumerate(("first", "second"), 1):
                pool.submit(enter, name)
                wait_until(lambda count=count: len(limit._waiting) == count, f"{name} to queue")
            assert order == []
        enter("leaver")
    assert order == ["first", "second", "leaver"]
