"""The way from a run to the cloud: the lab's rules and faults, and the delays that decide who comes first."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from functools import cached_property, lru_cache, partial
from random import Random
from threading import Lock
from typing import Any
from urllib.parse import parse_qs

from tests.simulation.cloud import Call, Caller, Store, serve
from tests.simulation.cloud.store import cause
from tests.simulation.engine.threads import Event
from tests.support.messages import Disconnect, Forward, Reply, Request
from tests.support.proxy import Proxy, apply

from .hand import NO_LAB

# The longest that a request takes each way, unless it is held up.
LATENCY = 0.06


@dataclass(eq=False, repr=False)
class Exchange(Request):
    """A request that also remembers what came of it."""

    caller: Caller = field(kw_only=True)
    arrived: float | None = None
    ended: float | None = None
    reply: Reply | None = None

    @cached_property
    def path(self) -> str:
        return super().path

    @property
    def query(self) -> dict[str, list[str]]:
        return dict(_parsed(self.query_string))


@lru_cache(maxsize=256)
def _parsed(query: str) -> dict[str, list[str]]:
    return parse_qs(query, keep_blank_values=True)


@lru_cache(maxsize=4096)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)


class SimulatedProxy(Proxy):
    def __init__(self, store: Store, random: Random) -> None:
        self.lab, self.requests, self._rules, self._lock = NO_LAB, [], [], Lock()
        self._store, self._scheduler, self._random = store, store.scheduler, random
        self._under_way = 0
        self.closed: Any = Event()
        # Each is called just before the cloud serves a request.
        self.watchers: list[Callable[[Exchange], None]] = []

    def drain(self) -> None:
        while self._under_way:
            self._scheduler.suspend(LATENCY)

    def send(self, request: Exchange, timeout: float) -> Reply | None:
        """The request goes its way even if its client gives up or dies."""
        answered = Event()
        self._scheduler.spawn(partial(self._carry, request, answered))
        self.requests.append(request)
        request.client.requests.append(request)
        return request.reply if answered.wait(timeout) else None

    def _travel(self) -> None:
        self._scheduler.suspend(self._random.uniform(0.002, LATENCY))

    def _carry(self, request: Exchange, answered: Event) -> None:
        forward: Forward = partial(self._serve, request)
        for fault in reversed([rule.fault for rule in self._rules if rule.takes(request)]):
            forward = partial(apply, fault, forward)
        try:
            request.reply = forward(request)
        except Disconnect:
            pass
        else:
            request.status = request.reply.status
        request.ended = self._scheduler.now
        answered.set()

    def _serve(self, request: Exchange, _same: Request) -> Reply:
        self._under_way += 1
        self._travel()
        request.arrived = self._scheduler.now
        for watcher in self.watchers:
            watcher(request)
        cause.set(request)
        call = Call(request.caller, request.cloud_query, request.body, request.headers["If-Match"])
        call.acts_for = "" if request.headers["X-Auth-All-Projects"] else request.headers["X-Auth-Sudo-Project-ID"]
        request.cloud_status, body = serve(self._store, request.service, request.method, request.path, call)
        headers = Message()
        headers["Content-Type"], headers["Date"] = "application/json", _date(int(request.arrived))
        reply = Reply(request.cloud_status, headers, b"" if body is None else json.dumps(body).encode())
        self._under_way -= 1
        self._travel()
        return reply
