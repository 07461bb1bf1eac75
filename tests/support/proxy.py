"""A recording HTTP proxy between a client and the lab, which applies faults to chosen requests."""

import base64
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from tests.lab.layout import HOST, Lab

from .cloud import wait_until
from .listener import Connection, Listener
from .messages import Client, Disconnect, Fault, Forward, Reply, Request

Match = str | Callable[[Request], object]


@dataclass(eq=False)
class Rule:
    match: Match
    fault: Fault
    nth: int
    times: int | None
    seen: int = 0
    hits: list[Request] = field(default_factory=list)

    def takes(self, request: Request) -> bool:
        if not (request.matches(self.match) if isinstance(self.match, str) else self.match(request)):
            return False
        self.seen += 1
        if self.seen < self.nth or len(self.hits) == self.times:
            return False
        self.hits.append(request)
        return True

    def wait(self) -> Request:
        """Wait for the first request that the rule takes."""
        return wait_until(lambda: self.hits, f"a request that matches {self.match}")[0]


class Proxy:
    """Use it as a context manager. Leaving it raises what a test's callback raised in the proxy's threads."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.requests: list[Request] = []
        self._rules: list[Rule] = []
        self._clients: dict[str, Client] = {}
        self._errors: list[BaseException] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._in_cloud: set[Request] = set()
        self._listeners = [Listener(lab, self._answer)]
        self.env = self.client().env

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closed.set()
        for listener in self._listeners:
            listener.close()
        self.drain()
        if self._errors:
            raise self._errors[0]

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    def on(self, match: Match, fault: Fault, *, nth: int = 1, times: int | None = 1) -> Rule:
        """Apply the fault from the nth matching request on, so many times; `None` means always."""
        rule = Rule(match, fault, nth, times)
        with self._lock:
            self._rules.append(rule)
        return rule

    def on_write(self, nth: int, fault: Fault, *, times: int | None = 1) -> Rule:
        """Apply the fault to the nth write from now, counting from 1."""
        return self.on(lambda request: request.is_write, fault, nth=nth, times=times)

    def always(self, fault: Fault) -> Rule:
        return self.on("*", fault, times=None)

    def clear(self) -> None:
        """Drop all rules."""
        with self._lock:
            self._rules.clear()

    def drain(self) -> None:
        """Wait until the cloud has answered all that was forwarded, even for a client that is dead."""
        wait_until(lambda: not self._in_cloud, "the cloud to answer")

    def client(self) -> Client:
        """A new identity. A process with its `env` goes through the proxy, which tells its requests from others'."""
        with self._lock:
            login = f"client{len(self._clients)}:x"
            url = f"http://{login}@{HOST}:{self._listeners[0].port}"
            client = Client({"http_proxy": url, "no_proxy": "", "NO_PROXY": ""})
            self._clients[f"Basic {base64.b64encode(login.encode()).decode()}"] = client
        return client

    def listen_tls(self, service: str, context: ssl.SSLContext) -> str:
        """Serve one service over https as well, and return its URL."""
        self._listeners.append(Listener(self.lab, self._answer, service, context))
        return f"https://{HOST}:{self._listeners[-1].port}"

    def _answer(self, connection: Connection, service: str, content: bytes) -> Reply:
        url, headers = urlsplit(connection.path), connection.headers
        try:
            with self._lock:
                # A request over TLS does not say who sent it; it counts for the newest client.
                newest = next(reversed(self._clients.values()))
                client = self._clients.get(headers.get("Proxy-Authorization", ""), newest)
                request = Request(
                    connection.command, service, url.path, url.query, headers, content, client, self._closed
                )
                self.requests.append(request)
                client.requests.append(request)
                faults = [rule.fault for rule in self._rules if rule.takes(request)]
            forward: Forward = partial(self._forward, connection)
            for fault in reversed(faults):
                forward = partial(apply, fault, forward)
            reply = forward(request)
        except Disconnect:
            raise
        except BaseException as error:  # pytest's own failures are not Exceptions
            self._errors.append(error)
            raise Disconnect from error
        request.status = reply.status
        return reply

    def _forward(self, connection: Connection, request: Request) -> Reply:
        self._in_cloud.add(request)
        try:
            if self._closed.is_set():  # by now the project may belong to the next test
                raise Disconnect
            return connection.forward(request)
        finally:
            self._in_cloud.discard(request)


def apply(fault: Fault, forward: Forward, request: Request) -> Reply:
    return fault(request, forward)
