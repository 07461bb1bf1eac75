"""Requests the members of a server group in turn.

Nova's scheduler goes by where a group's members are, and so misplaces those that it is given together.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from ..._base.budget import pause
from ..._base.parallel import FairLimit
from ..._base.polling import POLL_SECONDS
from ..._cloud.nova import Nova

# So many members make their ports ahead of their turn, and only while a placement takes less than so long.
# Ports that wait for RIVAL_SECONDS would pass for leftovers.
MEMBERS_AHEAD = 3
QUICK_SECONDS = 4
# For so long, a member's boot is not polled until all but the last are requested. It fits in their boots.
QUIET_SECONDS = 30

Idle = Callable[[], AbstractContextManager[None]]


class GroupQueue:
    """The members of one server group that a task is about to request."""

    def __init__(self, nova: Nova) -> None:
        self._nova = nova
        self._ahead, self._turn = FairLimit(MEMBERS_AHEAD), FairLimit(1)
        self._waiting: set[object] = set()
        # The server that was requested last, until it is seen to have a host.
        self._unplaced, self._requested = "", 0.0
        self._placement_seconds = float("inf")

    def enter(self, held: ExitStack, idle: Idle, *, needs_turn: bool) -> bool:
        """Before a member's ports. Return whether it has its turn already."""
        self._waiting.add(held)
        held.callback(self._waiting.discard, held)
        with idle():
            held.enter_context(self._ahead)
            if not needs_turn and self._placement_seconds <= QUICK_SECONDS:
                return False
            with ExitStack() as turn:
                turn.enter_context(self._turn)
                # The member before may have found placement quick. The ports are then made while that one is placed.
                if not needs_turn and self._placement_seconds <= QUICK_SECONDS:
                    return False
                self._await_placement()
                held.enter_context(turn.pop_all())
        return True

    def take_turn(self, held: ExitStack, idle: Idle) -> None:
        with idle():
            held.enter_context(self._turn)
            self._await_placement()

    def note_request(self, server_id: str) -> None:
        self._unplaced, self._requested = server_id, time.monotonic()

    def await_the_others(self) -> None:
        ends = time.monotonic() + QUIET_SECONDS
        while len(self._waiting) > 1 and time.monotonic() < ends:
            pause(POLL_SECONDS / 4, "waiting for the other servers of its server group to be requested")

    def _await_placement(self) -> None:
        if not self._unplaced:
            return
        doing = "waiting for another server of the same server group to be given a host"
        # The first look comes sooner than the last one succeeded.
        usual = self._placement_seconds if self._placement_seconds <= QUICK_SECONDS else 0
        pause(self._requested + usual * 0.7 - time.monotonic(), doing)
        longest = self._placement_seconds
        while True:
            waited = time.monotonic() - self._requested
            server = self._nova.server(self._unplaced)
            if not (server and server.awaits_host):
                break
            longest = float("inf")
            pause(POLL_SECONDS / 4, doing)
        # A late first look says nothing of how long it took.
        self._placement_seconds = min(longest, waited)
        self._unplaced = ""
